-- The ops that are driven by indices. The indices repeat freely, and are inputs or computed.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local DTYPES, EXTENTS, MAX_ELEMENTS, chance = dice.DTYPES, dice.EXTENTS, dice.MAX_ELEMENTS, dice.chance
local pick, map, copy, text, elements = dice.pick, dice.map, dice.copy, dice.text, dice.elements
local scope, say, declare, define = draft.scope, draft.say, draft.declare, draft.define
local source, any_value = operands.source, operands.any_value
local retile = tuning.retile

local ADDABLE = { "fp32", "fp32", "fp16", "bf16", "int32", "int16", "int8" }

-- An expression for indices of this shape, from `low` (by default 0) to `length` - 1.
local function indices(shape, length, low)
  low = low or 0
  local dtype = pick { "int32", "int32", "int64", length < 30000 and "int16" or "int32" }
  local function given(stored)
    return declare("i", 'input("NAME", "%s", %s, {init = {uniform = {%d, %d}}})', dtype, text(stored), low,
      length - 1)
  end
  local way = random(8)
  if way == 1 then
    local whole, offsets = operands.surround(shape)
    return ("view(%s, %s, %s)"):format(given(whole), text(shape), text(offsets))
  elseif way == 2 then
    return ("reshape(%s, %s)"):format(given(dice.refactored(shape)), text(shape))
  elseif way == 3 then
    local small = map(shape, function(extent) return chance(0.5) and 1 or extent end)
    return ("expand(%s, %s)"):format(given(small), text(shape))
  elseif way <= 5 then
    local any = source(pick { "int32", "fp32" }, shape)
    return ('cast(minimum(maximum(cast(%s, "int32"), %d), %d), "%s")'):format(any, low, length - 1, dtype)
  elseif way == 6 and #shape == 1 then
    return ("index_select(%s, 0, %s)"):format(given { 5 }, indices(shape, 5))
  end
  return given(shape)
end

-- A count of slices that keeps the result small.
local function slice_count(slice_elements)
  return math.max(1, math.min(pick(EXTENTS), MAX_ELEMENTS // slice_elements))
end

-- Gives the index and the options with which index_select chooses among `length` slices.
local function choice(shape, length)
  local block = pick { 1, 3, 4, 16 }
  if length < block or chance(0.7) then return indices(shape, length) end
  local entries = random(6)
  return ("%s, {block_table = %s, block_size = %d}"):format(indices(shape, entries * block),
    indices(pick { { entries }, { 1, entries } }, length // block), block)
end

local function select_slices()
  local entry, value = any_value()
  if #draft.stores > 0 and chance(0.3) then -- A later draw may overwrite this table.
    entry = { name = pick(draft.stores) }
    value = scope[entry.name]
  end
  assert(elements(value.valid) > 0 and not draft.counter or entry.used == nil, "its length may change")
  local axis = chance(0.5) and 1 or random(#value.shape)
  local count = slice_count(elements(value.shape) // value.shape[axis])
  local shape = #value.shape < 6 and chance(0.3) and { random(3), (count + 2) // 3 } or { count }
  local index = entry.used and indices(shape, value.valid[axis]) or choice(shape, value.shape[axis])
  return define(entry.exact, "index_select(%s, %d, %s)", entry.name, axis - 1, index)
end

-- An expression for `rows` rows of `cols`, chosen from a table in any layout.
local function chosen_rows(dtype, rows, cols, exact)
  local strip = 32 // (dtype == "int8" and 1 or dtype == "fp32" and 4 or 2)
  if cols > strip and chance(0.2) then
    local left = pick { strip, random(cols - 1) }
    return ("cat({%s, %s}, 1)"):format(chosen_rows(dtype, rows, left, exact),
      chosen_rows(dtype, rows, cols - left, exact))
  end
  local skipped = chance(0.3) and pick { strip, 2 * strip, 3 } or 0
  local width, pages, page = cols + skipped, random(4), pick { 1, 4, 16, 24 }
  local paged = chance(0.4)
  local init = dice.is_float(dtype) and exact and "function() return math.random(-9, 9) end"
    or "{uniform = {-4, 4}}"
  local name = declare("t", 'input("NAME", "%s", %s, {layout = "%s", init = %s})', dtype,
    text(paged and { pages, page, 1, width } or { pages * page, width }),
    pick { "nd", paged and "pa_nz" or "nz" }, init)
  local flat = paged and ("reshape(%s, {-1, %d})"):format(name, width) or name
  local index = choice({ rows }, pages * page)
  if chance(0.5) then
    return ("view(index_select(%s, 0, %s), {%d, %d}, {0, %d})"):format(flat, index, rows, cols, skipped)
  end
  return ("index_select(view(%s, {%d, %d}, {0, %d}), 0, %s)"):format(flat, pages * page, cols, skipped, index)
end

local function select_rows()
  local rows, cols = table.unpack(dice.random_shape(2))
  return define(false, "%s", chosen_rows(pick { "fp16", "bf16", "fp32", "int8" }, rows, cols))
end

local function product_of_chosen_rows()
  local dtype = pick { "fp16", "fp16", "bf16", "fp32", "int8" }
  local exact = dtype == "int8" or chance(0.5)
  local m, k = table.unpack(dice.random_shape(2))
  local n = math.min(slice_count(m), slice_count(k))
  assert(k <= 1000, "too large")
  local trans_a, trans_b, which = chance(0.3), chance(0.5), random(3)
  local function operand(is_chosen, shape)
    return is_chosen and chosen_rows(dtype, shape[1], shape[2], exact) or source(dtype, shape, exact)
  end
  say("cube_tile %s", tuning.cube_tile_for(dtype))
  return define(false, 'matmul(%s, %s, "%s", {trans_a = %s, trans_b = %s, split_k = %s})',
    operand(which ~= 1, trans_a and { k, m } or { m, k }),
    operand(which ~= 2, trans_b and { n, k } or { k, n }),
    dtype == "int8" and "int32" or "fp32", trans_a, trans_b, exact and pick { '"auto"', 2, 3 } or 1)
end

-- Gives a value whose valid shape stays the same, an axis of it, and a shape for its indices.
local function value_and_index_shape()
  local entry, value = any_value()
  if draft.counter or elements(value.valid) == 0 then
    entry, value = operands.use(operands.new_value(pick(DTYPES), dice.random_shape()))
  end
  local axis = chance(0.5) and #value.shape or random(#value.shape)
  local shape = map(value.shape, function(extent) return chance(0.85) and extent or random(extent) end)
  shape[axis] = 1
  shape[axis] = math.max(1, math.min(pick { pick(EXTENTS), 1500 }, MAX_ELEMENTS // 2 // elements(shape)))
  retile(value)
  return entry, value, axis, shape
end

local function gather_elements()
  local entry, value, axis, shape = value_and_index_shape()
  return define(entry.exact, "gather(%s, %d, %s)", entry.name, axis - 1, indices(shape, value.valid[axis]))
end

local function scatter_elements()
  local entry, value, axis, shape = value_and_index_shape()
  local reduce = value.dtype ~= "bool" and pick { false, '"add"', '"multiply"' } or nil
  return define(false, "scatter_elements(%s, %d, %s, %s, {reduce = %s})", entry.name, axis - 1,
    indices(shape, value.valid[axis]), chance(0.3) and "1" or source(value.dtype, shape), reduce or nil)
end

local function one_hot()
  local shape = dice.random_shape(random(3))
  local classes = slice_count(elements(shape))
  return define(true, 'one_hot(%s, %d, "%s")', indices(shape, classes), classes, pick(DTYPES))
end

-- Gives a tensor to change, which may be one that earlier draws have read or written.
local function destination(dtype, shape, layout)
  for _, name in ipairs(draft.stores) do
    if not layout and scope[name].dtype == dtype and text(scope[name].shape) == text(shape) then
      return name
    end
  end
  local name = declare("d", '%s("NAME", "%s", %s, {layout = "%s"})', pick { "inout", "output" }, dtype,
    text(shape), layout or "nd")
  draft.stores[#draft.stores + 1] = name
  return name
end

local function seen_afterwards(name)
  return chance(0.6) and define(false, "view(%s, %s)", name, text(scope[name].shape)) or nil
end

local function scatter_rows()
  local adds = chance(0.3)
  local entry, value = operands.any_of(adds and ADDABLE or DTYPES)
  local shape = { random(5), pick { 1, 4, 16 }, table.unpack(value.valid, 2) }
  assert(not draft.counter and elements(shape) > 0 and #shape <= 6, "its rows may change")
  local name = destination(value.dtype, shape, #shape > 2 and chance(0.4) and "pa_nz" or nil)
  retile(value)
  for _ = 1, random(2) do
    local skips = not adds or chance(0.5)
    say("scatter(%s, %s, %s, {add = %s, skip_negative = %s})", name,
      indices({ value.shape[1] }, shape[1] * shape[2], skips and -2 or 0), entry.name, adds, skips)
  end
  return seen_afterwards(name)
end

-- Reads rows of a tensor, and writes them back elsewhere. The rows that were read join the pool.
local function shuffle_in_place()
  local shape, count = dice.random_shape(2), pick(EXTENTS)
  assert(count * shape[2] <= MAX_ELEMENTS, "too large")
  local name = destination(pick(DTYPES), shape, pick { false, "nz" } or nil)
  local rows = define(false, "index_select(%s, 0, %s)", name, indices({ count }, shape[1]))
  say("index_put(%s, {%s}, %s)", name, indices({ count }, shape[1]), rows.name)
  return chance(0.5) and rows or seen_afterwards(name)
end

local function index_add()
  local dtype, shape = pick(ADDABLE), dice.random_shape()
  local axis, slices = random(#shape), copy(shape)
  slices[axis] = slice_count(2 * elements(shape) // shape[axis])
  local name = destination(dtype, shape)
  local data = define(false, "%s", source(dtype, slices))
  retile(scope[data.name])
  say("index_add(%s, %d, %s, %s, {alpha = %s})", name, axis - 1, indices({ slices[axis] }, shape[axis]),
    data.name, pick { "nil", "nil", "-2", "3" })
  return seen_afterwards(name)
end

local function index_put()
  local adds = chance(0.4)
  local dtype, shape = pick(adds and ADDABLE or DTYPES), dice.random_shape()
  local axes = random(math.min(#shape, 3))
  local values = { 1, table.unpack(shape, axes + 1) }
  values[1] = slice_count(2 * elements(values))
  local lists = {}
  for axis = 1, axes do lists[axis] = indices({ values[1] }, shape[axis]) end
  local name = destination(dtype, shape)
  say("index_put(%s, %s, %s, {add = %s})", name, text(lists),
    chance(0.2) and "1" or source(dtype, values), adds)
  return seen_afterwards(name)
end

return {
  select_slices, select_slices, select_rows, product_of_chosen_rows, gather_elements, scatter_elements,
  one_hot, scatter_rows, shuffle_in_place, index_add, index_put,
}
