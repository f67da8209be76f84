-- A linear layer with int8 weights, whose input is scaled to int8 row by row on the way in.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params {
    m = 1024, n = 1024, k = 1024,
    dtype = "bf16",  -- of x and out
    b_layout = "nz", -- row, col (stored transposed) or nz
    bias = false,
  },
  cases = {
    tiny = { m = 2, n = 32, k = 32 },
    ragged = { m = 131, n = 75, k = 203, b_layout = "col", bias = true },
  },
  build = function(p)
    ops.ensure_counts(p, "m", "n", "k")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure_choice(p, "b_layout", { "row", "col", "nz" })
    local transposed = p.b_layout == "col"
    local x = input("x", p.dtype, { p.m, p.k }, { init = ops.spread(1) })
    local w = input("w", "int8", transposed and { p.n, p.k } or { p.k, p.n }, {
      layout = p.b_layout == "nz" and "nz" or "nd", init = ops.spread(1, "int8"),
    })
    local w_scale = input("w_scale", "fp32", { p.n }, { init = ops.int8_scales(1 / math.sqrt(p.k)) })
    local bias = p.bias and input("bias", p.dtype, { p.n }, { init = ops.spread(1) })
    local out = output("out", p.dtype, { p.m, p.n })

    label "quant"
    local quantised, row_scale = ops.quantize(x)
    if tiling.is_library(p) then
      submit()
    end
    label "matmul"
    local sums = matmul(quantised, w, "int32", { trans_b = transposed })
    label "dequant"
    local result = cast(sums, "fp32") * row_scale * w_scale
    assemble(cast(bias and result + cast(bias, "fp32") or result, p.dtype), { 0, 0 }, out)
  end,
}
