-- Flash attention on [batch, length, heads, dim], with grouped heads, causal masking and MLA.
--
-- A work item is some tokens and heads that share their keys, folded into the rows of one product.
-- It stays on one cube core and its two vector cores, and visits its keys a block at a time.
local ops = require "ops"

---@class Plan
---@field tokens integer per work item
---@field heads integer per work item
---@field keys integer per block
---@field splits integer work items among which one row's keys are divided

local CUBE_ROWS = 128 -- the height of the accumulator tiles that keep the cube busiest
local KEY_BLOCK = 512 -- enough work per step to hide the hand-overs between cube and vector cores
local LONG_KEYS = 4 * KEY_BLOCK
local DECODE_TOKENS = 16 -- up to here a step is decoding, speculative tokens included

--- Fills `rows` with tokens first, and then with heads that share their keys.
---@param p table
---@param rows integer
---@return integer tokens
---@return integer heads
---@return integer items how many work items that makes
local function fold(p, rows)
  local group = p.q_heads // p.kv_heads
  local tokens = math.min(rows, p.q_len)
  local heads = math.min(group, rows // tokens)
  return tokens, heads, p.batch * p.kv_heads * ops.ceil_div(group, heads) * ops.ceil_div(p.q_len, tokens)
end

---@param p table
---@param cores integer
---@return Plan
local function make_plan(p, cores)
  -- Twice the rows read the keys half as often, which pays if that still leaves work for all.
  local _, _, tall_items = fold(p, 2 * CUBE_ROWS)
  local is_tall = p.kv_len >= LONG_KEYS and tall_items >= 2 * cores
  local tokens, heads, items = fold(p, ops.count_or(p, "q_block", is_tall and 2 * CUBE_ROWS or CUBE_ROWS))

  -- Longer steps mean fewer merges, but an item needs many for its stages to overlap.
  local keys = ops.count_or(p, "kv_block", p.kv_len >= 4 * LONG_KEYS and 2 * KEY_BLOCK or KEY_BLOCK)

  -- Flash decoding: idle cores take shares of the keys. Libraries never do this for a prompt.
  local spare = p.q_len <= DECODE_TOKENS and cores // items or 1
  local splits = math.min(ops.count_or(p, "kv_splits", math.max(1, spare)), ops.ceil_div(p.kv_len, keys))
  return { tokens = tokens, heads = heads, keys = math.min(keys, p.kv_len), splits = splits }
end

---@class Item
---@field batch integer
---@field kv_head integer
---@field head integer the first, among all query heads
---@field heads integer
---@field token integer the first
---@field tokens integer
---@field key_end integer no token of the item sees this key or a later one
---@field parts? Attended[]

--- All work items, those that share keys next to each other so that L2 serves the repeats.
---@param p table
---@param plan Plan
---@return Item[]
local function list_items(p, plan)
  local items, group = {}, p.q_heads // p.kv_heads
  -- Under the causal mask, queries from before the first key see nothing and stay zero.
  local first_token = p.causal and math.max(0, p.q_len - p.kv_len) or 0
  for batch = 0, p.batch - 1 do
    for kv_head = 0, p.kv_heads - 1 do
      for head = 0, group - 1, plan.heads do
        for token = first_token, p.q_len - 1, plan.tokens do
          local tokens = math.min(plan.tokens, p.q_len - token)
          items[#items + 1] = {
            batch = batch, kv_head = kv_head,
            head = kv_head * group + head, heads = math.min(plan.heads, group - head),
            token = token, tokens = tokens,
            key_end = p.causal and p.kv_len - p.q_len + token + tokens or p.kv_len,
          }
        end
      end
    end
  end
  return items
end

--- Returns a function that hides the future from an item's scores for the block at `key`. One
--- small table serves every block: its last column stands for the item's last visible key.
---@param plan Plan
---@return fun(scores: Tensor, item: Item, key: integer): Tensor
local function causal_masker(plan)
  local tables = {} -- by the item's number of heads
  return function(scores, item, key)
    local first_hidden = item.key_end - item.tokens + 1
    if key + scores:dim(1) <= first_hidden then
      return scores
    end
    local heads = item.heads
    tables[heads] = tables[heads]
      or constant("fp32", { plan.tokens * heads, plan.keys + plan.tokens }, function(row, col)
        return col - plan.keys > row // heads and ops.MASKED or 0
      end)
    return scores + view(tables[heads], scores.shape, { 0, plan.keys + 1 + key - first_hidden })
  end
end

--- Attends to the keys from `from` up to `to`, and hands the result to `finish` within the last
--- block's instance, where it fuses with the merge.
---@param p table
---@param t table the tensors, `mask` and `plan`
---@param item Item
---@param from integer
---@param to integer
---@param finish fun(seen: Attended)
local function attend(p, t, item, from, to, finish)
  local seen
  for key in loop(from, to, t.plan.keys) do
    local count = math.min(t.plan.keys, to - key)
    local function keys(x, dim)
      return reshape(view(x, { 1, count, 1, dim }, { item.batch, key, item.kv_head, 0 }), { count, dim })
    end

    label "c1"
    local q = view(t.q, { 1, item.tokens, item.heads, p.qk_dim }, { item.batch, item.token, item.head, 0 })
    q = reshape(q, { item.tokens * item.heads, p.qk_dim })
    local scores = matmul(q, keys(t.k, p.qk_dim), "fp32", { trans_b = true })
    label "v1"
    scores = scores * (1 / math.sqrt(p.qk_dim))
    if t.mask then
      scores = t.mask(scores, item, key)
    end
    local weights, part = ops.softmax_block(scores, p.dtype, seen)
    label "c2"
    part.out = matmul(weights, keys(t.v, p.v_dim), "fp32")
    label "v2"
    seen = ops.softmax_merge(seen, part)
    if key + count == to then
      finish(seen)
    end
  end
end

---@param p table
---@param t table
---@param item Item
---@param seen Attended
local function store(p, t, item, seen)
  local result = reshape(cast(seen.out / seen.sum, p.dtype), { 1, item.tokens, item.heads, p.v_dim })
  assemble(result, { item.batch, item.token, item.head, 0 }, t.out)
end

--- Runs every split of every item. An item that one split covers is stored at once.
---@param p table
---@param t table
---@return Item[] divided the others, each with its splits' results in `parts`
local function attend_all(p, t)
  local items, splits, divided = list_items(p, t.plan), t.plan.splits, {}
  for index in loop(0, #items * splits, 1, { group = true, depth = p.depth }) do
    local item = items[index // splits + 1]
    local share = ops.round_up(ops.ceil_div(item.key_end, splits), t.plan.keys)
    local from = index % splits * share
    attend(p, t, item, from, math.min(from + share, item.key_end), function(seen)
      if share >= item.key_end then
        store(p, t, item, seen)
      elseif from == 0 then
        item.parts, divided[#divided + 1] = { seen }, item
      else
        table.insert(item.parts, seen)
      end
    end)
  end
  return divided
end

---@param p table
---@param t table
---@param divided Item[]
local function combine(p, t, divided)
  for index in loop(0, #divided) do
    label "combine"
    local item, seen = divided[index + 1], nil
    for _, part in ipairs(item.parts) do
      seen = ops.softmax_merge(seen, part)
    end
    store(p, t, item, seen)
  end
end

return kernel {
  sched = "static",
  params = {
    batch = 1, q_heads = 8, q_len = 1024, kv_len = 1024, qk_dim = 128,
    kv_heads = "auto",  -- q_heads
    v_dim = "auto",     -- qk_dim
    causal = false,     -- the last query sees the last key
    shared_kv = false,  -- no `v`: the values are the keys' first v_dim features
    dtype = "fp16",
    q_block = "auto",   -- rows per work item: tokens times heads
    kv_block = "auto",  -- keys per step
    kv_splits = "auto", -- work items per row, whose results a last pass combines
    depth = 2,          -- steps by which the scores may run ahead of the softmax
  },
  space = {
    q_block = { "auto", 32, 64, 128, 256 },
    kv_block = { "auto", 128, 256, 512, 1024, 2048 },
    kv_splits = { "auto", 1, 2, 3, 4, 6, 8 },
    depth = { 1, 2, 3, 4 },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "batch", "q_heads", "q_len", "kv_len", "qk_dim", "depth")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    p.kv_heads, p.v_dim = ops.count_or(p, "kv_heads", p.q_heads), ops.count_or(p, "v_dim", p.qk_dim)
    ops.ensure(p.q_heads % p.kv_heads == 0, "kv_heads (%d) must divide q_heads (%d)",
      p.kv_heads, p.q_heads)
    ops.ensure(not p.shared_kv or p.v_dim <= p.qk_dim,
      "with shared_kv, v_dim (%d) cannot exceed qk_dim (%d)", p.v_dim, p.qk_dim)

    local unit = { init = ops.spread(1) }
    local t = { plan = make_plan(p, chip.cores.cube) }
    t.q = input("q", p.dtype, { p.batch, p.q_len, p.q_heads, p.qk_dim }, { init = ops.spread(1.5) })
    t.k = input("k", p.dtype, { p.batch, p.kv_len, p.kv_heads, p.qk_dim }, unit)
    t.v = p.shared_kv and t.k or input("v", p.dtype, { p.batch, p.kv_len, p.kv_heads, p.v_dim }, unit)
    t.out = output("out", p.dtype, { p.batch, p.q_len, p.q_heads, p.v_dim })
    t.mask = p.causal and causal_masker(t.plan)

    combine(p, t, attend_all(p, t))
  end,
}
