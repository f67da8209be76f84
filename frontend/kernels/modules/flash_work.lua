-- How attention is cut into work, and ways to share that work among the cores.
--
-- An item is some tokens and heads that share their keys, folded into the rows of one product. A step
-- is an item with one block of its keys, and a span is some consecutive steps of an item. A run is the
-- spans that one cube core and its vector cores take, one after another.
local ops = require "ops"

local work = {}

---@class Problem the parameters of `attention`, with none left at "auto"
---@field batch integer
---@field q_heads integer
---@field kv_heads integer
---@field q_len integer
---@field kv_len integer the most keys that a sequence may have
---@field lengths integer[] the keys of each sequence
---@field shortest integer of those
---@field longest integer
---@field qk_dim integer
---@field v_dim integer
---@field causal boolean
---@field shared_kv boolean
---@field dtype string

---@class Cut
---@field tokens integer per item
---@field heads integer per item
---@field keys integer per step
---@field by_token? boolean a sequence's items are in order of tokens first, and not of heads
---@field key_unit integer a causal item goes on to a multiple of this many keys

---@class Item
---@field batch integer
---@field kv_head integer
---@field head integer the first, among all query heads
---@field heads integer
---@field token integer the first
---@field tokens integer
---@field key_end integer the item's steps stop here
---@field diagonal? integer under the causal mask, the last key that its first token sees

---@class Span
---@field item Item
---@field from integer
---@field to integer

---@alias Run Span[]

--- Fills `rows` with tokens first, and then with heads that share their keys.
---@param p Problem
---@param rows integer
---@return integer tokens
---@return integer heads
function work.fold(p, rows)
  local tokens = math.min(rows, p.q_len)
  return tokens, math.min(p.q_heads // p.kv_heads, rows // tokens)
end

---@param p Problem
---@param cut Cut
---@param batch integer
---@param band integer of heads, counted through all the groups
---@param token integer
---@return Item
local function make_item(p, cut, batch, band, token)
  local group, length = p.q_heads // p.kv_heads, p.lengths[batch + 1]
  local bands = ops.ceil_div(group, cut.heads)
  local kv_head, head = band // bands, band % bands * cut.heads
  local tokens = math.min(cut.tokens, p.q_len - token)
  local diagonal = p.causal and length - p.q_len + token or nil
  local seen = diagonal and diagonal + tokens or length
  return {
    batch = batch, kv_head = kv_head,
    head = kv_head * group + head, heads = math.min(cut.heads, group - head),
    token = token, tokens = tokens, diagonal = diagonal,
    key_end = math.min(ops.round_up(seen, cut.key_unit), length),
  }
end

--- Lists all the items. Those that share keys lie close together, so that L2 serves the repeats.
---@param p Problem
---@param cut Cut
---@return Item[]
function work.list_items(p, cut)
  local items, bands = {}, p.kv_heads * ops.ceil_div(p.q_heads // p.kv_heads, cut.heads)
  for batch = 0, p.batch - 1 do
    -- Under the causal mask, queries from before the first key see nothing, and are in no item.
    local first_token = p.causal and math.max(0, p.q_len - p.lengths[batch + 1]) or 0
    local tiles = ops.ceil_div(p.q_len - first_token, cut.tokens)
    for index = 0, bands * tiles - 1 do
      local band = cut.by_token and index % bands or index // tiles
      local tile = cut.by_token and index // bands or index % tiles
      items[#items + 1] = make_item(p, cut, batch, band, first_token + tile * cut.tokens)
    end
  end
  return items
end

--- Cuts each item's keys into up to `splits` spans of whole steps, and makes a run of each span.
--- The compiler gives each run to the cores that have the least to do so far.
---@param items Item[]
---@param keys integer per step
---@param splits integer
---@return Run[]
function work.split_each(items, keys, splits)
  local runs = {}
  for _, item in ipairs(items) do
    local share = ops.round_up(ops.ceil_div(item.key_end, splits), keys)
    for from = 0, item.key_end - 1, share do
      runs[#runs + 1] = { { item = item, from = from, to = math.min(from + share, item.key_end) } }
    end
  end
  return runs
end

--- Deals whole items to the cores in turn, whatever they cost.
---@param items Item[]
---@param cores integer
---@return Run[]
function work.deal_in_turn(items, cores)
  local runs = {}
  for index, item in ipairs(items) do
    local core = (index - 1) % cores + 1
    runs[core] = runs[core] or {}
    table.insert(runs[core], { item = item, from = 0, to = item.key_end })
  end
  return runs
end

---@alias StepCost fun(rows: integer, keys: integer): number

---@param items Item[]
---@param keys integer per step
---@param cost StepCost
---@return number total
---@return integer steps
function work.total_cost(items, keys, cost)
  local total, steps = 0, 0
  for _, item in ipairs(items) do
    local rows, rest = item.tokens * item.heads, item.key_end % keys
    total = total + item.key_end // keys * cost(rows, keys) + (rest > 0 and cost(rows, rest) or 0)
    steps = steps + ops.ceil_div(item.key_end, keys)
  end
  return total, steps
end

--- Lays all the steps end to end, and gives each core a stretch of about the same cost. A core's share
--- is what is left over the cores that are left, and it takes a step if half of that fits.
---@param items Item[]
---@param keys integer per step
---@param cost StepCost
---@param cores integer
---@return Run[]
---@return number highest the cost of the longest run
function work.deal_evenly(items, keys, cost, cores)
  local left = work.total_cost(items, keys, cost)
  local runs, run, share, taken, highest = {}, nil, 0, 0, 0
  for _, item in ipairs(items) do
    local span
    for from = 0, item.key_end - 1, keys do
      local to = math.min(from + keys, item.key_end)
      local step = cost(item.tokens * item.heads, to - from)
      if not run or taken + step / 2 > share and #runs < cores then
        run, span, share, taken = {}, nil, left / (cores - #runs), 0
        runs[#runs + 1] = run
      end
      if not span then
        span = { item = item, from = from }
        run[#run + 1] = span
      end
      span.to, taken, left = to, taken + step, left - step
      highest = math.max(highest, taken)
    end
  end
  return runs, highest
end

return work
