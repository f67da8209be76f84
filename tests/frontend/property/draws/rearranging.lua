-- Bitcasts, permutations, padding, triangles and ramps.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local DTYPES, NUMBERS, pick, map, text = dice.DTYPES, dice.NUMBERS, dice.pick, dice.map, dice.text
local define, any_value, any_of, retile = draft.define, operands.any_value, operands.any_of, tuning.retile
local BYTES = require("ops").BYTES

-- The view makes each row a whole number of the new elements, not all of which need be valid.
local function reinterpret()
  local entry, value = any_value()
  local dtype, shape, offsets = pick(DTYPES), value.shape, dice.zeros(value.shape)
  local unit = math.max(1, BYTES[dtype] // BYTES[value.dtype])
  offsets[#shape] = pick { 0, 0, random(shape[#shape]) - 1 }
  shape[#shape] = (shape[#shape] + unit - 1) // unit * unit
  retile(value)
  return define(false, 'bitcast(view(%s, %s, %s), "%s")', entry.name, text(shape), text(offsets), dtype)
end

local function reorder()
  local entry, value = any_value()
  local axes = {}
  for axis = 1, #value.shape do table.insert(axes, random(axis), axis - 1) end
  retile(value)
  if dice.chance(0.2) then return define(entry.exact, "copy(%s)", entry.name) end
  return define(entry.exact, "permute(%s, %s)", entry.name, text(axes))
end

local function extend()
  local entry, value = any_value()
  local shape = map(value.shape, function(extent) return extent + pick { 0, 0, 1, 5 } end)
  return define(entry.exact, "pad(%s, %s, %d)", entry.name, text(shape), random(0, 1))
end

local function triangle()
  local entry, value = any_value()
  retile(value)
  return define(entry.exact, "%s(%s, %d)", pick { "triu", "tril" }, entry.name, pick { 0, random(-40, 40) })
end

local function ramp()
  local entry, value = any_of(NUMBERS)
  local step = dice.is_float(value.dtype) and pick { 0.1, -0.5, 1 } or random(-3, 3)
  return define(false, '%s + arange(%d, "%s", {start = %d, step = %s})', entry.name, value:dim(-1),
    value.dtype, random(-9, 9), step)
end

return { reinterpret, reinterpret, reorder, extend, triangle, ramp }
