-- Views, reshapes, transposes and joins.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local chance, pick, map, text, refactored = dice.chance, dice.pick, dice.map, dice.text, dice.refactored
local define = draft.define
local source, any_value = operands.source, operands.any_value
local retile = tuning.retile

local function window()
  local entry, value = any_value()
  local offsets = map(value.shape, function(extent) return chance(0.5) and 0 or random(extent) - 1 end)
  local shape = map(value.shape, function(extent, axis)
    local left = extent - offsets[axis]
    return pick { left, left, random(left), extent } -- the last may overhang
  end)
  return define(entry.exact, "view(%s, %s, %s)", entry.name, text(shape), text(offsets))
end

local function rearrange()
  local entry, value = any_value()
  local rank, kind = #value.shape, random(6)
  retile(value)
  if kind <= 2 then
    return define(entry.exact, "transpose(%s, %d, %d)", entry.name, random(rank) - 1, random(rank) - 1)
  elseif kind == 3 then
    local shape = map(value.shape, function(extent) return extent == 1 and random(5) or extent end)
    return define(entry.exact, "expand(%s, %s)", entry.name, text { random(3), table.unpack(shape) })
  elseif kind == 4 then
    local shape = refactored(value.shape)
    -- The builder may not be there to refuse padding, or may meet it only in a later iteration.
    local x = (draft.allows_undefined or draft.counter) and "fill_padding(%s, 1)" or "%s"
    return define(entry.exact, "reshape(%s, %s, %s)", x:format(entry.name), text(shape),
      text(map(shape, function(extent) return pick { extent, random(extent) } end)))
  end
  return define(entry.exact, "reshape(%s, %s)", entry.name, text(refactored(value.shape)))
end

local function join()
  local entry, value = any_value()
  local axis, parts = random(#value.shape), { entry.name }
  for _ = 1, random(2) do
    local shape = value.shape
    shape[axis] = pick { 1, 3, 16, shape[axis] }
    table.insert(parts, random(#parts + 1), chance(0.3) and entry.name or source(value.dtype, shape))
  end
  return define(false, "cat(%s, %d)", text(parts), axis - 1)
end

return { window, window, rearrange, rearrange, rearrange, join }
