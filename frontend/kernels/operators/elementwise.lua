-- One function applied to every element of x, or of x and y.
local ops = require "ops"
local tiling = require "tiling"

---@param x Tensor
---@return Tensor
local function identity(x)
  return x
end

-- `apply` gets x, then y if the op is `binary`, then the parameter if it takes a `scalar`. An `exact` op
-- rounds once at most, so widening its operands to fp32 would change nothing but the time it takes. One
-- that `compares` gives bools, and one that `masks` takes them in y.
local FUNCTIONS = {
  { name = "add", binary = true, exact = true, apply = function(x, y) return x + y end },
  { name = "sub", binary = true, exact = true, apply = function(x, y) return x - y end },
  { name = "mul", binary = true, exact = true, apply = function(x, y) return x * y end },
  { name = "div", binary = true, apply = function(x, y) return x / y end },
  { name = "maximum", binary = true, exact = true, apply = maximum },
  { name = "minimum", binary = true, exact = true, apply = minimum },
  { name = "axpy", binary = true, scalar = true, apply = function(x, y, scalar) return x + y * scalar end },
  { name = "less", binary = true, compares = true, apply = lt },
  { name = "equal", binary = true, compares = true, apply = eq },
  {
    name = "masked_fill", binary = true, scalar = true, masks = true,
    apply = function(x, y, scalar) return where(y, scalar, x) end,
  },
  { name = "add_scalar", scalar = true, apply = function(x, scalar) return x + scalar end },
  { name = "mul_scalar", scalar = true, apply = function(x, scalar) return x * scalar end },
  { name = "abs", exact = true, apply = abs },
  { name = "relu", exact = true, apply = function(x) return maximum(x, 0) end },
  { name = "square", exact = true, apply = function(x) return x * x end },
  { name = "sqrt", positive = true, apply = sqrt },
  { name = "rsqrt", positive = true, apply = rsqrt },
  { name = "reciprocal", positive = true, apply = reciprocal },
  { name = "exp", apply = exp },
  { name = "ln", positive = true, apply = ln },
  { name = "sin", apply = sin },
  { name = "cos", apply = cos },
  { name = "tanh", apply = ops.tanh },
  { name = "sigmoid", apply = ops.sigmoid },
  { name = "silu", apply = ops.silu },
  { name = "gelu_tanh", apply = ops.gelu_tanh },
  { name = "gelu_erf", apply = ops.gelu_erf },
  { name = "cast", apply = identity },
  { name = "copy", apply = identity },
  { name = "fill" },
}

local NAMES, BY_NAME = {}, {}
for i, entry in ipairs(FUNCTIONS) do
  NAMES[i], BY_NAME[entry.name] = entry.name, entry
end

--- The type in which `op` is computed.
---@param op table an entry of FUNCTIONS
---@param p table
---@return string
local function working_dtype(op, p)
  local is_uniform = p.dtype == p.out_dtype and (not op.binary or p.dtype == p.y_dtype)
  local is_exact = op.exact or op.scalar and p.dtype == "int32" and p.scalar % 1 == 0 and abs(p.scalar) < 2^31
  local only_chooses = op.apply == identity or op.compares and p.dtype == p.y_dtype
  return (only_chooses or is_exact and is_uniform and not p.dtype:find "int8") and p.dtype or "fp32"
end

--- The least and the greatest of an operand's generated values.
---@param op table an entry of FUNCTIONS
---@param dtype string
---@return number[]
local function input_range(op, dtype)
  if dtype == "bool" or dtype:find "^uint" then
    return { 0, 1 }
  end
  return { op.positive and 1 or -4, 4 }
end

--- Settles the shapes and dtypes that were left to follow others.
---@param p table
---@param op table an entry of FUNCTIONS
local function settle(p, op)
  p.shape = #p.shape > 0 and p.shape or { p.rows, p.cols }
  p.broadcasts = #p.x_shape > 0 or #p.y_shape > 0
  for _, name in ipairs { "x_shape", "y_shape" } do
    p[name] = #p[name] > 0 and p[name] or p.shape
    for back = 0, #p[name] - 1 do
      local extent = p[name][#p[name] - back]
      ops.ensure(back < #p.shape and (extent == 1 or extent == p.shape[#p.shape - back]),
        "%s is %s, which does not broadcast to the result's %s", name, table.concat(p[name], "x"),
        table.concat(p.shape, "x"))
    end
  end
  p.y_dtype = p.y_dtype == "auto" and (op.masks and "bool" or p.dtype) or p.y_dtype
  p.out_dtype = p.out_dtype == "auto" and (op.compares and "bool" or p.dtype) or p.out_dtype
end

---@param p table
---@param op table an entry of FUNCTIONS
---@return Tensor
local function compute(p, op)
  local elements = 1
  for _, extent in ipairs(p.shape) do
    elements = elements * extent
  end
  -- One long axis keeps every transfer wide and aligned, so the axes are kept only for broadcasting,
  -- and for a user who asks for a tile of rows and columns.
  local is_flat = not p.broadcasts and #vec_tile "auto" <= 1
  if not op.apply then
    return full(is_flat and { elements } or p.shape, p.scalar, p.out_dtype)
  end
  local function operand(name, dtype)
    local x = input(name, dtype, p[name .. "_shape"], { init = { uniform = input_range(op, dtype) } })
    x = is_flat and reshape(x, { elements }) or x
    return op.masks and x or cast(x, working_dtype(op, p))
  end
  local operands = { operand("x", p.dtype) }
  operands[#operands + 1] = op.binary and operand("y", p.y_dtype) or nil
  operands[#operands + 1] = op.scalar and p.scalar or nil
  local result = cast(op.apply(table.unpack(operands)), p.out_dtype)
  return p.broadcasts and expand(result, p.shape) or result
end

return kernel {
  sched = "static",
  params = tiling.params {
    op = "add", scalar = 2.0, rows = 1024, cols = 1024, dtype = "fp16",
    y_dtype = "auto",   -- dtype
    out_dtype = "auto", -- dtype
    shape = {},         -- of the result, in place of rows and cols
    x_shape = {},       -- by default the result's; another broadcasts to it, as in NumPy
    y_shape = {},       -- likewise
  },
  build = function(p)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "op", NAMES)
    tiling.check(p) -- The vendor's tiling is not published, so `library` is the compiler's too.
    local op = BY_NAME[p.op]
    settle(p, op)

    label(p.op)
    local result, origin = compute(p, op), {}
    for axis = 1, #p.shape do
      origin[axis] = 0
    end
    assemble(reshape(result, p.shape), origin, output("out", p.out_dtype, p.shape))
  end,
}
