-- c = a·b, optionally batched, with a bias and with int8 results scaled back to floats.
local ops = require "ops"
local library_matmul = require "library_matmul"
local repack = require "repack"
local tiling = require "tiling"

local LAYOUTS = { "row", "col", "nz" }

--- The shape of a matrix, behind the batch axis if there is one.
---@param p table
---@param rows integer
---@param cols integer
---@return integer[]
local function batched(p, rows, cols)
  return p.batch > 1 and { p.batch, rows, cols } or { rows, cols }
end

--- Declares an operand that is logically [rows, cols].
---@param p table
---@param name "a"|"b"
---@param rows integer
---@param cols integer
---@param sigma number
---@return Tensor
local function operand(p, name, rows, cols, sigma)
  local layout = p[name .. "_layout"]
  local shape = layout == "col" and batched(p, cols, rows) or batched(p, rows, cols)
  return input(name, p.dtype, shape, {
    layout = layout == "nz" and "nz" or "nd", init = ops.spread(sigma, p.dtype),
  })
end

--- Declares the bias, which starts the accumulator: it is added before any scaling.
---@param p table
---@return Tensor
local function bias(p)
  if p.dtype == "int8" then
    return input("bias", "int32", { 1, p.n }, { init = { uniform = { -50000, 50000 } } })
  end
  return input("bias", p.dtype == "fp16" and "fp16" or "fp32", { 1, p.n }, { init = ops.spread(1) })
end

---@param p table
---@return string
local function result_dtype(p)
  if p.out_dtype ~= "auto" then
    return p.out_dtype
  elseif p.dtype == "int8" then
    return p.dequant == "none" and "int32" or "fp16"
  end
  return p.dtype
end

--- a·b on the schedule that `tiling` and `repack` ask for.
---@param p table
---@param a Tensor
---@param b Tensor
---@param dtype string
---@param options table matmul's
---@param chip table
---@return Tensor
local function product(p, a, b, dtype, options, chip)
  local nz_a, nz_b, choice = p.a_layout == "nz", p.b_layout == "nz", p.repack
  if choice == "auto" then
    -- A stated tile says how the operands are read, and the library has a rule of its own.
    local is_free = not tiling.is_library(p) and #cube_tile "auto" == 0
    local layouts = { trans_a = options.trans_a, trans_b = options.trans_b, nz_a = nz_a, nz_b = nz_b }
    choice = is_free and repack.worthwhile(a, b, layouts, chip) or "none"
  end
  a, b = repack.operands(a, b, choice)
  if not tiling.is_library(p) then
    return matmul(a, b, dtype, options)
  end
  options.nz_a, options.nz_b, options.as_stored = nz_a, nz_b, p.repack ~= "auto"
  options.scales_on_vector = p.dequant == "token"
  return library_matmul.product(a, b, dtype, options, chip)
end

return kernel {
  sched = "static",
  params = tiling.params {
    batch = 1, m = 1024, n = 1024, k = 1024,
    dtype = "fp16",
    out_dtype = "auto", -- dtype; for int8, int32, or fp16 with `dequant`
    a_layout = "row", b_layout = "row", -- row, col (stored transposed) or nz
    dequant = "none",   -- or one scale per tensor, per channel, or per channel and token
    bias = false,
    split_k = "auto", swizzle = "auto",
    repack = "auto",    -- the operands that are first rewritten as NZ: none, a, b or both
  },
  space = { split_k = { "auto", 1, 2, 3, 4, 6, 8, 12 }, swizzle = { "auto", 1, 2, 3, 4, 8 } },
  build = function(p, chip)
    ops.ensure_counts(p, "batch", "m", "n", "k")
    ops.ensure_choice(p, "dtype", { "fp16", "bf16", "fp32", "int8" })
    ops.ensure_choice(p, "out_dtype", { "auto", "fp16", "bf16", "fp32", "int8", "int32" })
    ops.ensure_choice(p, "a_layout", LAYOUTS)
    ops.ensure_choice(p, "b_layout", LAYOUTS)
    ops.ensure_choice(p, "repack", repack.CHOICES)
    ops.ensure_choice(p, "dequant", { "none", "tensor", "channel", "token" })

    local sigma = 1 / math.sqrt(p.k)
    local a, b = operand(p, "a", p.m, p.k, 1), operand(p, "b", p.k, p.n, sigma)
    local options = {
      trans_a = p.a_layout == "col", trans_b = p.b_layout == "col",
      bias = p.bias and bias(p) or nil, split_k = p.split_k, swizzle = p.swizzle,
    }
    local scale
    if p.dequant ~= "none" then
      -- Generated scales undo the range of both operands, so that results are near 1.
      local init = p.dtype == "int8" and ops.int8_scales(sigma / 64) or ops.around(1)
      scale = input("scale", "fp32", { 1, p.dequant == "tensor" and 1 or p.n }, { init = init })
    end
    local token_scale = p.dequant == "token"
      and input("token_scale", "fp32", batched(p, p.m, 1), { init = ops.around(1) })
    local c = output("c", result_dtype(p), batched(p, p.m, p.n))

    label "matmul"
    if not tiling.is_library(p) and #cube_tile "auto" == 0 then
      option("cube_nbuffer", 0) -- planned with the tile
    end
    local result
    if token_scale then -- FixPipe scales columns only, so this epilogue needs the vector cores
      local sums = product(p, a, b, p.dtype == "int8" and "int32" or "fp32", options, chip)
      label "dequant"
      local scaled = cast(sums, "fp32") * scale * token_scale
      result = cast(scaled, c.dtype, { mode = "rint", saturate = c.dtype == "int8" })
    else
      options.scale = scale
      result = product(p, a, b, c.dtype, options, chip)
    end
    assemble(result, p.batch > 1 and { 0, 0, 0 } or { 0, 0 }, c)
  end,
}
