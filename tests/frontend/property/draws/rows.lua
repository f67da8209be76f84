-- Sorts, scans, products, reductions with an index and compaction.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local NUMBERS, chance, pick = dice.NUMBERS, dice.chance, dice.pick
local define, any_of, retile = draft.define, operands.any_of, tuning.retile

local SORTABLE = { "fp16", "fp32", "fp32", "bf16", "int8", "uint8", "int16" }
local COMPACTABLE = { "fp16", "fp32", "bf16", "int16", "int32", "uint16", "uint32" }

-- A sort of int32 gathers by its own indices, so an undefined element in it is a fault.
local function sortable()
  return not draft.allows_undefined and chance(0.15) and { "int32" } or SORTABLE
end

-- Gives an operand and an axis of it. Its lines are often longer than UB, and often full of ties.
local function lines_of(dtypes)
  local entry, value
  if chance(0.25) then
    local others = pick { 1, 1, 2, 3 }
    local length = random(dice.MAX_ELEMENTS // others)
    local shape = pick { { others, length }, { others, length }, { length, others }, { length } }
    entry = { name = draft.new_tensor("input", pick(dtypes), shape, false) }
    value = draft.scope[entry.name]
  else
    entry, value = any_of(dtypes)
  end
  retile(value)
  local name = entry.name
  if dice.is_float(value.dtype) and chance(0.4) then
    -- Whole numbers tie. Their product with 0 has both zeros, and their quotient has NaNs too.
    local whole = ('cast(cast(%s, "int32", {saturate = true}), "%s")'):format(name, value.dtype)
    name = define(false, pick { "%s", "%s * 0", "(%s - 1) / " .. whole, "%s / " .. whole }, whole).name
  end
  return name, chance(0.7) and #value.shape - 1 or random(#value.shape) - 1, value
end

-- Puts one of two results in the pool and gives the other, or drops one.
local function both(format, ...)
  local call = format:format(...)
  if chance(0.3) then return define(false, "select(%d, %s)", random(2), call) end
  local values, indices = draft.fresh("v"), draft.fresh("v")
  draft.say("local %s, %s = %s", values, indices, call)
  if chance(0.5) then values, indices = indices, values end
  table.insert(draft.pool, { name = indices })
  return { name = values }
end

local function top_k()
  local name, axis, value = lines_of(sortable())
  local length = value.shape[axis + 1]
  local k = random(chance(0.6) and math.min(length, 40) or length)
  return both("topk(%s, %d, {largest = %s, axis = %d})", name, k, chance(0.6), axis)
end

local function whole_sort()
  local name, axis = lines_of(sortable())
  local options = ("{descending = %s, axis = %d}"):format(chance(0.5), axis)
  if chance(0.3) then return define(false, "argsort(%s, %s)", name, options) end
  return both("sort(%s, %s)", name, options)
end

local function along_axis()
  local name, axis = lines_of(NUMBERS)
  return define(false, "%s(%s, %d)", pick { "argmax", "argmin", "cumsum", "cumsum" }, name, axis)
end

-- Factors near 1 keep a long product finite, so that its order shows in its bits.
local function product()
  local name, axis, value = lines_of(NUMBERS)
  local factors = dice.is_float(value.dtype) and "(%s * 0.01 + 1)" or "(%s * 2 + 1)"
  return define(false, "%s(%s, %d)", pick { "prod", "cumprod" }, factors:format(name), axis)
end

local function compaction()
  local name = lines_of(COMPACTABLE)
  local step = pick { 2, 4 }
  local first = random(math.min(step, draft.scope[name]:dim(-1))) - 1
  return define(false, "compact(%s, %d, %d)", name, first, step)
end

return { top_k, whole_sort, along_axis, product, compaction }
