-- Finds or makes the operands of a draw.
local dice = require "kit.dice"
local draft = require "kit.draft"

local random = math.random
local DTYPES, chance, pick, is_float, map = dice.DTYPES, dice.chance, dice.pick, dice.is_float, dice.map
local copy, text, random_shape, refactored = dice.copy, dice.text, dice.random_shape, dice.refactored
local span = dice.span
local scope, declare, define, new_tensor = draft.scope, draft.declare, draft.define, draft.new_tensor

-- Margins around a shape: the larger shape, and where the smaller lies in it.
local function surround(shape)
  local offsets = map(shape, function() return #shape <= 3 and pick { 0, 0, 1, 3, 16 } or random(0, 1) end)
  return map(shape, function(extent, axis) return extent + offsets[axis] + pick { 0, 0, 1 } end), offsets
end

local source
local sources = {
  function(dtype, shape, exact) return new_tensor("input", dtype, shape, exact) end,
  function(dtype, shape, exact)
    local whole, offsets = surround(shape)
    if draft.counter then
      whole[1] = whole[1] + draft.counter.trips
      offsets[1] = offsets[1] .. " + " .. draft.counter.name
    end
    return ("view(%s, %s, %s)"):format(new_tensor("input", dtype, whole, exact), text(shape), text(offsets))
  end,
  function(dtype, shape, exact)
    return ("reshape(%s, %s)"):format(source(dtype, refactored(shape), exact), text(shape))
  end,
  function(dtype, shape, exact)
    local axis, first, second = random(#shape), copy(shape), copy(shape)
    if shape[axis] == 1 then return source(dtype, shape, exact) end
    first[axis] = random(shape[axis] - 1)
    second[axis] = shape[axis] - first[axis]
    return ("cat({%s, %s}, %d)"):format(source(dtype, first, exact), source(dtype, second, exact), axis - 1)
  end,
  function(dtype, shape, exact)
    local i, j, stored = random(#shape), random(#shape), copy(shape)
    stored[i], stored[j] = shape[j], shape[i]
    return ("transpose(%s, %d, %d)"):format(source(dtype, stored, exact), i - 1, j - 1)
  end,
  function(dtype, shape, exact)
    local small = map(shape, function(extent) return chance(0.5) and 1 or extent end)
    return ("expand(%s, %s)"):format(source(dtype, small, exact), text(shape))
  end,
  function(dtype, shape) return ('full(%s, %d, "%s")'):format(text(shape), random(span(dtype, 3)), dtype) end,
  function(dtype, shape, exact)
    if shape[#shape] > 128 or dtype == "bool" then return source(dtype, shape, exact) end
    return ('expand(arange(%d, "%s"), %s)'):format(shape[#shape], dtype, text(shape))
  end,
  function(dtype, shape)
    return declare("c", 'constant("%s", %s, function() return math.random(%d, %d) end)', dtype, text(shape),
      span(dtype, 9))
  end,
}

-- An expression for new data of this type.
function source(dtype, shape, exact)
  return (chance(0.55) and sources[random(2)] or pick(sources))(dtype, shape, exact)
end

local function new_value(dtype, shape, exact)
  return define(exact, "%s", source(dtype, shape, exact))
end

local function use(entry)
  entry.used = true
  return entry, scope[entry.name]
end

-- Mostly a recent value, so that chains form.
local function any_value()
  if #draft.pool == 0 or chance(0.08) then
    return use(new_value(pick(DTYPES), random_shape(), chance(0.3)))
  end
  return use(draft.pool[chance(0.6) and #draft.pool or random(#draft.pool)])
end

local function as_dtype(entry, dtype)
  if scope[entry.name].dtype == dtype then return entry end
  -- A negative number wraps to a large one in an unsigned dtype.
  return define(entry.exact and not dtype:find("uint"), 'cast(%s, "%s")', entry.name, dtype)
end

local function any_of(dtypes)
  local entry, value = any_value()
  for _, dtype in ipairs(dtypes) do
    if value.dtype == dtype then return entry, value end
  end
  return use(as_dtype(entry, pick(dtypes)))
end

local function made_exact(entry)
  if entry.exact then return entry end
  local dtype = scope[entry.name].dtype
  return define(true, 'cast(cast(%s, "int8", {saturate = true}), "%s")', entry.name, dtype)
end

local function broadcasts(shape, onto)
  for back = 0, math.min(#shape, #onto) - 1 do
    local a, b = shape[#shape - back], onto[#onto - back]
    if a ~= b and a ~= 1 and b ~= 1 then return false end
  end
  return true
end

-- An expression that broadcasts against `value`.
local function partner(value, dtype)
  if chance(0.2) then
    return tostring(is_float(dtype) and pick { 0.5, -1.25, 3, 0.1, 0 } or random(span(dtype, 5)))
  end
  for _ = 1, #draft.pool > 0 and 4 or 0 do
    local entry = pick(draft.pool)
    if broadcasts(scope[entry.name].shape, value.shape) then return as_dtype(use(entry), dtype).name end
  end
  local shape = map(value.shape, function(extent)
    return chance(0.25) and 1 or extent == 1 and chance(0.3) and random(9) or extent
  end)
  return source(dtype, { table.unpack(shape, chance(0.3) and random(#shape) or 1) })
end

return {
  surround = surround, source = source, new_value = new_value, use = use, any_value = any_value,
  as_dtype = as_dtype, any_of = any_of, made_exact = made_exact, partner = partner,
}
