-- The sum, the mean, the Euclidean norm or an extreme along the middle axis, or where that extreme is.
local ops = require "ops"
local tiling = require "tiling"

-- Floats are summed in fp32, and rounded once.
local function wide_sum(x, axis)
  return sum(x.dtype == "int32" and x or cast(x, "fp32"), axis)
end

local function mean(x, axis)
  return wide_sum(x, axis) / x:dim(axis)
end

local PIECE = 4096 -- elements

local function sum_of_squares(x, axis)
  local wide = cast(x, "fp32")
  return sum(wide * wide, axis)
end

-- The squares of a line too long for UB would pass through GM, so it is summed in pieces first.
local function norm(x, axis)
  local lines, length = x:dim(0), x:dim(axis)
  if #x.shape > 2 or length <= 2 * PIECE then
    return sqrt(sum_of_squares(x, axis))
  end
  local whole = length // PIECE * PIECE
  local pieces = sum_of_squares(reshape(view(x, { lines, whole }), { lines, -1, PIECE }), 2)
  local total = sum(reshape(pieces, { lines, -1 }), axis)
  if whole < length then
    total = total + sum_of_squares(view(x, { lines, length - whole }, { 0, whole }), axis)
  end
  return sqrt(total)
end

local REDUCTIONS = {
  { name = "sum", value = wide_sum },
  { name = "mean", value = mean, needs_floats = true },
  { name = "norm", value = norm, needs_floats = true },
  { name = "max", value = amax },
  { name = "min", value = amin },
  { name = "argmax", index = argmax },
  { name = "argmin", index = argmin },
  { name = "max_with_index", value = amax, index = argmax },
  { name = "min_with_index", value = amin, index = argmin },
}

local NAMES, BY_NAME = {}, {}
for i, entry in ipairs(REDUCTIONS) do
  NAMES[i], BY_NAME[entry.name] = entry.name, entry
end

return kernel {
  sched = "static",
  params = tiling.params { op = "sum", outer = 1024, length = 1024, inner = 1, dtype = "fp16" },
  cases = {
    tiny = { outer = 2, length = 40 },
    ragged = { op = "max_with_index", outer = 3, length = 131, inner = 37, dtype = "bf16" },
    ragged_long = { op = "mean", outer = 2, length = 70001, dtype = "fp32" },
  },
  build = function(p)
    ops.ensure_counts(p, "outer", "length", "inner")
    ops.ensure_choice(p, "op", NAMES)
    local op, shape = BY_NAME[p.op], { p.outer, p.inner }
    ops.ensure_choice(p, "dtype", op.needs_floats and ops.FLOATS or { "fp16", "bf16", "fp32", "int32" })
    tiling.check(p)
    local x = input("x", p.dtype, { p.outer, p.length, p.inner })

    label(p.op)
    local lines = p.inner == 1 and reshape(x, { p.outer, p.length }) or x
    if op.value then
      assemble(reshape(cast(op.value(lines, 1), p.dtype), shape), { 0, 0 }, output("out", p.dtype, shape))
    end
    if op.index then
      assemble(reshape(op.index(lines, 1), shape), { 0, 0 }, output("indices", "int32", shape))
    end
  end,
}
