-- The indexer that lightning_indexer and sparse_attention share.
local ops = require "ops"
local paging = require "paging"

local sparse = {}

local CUBE_ROWS = 128 -- the height of the accumulator tiles that keep the cube busiest
local MOST_STEP_KEYS = 4096 -- the products of a step on every core stay in L2
local SORTED_TOKENS = 48 -- a prompt is ranked about this many tokens at a time, a row for each vector core

---@class Indexer
---@field q Tensor [batch, q_len, heads, dim]
---@field k Tensor [blocks, block_size, dim]
---@field w Tensor [batch, q_len, heads]
---@field prefix string starts the names of its tensors, labels and probe

---@param p table
---@param pages Pages
---@param prefix string
---@param heads integer
---@param dim integer
---@return Indexer
function sparse.declare_indexer(p, pages, prefix, heads, dim)
  local function declare(name, shape, sigma)
    return input(prefix .. name, p.dtype, shape, { init = ops.spread(sigma) })
  end
  return {
    prefix = prefix,
    q = declare("q", { p.batch, p.q_len, heads, dim }, 1 / math.sqrt(dim)),
    k = declare("k", { pages.blocks, p.block_size, dim }, 1),
    w = declare("w", { p.batch, p.q_len, heads }, 1 / math.sqrt(heads)),
  }
end

--- Gives `count` of a sequence's keys as one matrix.
---@param cache Tensor
---@param pages Pages
---@param sequence integer
---@param first integer
---@param count integer
---@return Tensor
local function paged_keys(cache, pages, sequence, first, count)
  local dim, parts = cache:dim(2), {}
  for index, piece in ipairs(paging.locate(pages, cache:dim(1), sequence, first, count)) do
    parts[index] = view(cache, { 1, piece.rows, dim }, { piece.block, piece.row, 0 })
  end
  return reshape(cat(parts, 1), { count, dim })
end

--- Chooses the keys of a step so that the steps fill whole rounds of the cube cores.
---@param p table
---@param pages Pages
---@param bands integer of tokens in each sequence
---@param cores integer
---@return integer
local function keys_per_step(p, pages, bands, cores)
  local keys = 0
  for _, length in ipairs(pages.lengths) do
    keys = keys + length * bands
  end
  local steps = ops.round_up(ops.ceil_div(keys, MOST_STEP_KEYS), cores)
  return ops.round_up(ops.count_or(p, "index_block", ops.ceil_div(keys, steps)), p.block_size)
end

--- Scores some keys for some tokens. The sum over the heads is a second product: the vector cores have
--- the sorting to do, and no tile changes a bit of a product, and with it the choice of keys.
---@param indexer Indexer with `w` in fp32
---@param sequence integer
---@param token integer the first
---@param tokens integer
---@param keys Tensor
---@return Tensor fp32 [tokens, keys]
local function score(indexer, sequence, token, tokens, keys)
  local heads, dim, count = indexer.q:dim(2), indexer.q:dim(3), keys:dim(0)
  label(indexer.prefix .. "logits")
  local q = view(indexer.q, { 1, tokens, heads, dim }, { sequence, token, 0, 0 })
  local logits = matmul(reshape(q, { tokens * heads, dim }), keys, "fp32",
    { trans_b = true, relu = true, split_k = 1 })
  label(indexer.prefix .. "scores")
  local w = reshape(view(indexer.w, { 1, tokens, heads }, { sequence, token, 0 }), { tokens, 1, heads })
  local scores = matmul(w, reshape(logits, { tokens, heads, count }), "fp32", { split_k = 1 })
  return reshape(scores, { tokens, count })
end

--- Writes the positions of each token's best keys into `indices`, and -1 where the keys run out.
---@param p table
---@param pages Pages
---@param indexer Indexer
---@param indices Tensor int32 [batch, q_len, top_k]
---@param chip table
function sparse.choose_keys(p, pages, indexer, indices, chip)
  local band = math.min(p.q_len, math.max(1, CUBE_ROWS // indexer.q:dim(2)))
  local step = keys_per_step(p, pages, ops.ceil_div(p.q_len, band), chip.cores.cube)
  label(indexer.prefix .. "scores")
  indexer.w = cast(indexer.w, "fp32")
  local sorted_tokens = ops.round_up(SORTED_TOKENS, band)
  for sequence = 0, p.batch - 1 do
    local length = pages.lengths[sequence + 1]
    for first = 0, p.q_len - 1, sorted_tokens do
      local rows = math.min(sorted_tokens, p.q_len - first)
      local scores, bands = tensor("fp32", { rows, length }), ops.ceil_div(rows, band)
      for item in loop(0, bands * ops.ceil_div(length, step), 1, { group = true }) do
        local row, key = item % bands * band, item // bands * step
        local keys = paged_keys(indexer.k, pages, sequence, key, math.min(step, length - key))
        local part = score(indexer, sequence, first + row, math.min(band, rows - row), keys)
        assemble(part, { row, key }, scores)
      end

      label(indexer.prefix .. "top_k")
      local found = math.min(p.top_k, length)
      local _, best = topk(probe(indexer.prefix .. "scores", scores), found)
      assemble(reshape(best, { 1, rows, found }), { sequence, first, 0 }, indices)
      if found < p.top_k then
        assemble(full({ 1, rows, p.top_k - found }, -1, "int32"), { sequence, first, found }, indices)
      end
    end
  end
end

return sparse
