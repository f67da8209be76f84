-- Prints a random kernel, chosen by the run's seed, and on its first line the settings to run it
-- with. Each statement is run as it is written, so the next one can see its shape; one that the
-- builder refuses is dropped. Whatever is summed in an order that tiles decide holds small
-- integers, so that results can be compared bit for bit.
local random = math.random

local FLOATS = { "fp16", "fp32", "fp32", "bf16" }
local NUMBERS = { "fp16", "fp32", "fp32", "bf16", "int32" }
local DTYPES = { "fp16", "fp16", "fp32", "fp32", "bf16", "int32", "int8", "int64" }
local EXTENTS = { 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 16, 17, 31, 32, 33, 48, 64, 67, 96, 128, 131, 257 }
local MAX_ELEMENTS = random(10) == 1 and 150000 or 12000
if MAX_ELEMENTS > 12000 then table.move({ 200, 256, 384, 509, 1024, 4100 }, 1, 6, #EXTENTS + 1, EXTENTS) end

local scope = setmetatable({}, { __index = _G }) -- the generated kernel's variables
local head, body = {}, {} -- declarations, and statements
local pool = {}           -- { name, exact, used }: `exact` marks integers within int8's range
local stores = {}         -- names of tensors that hold data everywhere and may be rewritten
local indent, name_count = "    ", 0
local counter             -- inside a loop: { name, trips }, with the variable counting from 0

-- Choosing ----------------------------------------------------------------------------------------

local function chance(p) return random() < p end
local function pick(list) return list[random(#list)] end
local function is_float(dtype) return dtype:find("p") or dtype == "bf16" end

local function map(list, f)
  local mapped = {}
  for i, item in ipairs(list) do mapped[i] = f(item, i) end
  return mapped
end

local function copy(list) return { table.unpack(list) } end
local function text(list) return "{" .. table.concat(list, ", ") .. "}" end
local function zeros(list) return map(list, function() return 0 end) end

local function elements(shape)
  local product = 1
  for _, extent in ipairs(shape) do product = product * extent end
  return product
end

local function random_shape(rank)
  local shape = {}
  for axis = 1, rank or pick { 1, 2, 2, 2, 2, 3, 3, 4, 5, 6 } do shape[axis] = pick(EXTENTS) end
  while elements(shape) > MAX_ELEMENTS / 2 do
    local axis = random(#shape)
    shape[axis] = (shape[axis] + 1) // 2
  end
  return shape
end

-- Another shape with as many elements.
local function refactored(shape)
  local left, other = elements(shape), {}
  for axis = 1, random(4) do other[axis] = 1 end
  for factor = 2, left do
    while left % factor == 0 do
      local axis = random(#other)
      other[axis], left = other[axis] * factor, left // factor
    end
    if left == 1 then break end
  end
  return other
end

-- Writing -----------------------------------------------------------------------------------------

local function fresh(prefix)
  name_count = name_count + 1
  return prefix .. name_count
end

local function say(format, ...)
  local line = format:format(...)
  assert(load(line:gsub("^local ", ""), "=statement", "t", scope))()
  body[#body + 1] = indent .. line
end

local function declare(prefix, format, ...)
  local name = fresh(prefix)
  local call = format:format(...):gsub("NAME", name)
  scope[name] = load("return " .. call, "=declaration", "t", scope)()
  head[#head + 1] = ("    local %s = %s"):format(name, call)
  return name
end

local function define(exact, format, ...)
  local name = fresh("v")
  say("local %s = %s", name, format:format(...))
  assert(elements(scope[name].shape) <= 2 * MAX_ELEMENTS, "too large")
  return { name = name, exact = exact or scope[name].dtype == "int8" }
end

local function storage(shape, dtype)
  local layout = #shape >= 2 and dtype ~= "int64" and chance(0.2) and pick { "nz", "nz", "pa_nz" }
  local cache = chance(0.1) and pick { "bypass", "prefetch" }
  return (layout and ('layout = "%s", '):format(layout) or "")
    .. (cache and ('cache = "%s", '):format(cache) or "")
end

local function new_tensor(role, dtype, shape, exact)
  local init = ""
  if role ~= "output" then
    init = exact and is_float(dtype) and "init = function() return math.random(-9, 9) end"
      or is_float(dtype) and "init = {uniform = {-4, 4}}" or "init = {uniform = {-127, 127}}"
  end
  return declare(role:sub(1, 1), '%s("NAME", "%s", %s, {%s%s})', role, dtype, text(shape),
    storage(shape, dtype), init)
end

-- Operands ----------------------------------------------------------------------------------------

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
    if counter then
      whole[1] = whole[1] + counter.trips
      offsets[1] = offsets[1] .. " + " .. counter.name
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
  function(dtype, shape) return ('full(%s, %d, "%s")'):format(text(shape), random(-3, 3), dtype) end,
  function(dtype, shape, exact)
    if shape[#shape] > 128 then return source(dtype, shape, exact) end
    return ('expand(arange(%d, "%s"), %s)'):format(shape[#shape], dtype, text(shape))
  end,
  function(dtype, shape)
    return declare("c", 'constant("%s", %s, function() return math.random(-9, 9) end)', dtype, text(shape))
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
  if #pool == 0 or chance(0.08) then return use(new_value(pick(DTYPES), random_shape(), chance(0.3))) end
  return use(pool[chance(0.6) and #pool or random(#pool)])
end

local function as_dtype(entry, dtype)
  if scope[entry.name].dtype == dtype then return entry end
  return define(entry.exact, 'cast(%s, "%s")', entry.name, dtype)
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
  if chance(0.2) then return tostring(is_float(dtype) and pick { 0.5, -1.25, 3, 0.1, 0 } or random(-5, 5)) end
  for _ = 1, #pool > 0 and 4 or 0 do
    local entry = pick(pool)
    if broadcasts(scope[entry.name].shape, value.shape) then return as_dtype(use(entry), dtype).name end
  end
  local shape = map(value.shape, function(extent)
    return chance(0.25) and 1 or extent == 1 and chance(0.3) and random(9) or extent
  end)
  return source(dtype, { table.unpack(shape, chance(0.3) and random(#shape) or 1) })
end

-- Tuning ------------------------------------------------------------------------------------------

local function tile_for(value)
  local tile = map(value.shape, function(extent)
    return pick { extent, extent, extent + 5, (extent + 1) // 2, (extent + 2) // 3, math.min(extent, 16) }
  end)
  while elements(value.shape) / elements(tile) > 48 do
    local axis = random(#tile)
    tile[axis] = tile[axis] * 2
  end
  if #tile < 6 and chance(0.1) then table.insert(tile, 1, 3) end
  return text(tile)
end

local function retile(value)
  if chance(0.35) then say("vec_tile %s", chance(0.15) and '"auto"' or tile_for(value)) end
end

local function cube_tile_for(dtype)
  if chance(0.25) then return '"auto"' end
  local unit = dtype == "int8" and 32 or 16
  local l0 = { chance(0.15) and pick { 4, 7, 24 } or unit * random(3), unit * random(4), unit * random(4) }
  return text(map(l0, function(extent)
    return chance(0.3) and text { extent, extent * random(2, 3) } or extent
  end))
end

local OPTIONS = {
  { "cube_l1_reuse", 0, 1, 2, 4, 32 }, { "cube_nbuffer", 0, 1, 2, 5 }, { "vec_nbuffer", 0, 1, 2, 16 },
  { "mg_copyin_upper_bound", 0, 4096, 1 << 20 }, { "sg_parallel_num", 1, 2, 20 },
  { "sg_pg_lower_bound", 0, 512, 100000 }, { "copyout_resolve_coalescing", 0, 1, 10 },
  { "stitch_function_max_num", 1, 2, 128 },
}

local function retune()
  if chance(0.1) then say('label "%s"', pick { "one", "two", "three" }) end
  if chance(0.04) then say("submit()") end
  if chance(0.25) then
    local choices = pick(OPTIONS)
    say('option("%s", %d)', choices[1], choices[random(2, #choices)])
  end
end

local function settings()
  local cubes = pick { 1, 2, 3, 24 }
  local list = {
    "sched=" .. pick { "static", "static", "fifo", "l2-affinity", "fair", "l2-affinity+fair" },
    "cores.cube=" .. cubes, "cores.vector=" .. pick { 2 * cubes, 2 * cubes, 1, 5 },
  }
  if chance(0.35) then list[#list + 1] = "buffers.ub_kib=" .. pick { 8, 16, 32 } end
  if chance(0.2) then
    list[#list + 1] = "buffers.l1_kib=32 buffers.l0a_kib=8 buffers.l0b_kib=8 buffers.l0c_kib=16"
  end
  if chance(0.2) then list[#list + 1] = "sync.flag_ids=" .. random(2, 3) end
  return table.concat(list, " ")
end

-- Steps: each writes a few statements, and may return a value for the pool ------------------------

local function unary()
  local op = pick { "abs", "-", "exp", "ln", "sqrt", "rsqrt" }
  local entry, value = any_of((op == "abs" or op == "-") and NUMBERS or FLOATS)
  retile(value)
  local keeps_finite = (op == "ln" or op:find("sqrt")) and chance(0.9)
  return define(false, keeps_finite and "%s(abs(%s) + 0.5)" or "%s(%s)", op, entry.name)
end

local function binary()
  local format = pick {
    "%s + %s", "%s + %s", "%s - %s", "%s * %s", "%s * %s", "%s / %s", "maximum(%s, %s)", "minimum(%s, %s)",
    pick { "lt", "le", "gt", "ge", "eq", "ne" } .. "(%s, %s)",
  }
  local entry, value = any_of(format:find("/") and FLOATS or NUMBERS)
  local operands, first = { entry.name, "(" .. partner(value, value.dtype) .. ")" }, random(2)
  retile(value)
  return define(false, format, operands[first], operands[3 - first])
end

local function choose()
  local entry, value = any_value()
  local dtype = pick(DTYPES)
  local condition = is_float(value.dtype) and chance(0.8) and ("gt(%s, 0)"):format(entry.name) or entry.name
  return define(false, "where(%s, %s, %s)", condition, partner(value, dtype), partner(value, dtype))
end

local function convert()
  local entry, value = any_value()
  local dtype = pick(DTYPES)
  local mode = value.dtype == "fp32" and dtype == "fp16" and chance(0.3) and "odd"
    or pick { "rint", "round", "floor", "ceil", "trunc" }
  retile(value)
  -- int64 beyond 2^53 is outside the language, so the way there leads through int32.
  local from = dtype == "int64" and as_dtype(entry, "int32") or entry
  return define(false, 'cast(%s, "%s", {mode = "%s", saturate = %s})', from.name, dtype, mode, chance(0.5))
end

local function reduce()
  local op = pick { "sum", "sum", "amax", "amin" }
  local entry, value = any_of(NUMBERS)
  retile(value)
  entry = op == "sum" and value.dtype ~= "int32" and made_exact(entry) or entry
  local axis = chance(0.6) and -1 or random(#value.shape) - 1
  return define(false, chance(0.4) and "%s(%s, %d) - " .. entry.name or "%s(%s, %d)", op, entry.name, axis)
end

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
    return define(entry.exact, "reshape(%s, %s, %s)", entry.name, text(shape),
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

local function epilogue(dtype, m, n, exact)
  local options = {}
  if chance(0.3) then
    local bias = source(dtype == "int8" and "int32" or pick(FLOATS), pick { { n }, { 1, n } }, exact)
    options[#options + 1] = "bias = " .. bias
  end
  if chance(0.3) then
    local scale = chance(0.3) and "0.0371" or source("fp32", pick { { n }, { 1, n }, { 1, 1 }, { m, 1 } })
    options[#options + 1] = "scale = " .. scale
  end
  if chance(0.2) then options[#options + 1] = "relu = true" end
  if chance(0.3) then options[#options + 1] = "swizzle = " .. random(4) end
  options[#options + 1] = "split_k = " .. (exact and pick { '"auto"', '"auto"', 2, 3, 5 } or 1)
  return table.concat(options, ", ")
end

local function product()
  local dtype = pick { "fp16", "fp16", "bf16", "fp32", "int8" }
  local exact = dtype == "int8" or chance(0.5)
  local entry, value = any_value()
  local is_thin = elements(value.shape) > 1000 * math.min(table.unpack(value.shape))
  if #value.shape < 2 or #value.shape > 3 or is_thin or chance(0.4) then
    entry, value = use(new_value(dtype, random_shape(pick { 2, 2, 3 }), exact))
  end
  entry = as_dtype(exact and made_exact(entry) or entry, dtype)

  -- `entry` is A or B; the other operand is made to suit it.
  local is_a, trans_a, trans_b = chance(0.6), chance(0.25), chance(0.4)
  local k_is_last = is_a and not trans_a or not is_a and trans_b
  local k, own = value:dim(k_is_last and -1 or -2), value:dim(k_is_last and -2 or -1)
  local far = pick(EXTENTS)
  local shape = (is_a and trans_b or not is_a and not trans_a) and { far, k } or { k, far }
  if #value.shape == 3 and chance(0.7) or chance(0.1) then
    table.insert(shape, 1, #value.shape == 3 and pick { value:dim(0), value:dim(0), 1 } or 2)
  end
  assert(elements(shape) <= 3 * MAX_ELEMENTS and k <= 1000, "too large")
  local other = source(dtype, shape, exact)
  local widest = dtype == "int8" and "int32" or "fp32"
  local out = pick { widest, widest, "fp16", "bf16", "fp32", "int8" }
  say("cube_tile %s", cube_tile_for(dtype))
  return define(false, 'matmul(%s, %s, "%s", {trans_a = %s, trans_b = %s, %s})',
    is_a and entry.name or other, is_a and other or entry.name, out, trans_a, trans_b,
    epilogue(dtype, is_a and own or far, is_a and far or own, exact))
end

-- Writes a value, in two pieces, into workspace that later steps may read and rewrite.
local function through_workspace()
  local entry, value = any_value()
  local shape = value.valid
  local axis, offsets, first = random(#shape), zeros(shape), copy(shape)
  first[axis] = random(shape[axis])
  offsets[axis] = first[axis]
  local name = declare("w", 'tensor("%s", %s, {%s})', value.dtype, text(shape), storage(shape, value.dtype))
  if counter then -- a later iteration may have less that is valid, and finds the rest still there
    say("assemble(view(%s, %s), %s, %s)", entry.name, text(shape), text(zeros(shape)), name)
    return define(entry.exact, "view(%s, %s)", name, text(shape))
  end
  say("assemble(view(%s, %s), %s, %s)", entry.name, text(first), text(zeros(shape)), name)
  say("assemble(view(%s, %s, %s), %s, %s)", entry.name, text(shape), text(offsets), text(offsets), name)
  stores[#stores + 1] = name
  return define(entry.exact, "view(%s, %s)", name, text(shape))
end

-- Reads one box of a tensor and writes another, which may overlap it. The view joins the pool, and
-- must keep what it saw.
local function rewrite()
  if #stores == 0 or chance(0.3) then
    local role = pick { "inout", "inout", "output" }
    stores[#stores + 1] = new_tensor(role, pick(DTYPES), random_shape(chance(0.5) and 2))
  end
  local name = pick(stores)
  local whole, dtype = scope[name].shape, scope[name].dtype
  local shape = map(whole, function(extent) return pick { extent, random(extent) } end)
  local function somewhere()
    return text(map(whole, function(extent, axis)
      local room = extent - shape[axis]
      return counter and chance(0.5) and ("%s * 3 %% %d"):format(counter.name, room + 1) or random(0, room)
    end))
  end
  local from = somewhere()
  local seen = define(false, "view(%s, %s, %s)", name, text(shape), from)
  local computes = dtype ~= "int8" and dtype ~= "int64" and chance(0.6)
  local data = computes and seen.name .. " + 1" or pick { seen.name, source(dtype, shape) }
  if #pool > 0 and chance(0.4) then -- any value, cut to size
    local entry = pick(pool)
    local value = scope[entry.name]
    if #value.shape == #shape and dtype ~= "int64" then
      data = ("view(%s, %s)"):format(as_dtype(use(entry), dtype).name, text(shape))
    end
  end
  retile(scope[seen.name])
  say("assemble(%s, %s, %s)", data, chance(0.4) and from or somewhere(), name)
  return chance(0.5) and seen or define(false, "view(%s, %s)", name, text(whole))
end

local function accumulate()
  local dtype = pick { "fp32", "fp32", "int32", "fp16", "int8", "bf16" }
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
  assert(rows <= 70 and not counter, "too many slots to list, or a changing number")
  local shape = { (rows + block - 1) // block + random(2), block, table.unpack(value.valid, 2) }
  local free, slots = {}, {}
  for slot = 1, shape[1] * block do free[slot] = slot - 1 end
  for row = 1, rows do slots[row] = table.remove(free, chance(0.5) and 1 or random(#free)) end
  local index = declare("i", 'input("NAME", "%s", {%d}, {init = %s})', pick { "int32", "int64" },
    rows, text(slots))
  local cache = new_tensor("inout", value.dtype, shape)
  say("scatter(%s, %s, %s)", cache, index, entry.name)
  stores[#stores + 1] = cache
  return chance(0.5) and define(false, "view(%s, %s)", cache, text(shape)) or nil
end

-- Blocks ------------------------------------------------------------------------------------------

local function write_out(entry)
  local value = scope[entry.name]
  local whole, offsets = value.shape, zeros(value.shape)
  if chance(0.4) then whole, offsets = surround(value.shape) end
  if counter then
    whole[1] = whole[1] + (counter.trips - 1) * value:dim(0)
    offsets[1] = ("%d + %s * %d"):format(offsets[1], counter.name, value:dim(0))
  end
  retile(value)
  say("assemble(%s, %s, %s)", entry.name, text(offsets), new_tensor("output", value.dtype, whole))
end

local steps

local function block(step_count)
  local first = #pool + 1
  for _ = 1, step_count do
    local lines, saved_counter, saved_indent, saved_pool = #body, counter, indent, copy(pool)
    local ok, result = pcall(function()
      retune()
      return pick(steps)()
    end)
    if ok then
      pool[#pool + 1] = result
    else
      body, counter, indent, pool = { table.unpack(body, 1, lines) }, saved_counter, saved_indent, saved_pool
    end
    if name_count > 110 then break end -- Lua allows 200 locals
  end
  for i = first, #pool do
    if not pool[i].used or chance(0.15) then write_out(pool[i]) end
  end
  pool = { table.unpack(pool, 1, first - 1) }
end

local function loop_options()
  local options = {}
  if chance(0.3) then options[#options + 1] = "unroll = " .. pick { "{2, 1}", "{4, 2, 1}", "{3}" } end
  if chance(0.4) then options[#options + 1] = "group = " .. pick { "true", "true", 2 } end
  if chance(0.4) then options[#options + 1] = "depth = " .. random(3) - 1 end
  return text(options)
end

local function open_loop(name, trips)
  body[#body + 1] = ("%sfor %s in loop(0, %d, 1, %s) do"):format(indent, name, trips, loop_options())
  indent, scope[name] = indent .. "  ", 0
end

local function close_loop()
  indent = indent:sub(3)
  body[#body + 1] = indent .. "end"
end

-- One loop or two nested, over row blocks of which the last may be short, carrying a maximum.
local function repeat_block()
  assert(not counter, "already in a loop")
  local dtype, shape = pick(NUMBERS), random_shape(random(2, 3))
  assert(elements(shape) <= 20000, "too large")
  local outer, inner = pick { 1, 2, 3, 4, 7 }, chance(0.4) and pick { 1, 2, 3, 5 }
  local carried = define(false, 'full(%s, -1, "%s")', text { 1, table.unpack(shape, 2) }, dtype)
  local rows = (outer * (inner or 1) - 1) * shape[1] + random(shape[1])
  local whole = new_tensor("input", dtype, { rows, table.unpack(shape, 2) })
  local name = fresh("n")
  open_loop(name, outer)
  if inner then
    open_loop(name .. "b", inner)
    say("local %s = %s * %d + %sb", name, name, inner, name)
  end
  counter = { name = name, trips = outer * (inner or 1) }
  local offsets = zeros(shape)
  offsets[1] = ("%s * %d"):format(name, shape[1])
  local part = define(false, "view(%s, %s, %s)", whole, text(shape), text(offsets))
  local carries = chance(0.6)
  if carries then
    say("%s = maximum(%s, amax(%s, 0))", carried.name, carried.name, part.name)
    part = chance(0.5) and define(false, "%s - %s", part.name, carried.name) or part
  end
  pool[#pool + 1] = part
  block(random(4))
  pool[#pool], counter = nil, nil
  if inner then close_loop() end
  close_loop()
  return carries and carried or nil
end

steps = {
  unary, unary, binary, binary, binary, binary, choose, convert, convert, reduce, reduce, reduce, window,
  window, rearrange, rearrange, rearrange, join, product, product, product, product, through_workspace,
  rewrite, rewrite, accumulate, scatter_rows, repeat_block, repeat_block,
}

return kernel {
  params = { most_steps = 16 },
  build = function(p)
    print("-- " .. settings())
    if chance(0.6) then -- a few kinds of step, repeated, meet in ways that an even mix rarely gives
      steps = map({ 1, 2, 3, 4 }, function() return pick(steps) end)
    end
    block(math.min(random(16), p.most_steps))
    print("return kernel { build = function()")
    for _, line in ipairs(head) do print(line) end
    for _, line in ipairs(body) do print(line) end
    print("end }")
  end,
}
