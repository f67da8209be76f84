-- Padding that is filled or taken in, and tensors under other names. A kernel leaks no undefined
-- element unless it has an output named "planted...", which must then be caught.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local NUMBERS, DTYPES, chance, pick, map = dice.NUMBERS, dice.DTYPES, dice.chance, dice.pick, dice.map
local copy, text, zeros, refactored = dice.copy, dice.text, dice.zeros, dice.refactored
local scope, say, declare, define = draft.scope, draft.say, draft.declare, draft.define
local source, any_value, any_of = operands.source, operands.any_value, operands.any_of
local retile = tuning.retile

local function grown(shape)
  local margins = #shape <= 3 and { 0, 1, 3, 16 } or { 0, 1 }
  return map(shape, function(extent) return extent + pick(margins) end)
end

local function part_of(shape)
  return map(shape, function(extent) return pick { extent, random(extent) } end)
end

-- Draws for either mode -----------------------------------------------------------------------------

local function fill()
  local entry, value = any_value()
  local offsets = map(value.shape, function(extent) return pick { 0, 0, random(extent) - 1 } end)
  return define(entry.exact, "fill_padding(view(%s, %s, %s), %d)", entry.name, text(grown(value.shape)),
    text(offsets), random(dice.span(value.dtype, 9)))
end

local function stated_valid()
  local dtype, shape, kind = pick(DTYPES), dice.random_shape(), random(3)
  local valid = text(part_of(shape))
  if kind == 1 then return define(true, 'full(%s, 1, "%s", %s)', text(shape), dtype, valid) end
  if kind == 2 then
    local small = map(shape, function(extent) return pick { 1, extent } end)
    return define(false, "expand(%s, %s, %s)", source(dtype, small), text(shape), valid)
  end
  local axis, both = random(#shape), copy(shape)
  both[axis] = 2 * shape[axis]
  return define(false, "cat({%s, %s}, %d, %s)", source(dtype, shape), source(dtype, shape), axis - 1,
    text(part_of(both)))
end

-- Reads and writes one tensor through several shapes. Each view must keep what it saw.
local function through_aliases()
  if #draft.stores == 0 or chance(0.4) then
    local role = pick { "inout", "output" }
    draft.stores[#draft.stores + 1] = draft.new_tensor(role, pick(DTYPES), dice.random_shape())
  end
  local name, seen = pick(draft.stores), {}
  local own, dtype = name, scope[name].dtype
  for _ = 1, random(2, 4) do
    name = chance(0.2) and own or declare("a", "alias(%s, %s)", name, text(refactored(scope[own].shape)))
    local whole = scope[name].shape
    local shape = part_of(whole)
    local function somewhere()
      return text(map(whole, function(extent, axis) return random(0, extent - shape[axis]) end))
    end
    local view = define(false, "view(%s, %s, %s)", name, text(shape), somewhere())
    seen[#seen + 1] = view
    retile(scope[view.name])
    if #whole > 1 and chance(0.2) then
      local row = { 1, whole[#whole] }
      local slot = declare("c", 'constant("int32", {1}, {%d})', random(dice.elements(whole) // row[2]) - 1)
      say("scatter(%s, %s, %s)", name, slot, source(dtype, row))
    else
      say("assemble(%s, %s, %s)", chance(0.4) and view.name or source(dtype, shape), somewhere(), name)
    end
  end
  draft.stores[#draft.stores + 1] = name
  return pick(seen)
end

-- Draws that allow undefined elements ---------------------------------------------------------------

local function allow()
  if draft.allows_undefined then return end
  allow_undefined()
  table.insert(draft.head, 1, "    allow_undefined()")
  draft.allows_undefined = true
end

-- Names a wholly valid value of `shape`, which has `name`'s valid part at its start. With `surely`,
-- the rest is undefined; otherwise it may also be more of a tensor.
local function widened(name, shape, surely)
  allow()
  local value, kind, whole = scope[name], random(surely and 3 or 4), text(shape)
  if kind == 1 then
    return define(false, "reshape(view(%s, %s), %s, %s)", name, whole, whole, whole).name
  elseif kind == 2 then
    return define(false, "cat({view(%s, %s)}, 0, %s)", name, whole, whole).name
  elseif kind == 3 then
    local declared = map(shape, function(extent, axis)
      return axis <= 2 and pick { extent, 1000 * extent } or extent
    end)
    local workspace = declare("w", 'tensor("%s", %s)', value.dtype, text(declared))
    say("assemble(%s, %s, %s)", name, text(zeros(shape)), workspace)
    return define(false, "view(%s, %s)", workspace, whole).name
  end
  local excess = map(shape, function(extent) return extent + random(0, 2) end)
  return define(false, "view(%s, %s, nil, %s)", name, whole, text(excess)).name
end

-- Each of these leaves every element in its place, and defined if it was.
local steps = {
  function(name) return name .. " * 2 + 1" end,
  function(name) return ("maximum(%s, -%s)"):format(name, name) end,
  function(name, value) return ('cast(cast(%s, "fp32"), "%s")'):format(name, value.dtype) end,
  function(name) return ("where(gt(%s, 0), %s, 1)"):format(name, name) end,
  function(name, value)
    local shape = value.shape
    return ("reshape(abs(reshape(%s, %s)), %s)"):format(name, text(refactored(shape)), text(shape))
  end,
  function(name, value)
    local i, j = random(#value.shape) - 1, random(#value.shape) - 1
    return ("transpose(transpose(%s, %d, %d) - 1, %d, %d)"):format(name, i, j, i, j)
  end,
}

local function worked_on(name)
  for _ = 1, random(0, 2) do
    retile(scope[name])
    name = define(false, "%s", pick(steps)(name, scope[name])).name
  end
  return name
end

local function cut_away()
  local entry, value = any_of(NUMBERS)
  local shape, kind = grown(value.shape), random(5)
  local axis = random(#shape)
  if kind == 1 then shape[axis] = value.shape[axis] end
  local wide = widened(entry.name, shape)
  local mask = ('fill_padding(full(%s, 1, "%s", %s.valid), 0)'):format(text(shape), value.dtype, entry.name)
  if kind == 1 and not draft.counter and value.valid[axis] == shape[axis] then
    -- Each line along the axis is wholly defined, or wholly not.
    local along = pick { "amax(%s, %d)", "cumsum(%s, %d)", "argmax(%s, %d)" }
    wide = define(false, along, worked_on(wide), axis - 1).name
    local kept = map(value.valid, function(extent, i) return math.min(extent, scope[wide].shape[i]) end)
    return define(false, "view(%s, %s)", wide, text(kept))
  elseif kind == 2 then
    return define(false, "amin(where(%s, %s, 9), %d)", mask, worked_on(wide), axis - 1)
  elseif kind == 3 and not draft.counter then -- An earlier iteration may have left infinities.
    return define(false, "%s * %s", wide, mask)
  end
  return define(false, "view(%s, %s, nil, %s.valid)", worked_on(wide), text(value.shape), entry.name)
end

-- The padding of m and n is cut away. That of k, if any, meets zeros.
local function padded_product()
  local dtype, m, k, n = pick { "fp16", "bf16", "fp32", "int8" }, table.unpack(dice.random_shape(3))
  local rows, depth, cols = table.unpack(grown { m, k, n })
  local a = define(true, "%s", source(dtype, { m, k }, true)).name
  local b = define(true, "%s", source(dtype, { k, n }, true)).name
  if chance(0.5) then
    a = define(true, "fill_padding(view(%s, {%d, %d}), 0)", a, m, depth).name
  else
    b = define(true, "fill_padding(view(%s, {%d, %d}), 0)", b, depth, n).name
  end
  a, b = widened(a, { rows, depth }, true), widened(b, { depth, cols }, true)
  local trans_b = chance(0.3)
  say("cube_tile %s", tuning.cube_tile_for(dtype))
  return define(false, 'view(matmul(%s, %s, "%s", {trans_b = %s, split_k = %s}), {%d, %d})', a,
    trans_b and ("transpose(%s)"):format(b) or b, dtype == "int8" and "int32" or "fp32", trans_b,
    pick { 1, 1, 2 }, m, n)
end

local function clipped_store()
  allow()
  local entry, value = any_value()
  local offsets = map(value.shape, function(extent) return random(-1, 1) * random(0, extent - 1) end)
  say("assemble(%s, %s, %s)", entry.name, text(offsets), draft.new_tensor("output", value.dtype, value.shape))
end

-- Cuts one line too late. The value joins the pool, from where it may spoil anything.
local function planted_leak()
  assert(not draft.counter, "a later iteration could mend it")
  local entry, value = any_of(NUMBERS)
  local shape, kept, axis = grown(value.shape), value.valid, random(#value.shape)
  shape[axis], kept[axis] = shape[axis] + 1, kept[axis] + 1
  local leaky = define(false, "view(%s, %s)", worked_on(widened(entry.name, shape, true)), text(kept))
  retile(scope[leaky.name])
  say("assemble(%s, %s, %s)", leaky.name, text(zeros(kept)),
    declare("planted", 'output("NAME", "%s", %s)', value.dtype, text(kept)))
  return leaky
end

local draws = { fill, stated_valid, through_aliases, through_aliases }
local function add(list) table.move(list, 1, #list, #draws + 1, draws) end
if chance(0.3) then
  add { cut_away, cut_away, cut_away, padded_product, padded_product, clipped_store }
  if chance(0.5) then add { planted_leak, planted_leak, planted_leak, planted_leak } end
end
return draws
