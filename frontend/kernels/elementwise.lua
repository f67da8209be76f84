-- One function applied to every element of x, or of x and y.
local ops = require "ops"
local tiling = require "tiling"

---@param x Tensor
---@return Tensor
local function identity(x)
  return x
end

-- `apply` gets x, then y if the op is `binary`, else the parameter `scalar`. An `exact` op rounds
-- once at most, so widening its operands to fp32 would change nothing but the time it takes.
local FUNCTIONS = {
  { name = "add", binary = true, exact = true, apply = function(x, y) return x + y end },
  { name = "mul", binary = true, exact = true, apply = function(x, y) return x * y end },
  { name = "maximum", binary = true, exact = true, apply = maximum },
  { name = "add_scalar", apply = function(x, scalar) return x + scalar end },
  { name = "mul_scalar", apply = function(x, scalar) return x * scalar end },
  { name = "exp", apply = function(x) return exp(x) end },
  { name = "sigmoid", apply = ops.sigmoid },
  { name = "gelu_tanh", apply = ops.gelu_tanh },
  { name = "gelu_erf", apply = ops.gelu_erf },
  { name = "cast", apply = identity },
  { name = "copy", apply = identity },
}

local NAMES, BY_NAME = {}, {}
for i, entry in ipairs(FUNCTIONS) do
  NAMES[i], BY_NAME[entry.name] = entry.name, entry
end

--- The type in which `op` is computed.
---@param op table an entry of FUNCTIONS
---@param dtype string
---@param out_dtype string
---@return string
local function working_dtype(op, dtype, out_dtype)
  local stays_exact = op.exact and dtype == out_dtype and dtype ~= "int8"
  return (op.apply == identity or stays_exact) and dtype or "fp32"
end

return kernel {
  sched = "static",
  params = tiling.params {
    op = "add", scalar = 2.0, rows = 1024, cols = 1024, dtype = "fp16",
    out_dtype = "auto", -- dtype
  },
  build = function(p)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "op", NAMES)
    local op, shape = BY_NAME[p.op], { p.rows, p.cols }
    local out_dtype = p.out_dtype == "auto" and p.dtype or p.out_dtype

    tiling.check(p) -- The vendor's tiling is not published, so `library` is the compiler's too.

    -- One long axis keeps every transfer wide and aligned, so rows are kept only for a user who
    -- asks for a tile of rows and columns.
    label(p.op)
    local tiled_shape = #vec_tile "auto" > 1 and shape or { p.rows * p.cols }
    local function operand(name)
      local x = input(name, p.dtype, shape, { init = { uniform = { -4, 4 } } })
      return cast(reshape(x, tiled_shape), working_dtype(op, p.dtype, out_dtype))
    end
    local result = op.apply(operand "x", op.binary and operand "y" or p.scalar)
    assemble(reshape(cast(result, out_dtype), shape), { 0, 0 }, output("out", out_dtype, shape))
  end,
}
