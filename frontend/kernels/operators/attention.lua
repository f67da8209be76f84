-- Flash attention on [batch, length, heads, dim], with grouped heads, causal masking, paging and MLA.
--
-- flash_work.lua defines items, steps, spans and runs. A step has four stages, which hand their results
-- on through GM: the scores (c1), their softmax (v1), the weights times the values (c2), and the merge
-- with the steps before (v2).
local flash_schedule = require "flash_schedule"
local ops = require "ops"
local paging = require "paging"
local tiling = require "tiling"

local MASK_COLUMNS = 64 -- a mask starts at a multiple of this, a whole repeat of the vector unit

---@class Operands
---@field q Tensor[] [batch, q_len, q_heads, features], to be joined along the features
---@field k Tensor[] likewise [batch, kv_len, kv_heads, features], or [blocks, block_size, ...] with `pages`
---@field v Tensor[] of which the first v_dim features count
---@field out Tensor
---@field scale number
---@field pages? Pages

--- Gives the first `width` features of `sources` as one matrix, with rows that `take` chooses.
---@param sources Tensor[]
---@param width integer
---@param take fun(source: Tensor, features: integer): Tensor
---@return Tensor
local function side_by_side(sources, width, take)
  local parts = {}
  for _, source in ipairs(sources) do
    local features = math.min(source:dim(3), width)
    if features > 0 then
      parts[#parts + 1], width = reshape(take(source, features), { -1, features }), width - features
    end
  end
  return #parts > 1 and cat(parts, 1) or parts[1]
end

---@param t Operands
---@param item Item
---@param width integer
---@return Tensor
local function queries(t, item, width)
  return side_by_side(t.q, width, function(q, features)
    return view(q, { 1, item.tokens, item.heads, features }, { item.batch, item.token, item.head, 0 })
  end)
end

--- Returns a function that reads the rows of one step from the keys or the values.
---@param t Operands
---@param item Item
---@param key integer
---@param count integer
---@return fun(sources: Tensor[], width: integer): Tensor
local function step_reader(t, item, key, count)
  local pieces = t.pages and paging.locate(t.pages, t.k[1]:dim(1), item.batch, key, count)
    or { { block = item.batch, row = key, rows = count } }
  local function take(source, features)
    local parts = {}
    for index, piece in ipairs(pieces) do
      parts[index] = view(source, { 1, piece.rows, 1, features }, { piece.block, piece.row, item.kv_head, 0 })
    end
    return #parts > 1 and cat(parts, 1) or parts[1]
  end
  return function(sources, width)
    return side_by_side(sources, width, take)
  end
end

--- Returns a function that hides the future from an item's scores for the step at `key`. One small
--- table serves every step: its column MASK_COLUMNS stands for the first key hidden from the first token.
--- It holds bytes, because every core loads it and widening costs less than loading.
---@param schedule Schedule
---@param longest integer of the sequences
---@return fun(scores: Tensor, item: Item, key: integer): Tensor
local function causal_masker(schedule, longest)
  local tables = {} -- by the item's number of heads
  local width = MASK_COLUMNS + schedule.tokens + math.min(schedule.key_unit, longest)
  local function make_table(heads)
    return constant("int8", { schedule.tokens * heads, width }, function(row, col)
      return col - MASK_COLUMNS >= row // heads and 1 or 0
    end)
  end

  return function(scores, item, key)
    local rows, count, first_hidden = scores:dim(0), scores:dim(1), item.diagonal + 1 - key
    if count <= first_hidden then
      return scores
    end
    tables[item.heads] = tables[item.heads] or make_table(item.heads)
    local clear = math.max(0, first_hidden // MASK_COLUMNS * MASK_COLUMNS)
    local mask = view(tables[item.heads], { rows, count - clear }, { 0, MASK_COLUMNS + clear - first_hidden })
    mask = cast(cast(mask, "fp16"), "fp32") * ops.MASKED
    return scores + (clear > 0 and cat({ full({ rows, clear }, 0), mask }, 1) or mask)
  end
end

---@param t Operands
---@param item Item
---@param seen Attended
local function store(t, item, seen)
  local result = reshape(cast(seen.out / seen.sum, t.out.dtype), { 1, item.tokens, item.heads, -1 })
  assemble(result, { item.batch, item.token, item.head, 0 }, t.out)
end

--- Attends to the keys of a span. If they are all of the item's, it stores the result within the last
--- step's instance, where that fuses with the merge.
---@param p Problem
---@param t Operands
---@param schedule Schedule
---@param mask? fun(scores: Tensor, item: Item, key: integer): Tensor
---@param span Span
---@return Attended? part what is still to be combined with the item's other spans
local function attend(p, t, schedule, mask, span)
  local item, seen = span.item, nil
  local q, is_whole = queries(t, item, p.qk_dim), span.to - span.from == item.key_end
  for key in loop(span.from, span.to, schedule.keys, { drain = schedule.drains }) do
    local count = math.min(schedule.keys, span.to - key)
    local read = step_reader(t, item, key, count)
    ops.stage("c1", schedule.stages.c1)
    local scores = matmul(q, read(t.k, p.qk_dim), "fp32", { trans_b = true })
    ops.stage("v1", schedule.stages.v1)
    scores = scores * t.scale
    local weights, part = ops.softmax_block(mask and mask(scores, item, key) or scores, p.dtype, seen)
    ops.stage("c2", schedule.stages.c2)
    part.out = matmul(weights, read(t.v, p.v_dim), "fp32")
    ops.stage("v2", schedule.stages.v2)
    seen = ops.softmax_merge(seen, part)
    if is_whole and key + count == span.to then
      store(t, item, seen)
    end
  end
  return not is_whole and seen or nil
end

--- Stores zeros for the queries that come before their sequence's first key.
---@param p Problem
---@param t Operands
local function clear_blind_queries(p, t)
  label "v2"
  for sequence, length in ipairs(p.lengths) do
    if length < p.q_len then
      local zeros = full({ 1, p.q_len - length, p.q_heads, p.v_dim }, 0, p.dtype)
      assemble(zeros, { sequence - 1, 0, 0, 0 }, t.out)
    end
  end
end

--- Computes t.out.
---@param p Problem
---@param t Operands
---@param schedule Schedule
local function attend_all(p, t, schedule)
  local mask = p.causal and causal_masker(schedule, p.longest) or nil
  if p.causal then
    clear_blind_queries(p, t)
  end
  local divided, parts = {}, {}
  for run in loop(0, #schedule.runs, 1, { group = true, depth = schedule.depth }) do
    for _, span in ipairs(schedule.runs[run + 1]) do
      local item, part = span.item, attend(p, t, schedule, mask, span)
      if part and not parts[item] then
        divided[#divided + 1], parts[item] = item, { part }
      elseif part then
        table.insert(parts[item], part)
      end
    end
  end

  for index in loop(0, #divided) do
    ops.stage("combine", schedule.stages.combine)
    local item, seen = divided[index + 1], nil
    for _, part in ipairs(parts[item]) do
      seen = ops.softmax_merge(seen, part)
    end
    store(t, item, seen)
  end
end

--- Refuses what cannot be computed, and settles the sizes that were left at "auto".
---@param p table
local function check(p)
  ops.ensure_counts(p, "batch", "q_heads", "q_len", "kv_len", "qk_dim", "block_size")
  ops.ensure_choice(p, "dtype", ops.FLOATS)
  ops.ensure_choice(p, "input_layout", { "auto", "tnd", "bsnd" })
  p.kv_heads, p.v_dim = ops.count_or(p, "kv_heads", p.q_heads), ops.count_or(p, "v_dim", p.qk_dim)
  ops.ensure(p.q_heads % p.kv_heads == 0, "kv_heads (%d) must divide q_heads (%d)", p.kv_heads, p.q_heads)
  ops.ensure(not p.shared_kv or p.v_dim <= p.qk_dim,
    "with shared_kv, v_dim (%d) cannot exceed qk_dim (%d)", p.v_dim, p.qk_dim)
  ops.ensure(p.rope_dim % 1 == 0 and p.rope_dim >= 0 and p.rope_dim < p.qk_dim,
    "rope_dim is %s; it counts the last of the %d features of qk_dim, so give 0 to %d",
    p.rope_dim, p.qk_dim, p.qk_dim - 1)
  ops.ensure(p.scale == "auto" or type(p.scale) == "number", "scale must be a number, or auto")
  ops.ensure(p.paged or #p.act_seqs == 0, "act_seqs gives the lengths in a paged cache; set paged=true too")
  ops.ensure(p.paged or not p.nz, "nz is a layout of paged caches; set paged=true too")
end

---@param p table
---@param pages? Pages
local function note_lengths(p, pages)
  p.lengths, p.shortest, p.longest = {}, p.kv_len, 0
  for sequence = 1, p.batch do
    local length = pages and pages.lengths[sequence] or p.kv_len
    p.lengths[sequence] = length
    p.shortest, p.longest = math.min(p.shortest, length), math.max(p.longest, length)
  end
end

---@param p table
---@param pages? Pages
---@param streams? boolean
---@return Operands
local function declare(p, pages, streams)
  local function query(name, features)
    return input(name, p.dtype, { p.batch, p.q_len, p.q_heads, features }, { init = ops.spread(1.5) })
  end
  local function cache(name, features)
    local blocks, rows = pages and pages.blocks or p.batch, pages and p.block_size or p.kv_len
    return input(name, p.dtype, { blocks, rows, p.kv_heads, features }, {
      init = ops.spread(1), layout = p.nz and "pa_nz" or nil, cache = streams and "bypass" or nil,
    })
  end
  local function with_rope(declare_one, name)
    local plain = declare_one(name, p.qk_dim - p.rope_dim)
    return { plain, p.rope_dim > 0 and declare_one(name .. "_rope", p.rope_dim) or nil }
  end

  local t = { pages = pages, scale = p.scale == "auto" and 1 / math.sqrt(p.qk_dim) or p.scale }
  t.q = with_rope(query, "q")
  t.k = with_rope(cache, "k")
  t.v = p.shared_kv and t.k or { cache("v", p.v_dim) }
  t.out = output("out", p.dtype, { p.batch, p.q_len, p.q_heads, p.v_dim })
  return t
end

return kernel {
  sched = "static",
  params = tiling.params {
    batch = 1, q_heads = 8, q_len = 1024, kv_len = 1024, qk_dim = 128,
    kv_heads = "auto",     -- q_heads
    v_dim = "auto",        -- qk_dim
    rope_dim = 0,          -- the last features of qk_dim, which lie in `q_rope` and `k_rope`
    scale = "auto",        -- of the scores; 1 / sqrt(qk_dim)
    causal = false,        -- the last query sees the last key
    shared_kv = false,     -- no `v`: the values are the keys' first v_dim features
    dtype = "fp16",
    paged = false,         -- keys and values lie in blocks, which `block_table` names
    block_size = 128,
    act_seqs = {},         -- the generated lengths of paged sequences; by default kv_len
    nz = false,            -- the blocks are stored in NZ order
    input_layout = "auto", -- how the vendor's operator is called, under tiling=library: tnd or bsnd
    q_block = "auto",      -- rows per work item: tokens times heads
    kv_block = "auto",     -- keys per step
    kv_splits = "auto",    -- spans per work item, whose results a last pass combines
    depth = "auto",        -- steps by which the scores may run ahead of the softmax
  },
  cases = {
    paged_decode = {
      batch = 3, q_heads = 8, kv_heads = 2, q_len = 1, kv_len = 700, paged = true, act_seqs = { 700, 1, 129 },
    },
    latent_decode = {
      batch = 2, q_heads = 16, kv_heads = 1, q_len = 2, kv_len = 300, causal = true, paged = true, nz = true,
      qk_dim = 576, rope_dim = 64, v_dim = 512, shared_kv = true, act_seqs = { 300, 77 },
    },
  },
  space = {
    q_block = { "auto", 32, 64, 128, 256, 512 },
    kv_block = { "auto", 128, 256, 512, 1024, 2048 },
    kv_splits = { "auto", 1, 2, 3, 4, 6, 8 },
    depth = { "auto", 1, 2, 3, 4 },
  },
  build = function(p, chip)
    check(p)
    local pages = p.paged and paging.declare(p) or nil
    note_lengths(p, pages)
    local schedule = flash_schedule.choose(p, chip)
    attend_all(p, declare(p, pages, schedule.streams), schedule)
  end,
}
