-- Attention of each query to its own few rows of a paged cache, which an indexer may choose first.
--
-- A work item is some heads of one query, with a share of its keys. It stays on one cube core and its
-- two vector cores, and visits those keys a block at a time.
local ops = require "ops"
local paging = require "paging"
local sparse = require "sparse"
local tiling = require "tiling"

local CUBE_ROWS = 128 -- the height of the accumulator tiles that keep the cube busiest
local FEW_HEADS = CUBE_ROWS // 2
local FRACTAL_ROWS = 16
local KEY_BLOCK = 512 -- enough work per step to hide the hand-overs between cube and vector cores
local KEYS_PER_CHOSEN = 8 -- the default length of a sequence, over top_k

---@param p table
local function check(p)
  ops.ensure_counts(p, "batch", "q_len", "q_heads", "top_k", "qk_dim", "block_size", "depth",
    "index_heads", "index_dim")
  ops.ensure_choice(p, "dtype", ops.FLOATS)
  ops.ensure_choice(p, "gather_on", { "auto", "vector", "cube" })
  if p.gather_on == "auto" then
    -- With few heads the rows are most of the traffic, and a trip through workspace would double it.
    p.gather_on = p.q_heads > FEW_HEADS and "vector" or "cube"
  end
  p.kv_len = ops.count_or(p, "kv_len", KEYS_PER_CHOSEN * p.top_k)
  p.v_dim = ops.count_or(p, "v_dim", math.min(p.qk_dim, 512))
  ops.ensure(p.v_dim <= p.qk_dim,
    "v_dim (%d) cannot exceed qk_dim (%d): the values are the keys' first features", p.v_dim, p.qk_dim)
  p.scale = p.scale == "auto" and 1 / math.sqrt(p.qk_dim) or p.scale
  ops.ensure(type(p.scale) == "number", "scale must be a number, or auto")
end

--- Declares `indices` as an input. A query's generated keys are distinct: each is drawn from a stretch
--- of the sequence that is its own.
---@param p table
---@param pages Pages
---@return Tensor
local function given_indices(p, pages)
  return input("indices", "int32", { p.batch, p.q_len, p.top_k }, {
    init = function(sequence, _, i)
      local length = pages.lengths[sequence + 1]
      if length <= p.top_k then
        return i < length and i or -1
      end
      return math.random(i * length // p.top_k, (i + 1) * length // p.top_k - 1)
    end,
  })
end

---@class Query some heads of one token
---@field sequence integer
---@field token integer
---@field head integer the first
---@field heads integer
---@field keys integer how many of its indices count
---@field parts Attended[] the results of its shares, if it has several

---@param p table
---@param pages Pages
---@return Query[]
local function list_queries(p, pages)
  local queries = {}
  for sequence, length in ipairs(pages.lengths) do
    for token = 0, p.q_len - 1 do
      for head = 0, p.q_heads - 1, CUBE_ROWS do
        queries[#queries + 1] = {
          sequence = sequence - 1, token = token, head = head, heads = math.min(CUBE_ROWS, p.q_heads - head),
          keys = math.min(p.top_k, length), parts = {},
        }
      end
    end
  end
  return queries
end

--- Chooses the shares of each query's keys so that the busiest core has the least to do. A share is
--- charged half a block more, for the result that it hands over.
---@param p table
---@param queries integer
---@param most_keys integer that a query has
---@param cores integer
---@return integer share the keys of a work item
---@return integer step the keys of a block
local function make_plan(p, queries, most_keys, cores)
  -- Each step hands over an fp32 row for every head, so many heads want few steps.
  local block = p.q_heads > FEW_HEADS and 2 * KEY_BLOCK or KEY_BLOCK
  local best, least = 1, math.huge
  for splits = 1, math.min(cores, ops.ceil_div(most_keys, CUBE_ROWS)) do
    local keys = ops.ceil_div(queries * splits, cores) * (most_keys / splits + block / 2)
    if keys < least then
      best, least = splits, keys
    end
  end
  local function cut(keys, parts)
    return ops.round_up(ops.ceil_div(keys, parts), FRACTAL_ROWS)
  end
  local share = cut(most_keys, ops.count_or(p, "kv_splits", best))
  return share, ops.count_or(p, "kv_block", cut(share, ops.ceil_div(share, block)))
end

--- Gives the rows of the cache that `count` of a query's indices name, from the `first` on.
---@param p table
---@param t table
---@param query Query
---@param first integer
---@param count integer
---@return Tensor [count, qk_dim]
local function chosen_keys(p, t, query, first, count)
  local positions = view(t.indices, { 1, 1, count }, { query.sequence, query.token, first })
  local entries = ops.ceil_div(t.pages.lengths[query.sequence + 1], p.block_size)
  local keys = index_select(reshape(t.kv_cache, { -1, p.qk_dim }), 0, reshape(positions, { count }), {
    block_table = view(t.pages.table, { 1, entries }, { query.sequence, 0 }), block_size = p.block_size,
  })
  return p.gather_on == "vector" and copy(keys) or keys
end

--- Adds a block of keys to what a query has seen.
---@param p table
---@param t table
---@param query Query
---@param keys Tensor
---@param seen? Attended
---@return Attended
local function attend(p, t, query, keys, seen)
  label "c1"
  local q = view(t.q, { 1, 1, query.heads, p.qk_dim }, { query.sequence, query.token, query.head, 0 })
  q = reshape(q, { query.heads, p.qk_dim })
  local scores = probe("scores", matmul(q, keys, "fp32", { trans_b = true }))
  label "v1"
  local weights, block = ops.softmax_block(scores * p.scale, p.dtype, seen)
  label "c2"
  block.out = matmul(weights, view(keys, { keys:dim(0), p.v_dim }), "fp32")
  label "v2"
  return ops.softmax_merge(seen, block)
end

---@param t table
---@param query Query
---@param seen Attended
local function store(t, query, seen)
  local result = reshape(cast(seen.out / seen.sum, t.out.dtype), { 1, 1, query.heads, -1 })
  assemble(result, { query.sequence, query.token, query.head, 0 }, t.out)
end

---@param p table
---@param t table
---@param chip table
local function attend_all(p, t, chip)
  local queries, most_keys = list_queries(p, t.pages), 0
  for _, query in ipairs(queries) do
    most_keys = math.max(most_keys, query.keys)
  end
  local share, step = make_plan(p, #queries, most_keys, chip.cores.cube)
  local splits = ops.ceil_div(most_keys, share)

  for item in loop(0, #queries * splits, 1, { group = true, depth = p.depth }) do
    local query, from, seen = queries[item // splits + 1], item % splits * share, nil
    local to = math.min(from + share, query.keys)
    for first in loop(from, to, step) do
      label "gather"
      seen = attend(p, t, query, chosen_keys(p, t, query, first, math.min(step, to - first)), seen)
      -- The result is stored within the last block's instance, where that fuses with the merge.
      if first + step >= to and query.keys <= share then
        store(t, query, seen)
      end
    end
    if query.keys > share then
      query.parts[#query.parts + 1] = seen
    end
  end

  for index in loop(0, #queries) do
    label "combine"
    local query, seen = queries[index + 1], nil
    for _, part in ipairs(query.parts) do
      seen = ops.softmax_merge(seen, part)
    end
    if seen then
      store(t, query, seen)
    end
  end
end

return kernel {
  sched = "static",
  params = tiling.params {
    batch = 4, q_len = 1, q_heads = 128, top_k = 2048, qk_dim = 576,
    v_dim = "auto",       -- qk_dim, up to 512
    kv_len = "auto",      -- the longest sequence; by default 8 times top_k
    block_size = 128,     -- rows in a block of the cache
    act_seqs = {},        -- the generated lengths; by default all kv_len
    scale = "auto",       -- of the scores; by default 1 / sqrt(qk_dim)
    dtype = "bf16",
    indexer = false,      -- the lightning indexer computes `indices`, which is then an output
    index_heads = 64, index_dim = 128,
    index_block = "auto", -- the indexer's keys per step
    gather_on = "auto",   -- the cores that gather the rows: vector, or cube
    kv_block = "auto",    -- keys per step
    kv_splits = "auto",   -- work items per query, whose results a last pass combines
    depth = 2,            -- steps by which a stage may run ahead of the next
  },
  cases = {
    tiny = { batch = 1, q_heads = 4, top_k = 16, qk_dim = 32, v_dim = 16, block_size = 16 },
    ragged = {
      batch = 3, q_len = 2, q_heads = 5, top_k = 150, qk_dim = 72, v_dim = 40, kv_len = 333, block_size = 48,
      act_seqs = { 333, 17, 197 },
    },
    ragged_indexer = {
      batch = 3, q_len = 2, q_heads = 5, top_k = 150, qk_dim = 72, v_dim = 40, kv_len = 333, block_size = 48,
      act_seqs = { 333, 17, 197 }, indexer = true, index_heads = 6, index_dim = 24, gather_on = "vector",
    },
    deepseek_v32 = { indexer = true, kv_len = 65536 },
  },
  space = {
    gather_on = { "auto", "vector", "cube" },
    kv_block = { "auto", 128, 256, 512, 1024 },
    kv_splits = { "auto", 1, 2, 3, 4, 6, 8 },
    depth = { 1, 2, 3, 4 },
  },
  build = function(p, chip)
    tiling.check(p)
    check(p)
    local t = { pages = paging.declare(p) }
    t.q = input("q", p.dtype, { p.batch, p.q_len, p.q_heads, p.qk_dim }, { init = ops.spread(1.5) })
    t.kv_cache = input("kv_cache", p.dtype, { t.pages.blocks, p.block_size, p.qk_dim },
      { init = ops.spread(1) })
    t.out = output("out", p.dtype, { p.batch, p.q_len, p.q_heads, p.v_dim })
    if p.indexer then
      local indexer = sparse.declare_indexer(p, t.pages, "index_", p.index_heads, p.index_dim)
      t.indices = output("indices", "int32", { p.batch, p.q_len, p.top_k })
      sparse.choose_keys(p, t.pages, indexer, t.indices, chip)
    else
      t.indices = given_indices(p, t.pages)
    end
    attend_all(p, t, chip)
  end,
}
