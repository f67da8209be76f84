-- Random choices, shapes, and the list helpers that every draw uses.
local random = math.random

local FLOATS = { "fp16", "fp32", "fp32", "bf16" }
local NUMBERS = { "fp16", "fp32", "fp32", "bf16", "int32", "fp16", "fp32", "int16" }
local DTYPES = {
  "fp16", "fp16", "fp16", "fp16", "fp32", "fp32", "fp32", "fp32", "bf16", "bf16",
  "int32", "int32", "int8", "int8", "int64", "int16", "uint8", "uint16", "uint32", "uint64", "bool",
}
local EXTENTS = { 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 16, 17, 31, 32, 33, 48, 64, 67, 96, 128, 131, 257 }
local MAX_ELEMENTS = random(10) == 1 and 150000 or 12000
if MAX_ELEMENTS > 12000 then table.move({ 200, 256, 384, 509, 1024, 4100 }, 1, 6, #EXTENTS + 1, EXTENTS) end

local function chance(p) return random() < p end
local function pick(list) return list[random(#list)] end
local function is_float(dtype) return dtype:find("p") or dtype == "bf16" end

-- Gives the ends of -bound..bound, cut to what the dtype holds. `bound` is at most 127.
local function span(dtype, bound)
  if dtype == "bool" then return 0, 1 end
  return dtype:find("uint") and 0 or -bound, bound
end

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

return {
  FLOATS = FLOATS, NUMBERS = NUMBERS, DTYPES = DTYPES, EXTENTS = EXTENTS,
  MAX_ELEMENTS = MAX_ELEMENTS, chance = chance, pick = pick, is_float = is_float, map = map,
  copy = copy, text = text, zeros = zeros, elements = elements, random_shape = random_shape,
  refactored = refactored, span = span,
}
