-- Writes to workspace and to tensors that are read again.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local NUMBERS, DTYPES, EXTENTS, chance = dice.NUMBERS, dice.DTYPES, dice.EXTENTS, dice.chance
local pick, map, copy, text, zeros = dice.pick, dice.map, dice.copy, dice.text, dice.zeros
local random_shape = dice.random_shape
local scope, say, declare, define = draft.scope, draft.say, draft.declare, draft.define
local storage, new_tensor = draft.storage, draft.new_tensor
local surround, source, use = operands.surround, operands.source, operands.use
local any_value, as_dtype, any_of = operands.any_value, operands.as_dtype, operands.any_of
local retile = tuning.retile

-- Writes a value, in two pieces, into workspace that later steps may read and rewrite.
local function through_workspace()
  local entry, value = any_value()
  local shape = value.valid
  local axis, offsets, first = random(#shape), zeros(shape), copy(shape)
  first[axis] = random(shape[axis])
  offsets[axis] = first[axis]
  local name = declare("w", 'tensor("%s", %s, {%s})', value.dtype, text(shape), storage(shape, value.dtype))
  if draft.counter then -- a later iteration may have less that is valid, and finds the rest still there
    say("assemble(view(%s, %s), %s, %s)", entry.name, text(shape), text(zeros(shape)), name)
    return define(entry.exact, "view(%s, %s)", name, text(shape))
  end
  say("assemble(view(%s, %s), %s, %s)", entry.name, text(first), text(zeros(shape)), name)
  say("assemble(view(%s, %s, %s), %s, %s)", entry.name, text(shape), text(offsets), text(offsets), name)
  draft.stores[#draft.stores + 1] = name
  return define(entry.exact, "view(%s, %s)", name, text(shape))
end

-- Reads one box of a tensor and writes another, which may overlap it. The view joins the pool, and
-- must keep what it saw.
local function rewrite()
  if #draft.stores == 0 or chance(0.3) then
    local role = pick { "inout", "inout", "output" }
    draft.stores[#draft.stores + 1] = new_tensor(role, pick(DTYPES), random_shape(chance(0.5) and 2))
  end
  local name = pick(draft.stores)
  local whole, dtype = scope[name].shape, scope[name].dtype
  local shape = map(whole, function(extent) return pick { extent, random(extent) } end)
  local function somewhere()
    return text(map(whole, function(extent, axis)
      local room = extent - shape[axis]
      return draft.counter and chance(0.5) and ("%s * 3 %% %d"):format(draft.counter.name, room + 1)
        or random(0, room)
    end))
  end
  local from = somewhere()
  local seen = define(false, "view(%s, %s, %s)", name, text(shape), from)
  local computes = (dice.is_float(dtype) or dtype == "int16" or dtype == "int32") and chance(0.6)
  local data = computes and seen.name .. " + 1" or pick { seen.name, source(dtype, shape) }
  if #draft.pool > 0 and chance(0.4) then -- any value, cut to size
    local entry = pick(draft.pool)
    local value = scope[entry.name]
    if #value.shape == #shape then
      data = ("view(%s, %s)"):format(as_dtype(use(entry), dtype).name, text(shape))
    end
  end
  retile(scope[seen.name])
  say("assemble(%s, %s, %s)", data, chance(0.4) and from or somewhere(), name)
  return chance(0.5) and seen or define(false, "view(%s, %s)", name, text(whole))
end

-- Updates a tensor from itself. The steps between join the pool, and must keep what they saw.
local function update_in_place()
  local dtype, shape = pick { "fp32", "fp16", "bf16" }, random_shape()
  local name = new_tensor("inout", dtype, shape)
  retile(scope[name])
  local old = define(false, "view(%s, %s)", name, text(shape))
  local first = define(false, pick { "abs(%s)", "amax(%s)", "amin(%s, 0)", "%s + 1" }, old.name)
  retile(scope[name])
  local new = define(false, "%s - %s", pick { old.name, source(dtype, shape) }, first.name)
  say("assemble(%s, %s, %s)", new.name, text(zeros(shape)), name)
  draft.stores[#draft.stores + 1] = name
  return pick { first, new }
end

local function accumulate()
  local dtype = pick { "fp32", "fp32", "int32", "fp16", "int8", "int16", "bf16" }
  local data, shape
  if (dtype == "fp32" or dtype == "int32") and chance(0.4) then
    local operand, k = dtype == "fp32" and "fp16" or "int8", pick(EXTENTS)
    shape = random_shape(2)
    data = ('matmul(%s, %s, "%s")'):format(source(operand, { shape[1], k }, true),
      source(operand, { k, shape[2] }, true), dtype)
  else
    local entry, value = any_of(NUMBERS)
    data, shape = ('cast(gt(%s, 0), "%s")'):format(entry.name, dtype), value.shape
  end
  local whole, offsets = surround(shape)
  local name = new_tensor(pick { "output", "inout" }, dtype, whole, true)
  say("assemble(%s, %s, %s, {add = true})", data, text(offsets), name)
  say("assemble(%s, %s, %s, {add = true})", data, text(zeros(shape)), name)
  return chance(0.3) and define(false, "view(%s, %s)", name, text(whole)) or nil
end

local function scatter_rows()
  local entry, value = any_value()
  local rows, block = value.valid[1], pick { 1, 4, 16 }
  assert(rows <= 70 and not draft.counter, "too many slots to list, or a changing number")
  local shape = { (rows + block - 1) // block + random(2), block, table.unpack(value.valid, 2) }
  local free, slots = {}, {}
  for slot = 1, shape[1] * block do free[slot] = slot - 1 end
  for row = 1, rows do slots[row] = table.remove(free, chance(0.5) and 1 or random(#free)) end
  local index = declare("i", 'input("NAME", "%s", {%d}, {init = %s})', pick { "int32", "int64" },
    rows, text(slots))
  local cache = new_tensor("inout", value.dtype, shape)
  say("scatter(%s, %s, %s)", cache, index, entry.name)
  draft.stores[#draft.stores + 1] = cache
  return chance(0.5) and define(false, "view(%s, %s)", cache, text(shape)) or nil
end

return { through_workspace, rewrite, rewrite, update_in_place, accumulate, scatter_rows }
