-- A residual sum, and its rows over their root mean squares, optionally scaled to fill int8.
local ops = require "ops"
local library_layers = require "library_layers"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params {
    rows = 1024, cols = 1024, eps = 1e-6, dtype = "fp16",
    beta = false,  -- adds the input `beta` after gamma
    quant = false, -- y is int8, and `scale` undoes that
  },
  cases = {
    tiny = { rows = 2, cols = 16 },
    ragged = { rows = 131, cols = 203, beta = true, dtype = "bf16" },
    ragged_quant = { rows = 53, cols = 1001, quant = true },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure(p.eps >= 0, "eps is %s; it must be 0 or more", p.eps)
    local shape = { p.rows, p.cols }
    local x1 = input("x1", p.dtype, shape, { init = ops.spread(1) })
    local x2 = input("x2", p.dtype, shape, { init = ops.spread(1) })
    local gamma = input("gamma", p.dtype, { p.cols }, { init = ops.around(1) })
    local beta = p.beta and input("beta", p.dtype, { p.cols }, { init = ops.spread(0.5) })

    label "add_rmsnorm"
    if tiling.is_library(p) then
      library_rows.apply(library_layers.add_rms_norm(p, chip), chip)
    end
    local z = x1 + x2
    assemble(z, { 0, 0 }, output("z", p.dtype, shape))
    local y = ops.rms_norm(z, p.eps, gamma)
    if beta then
      y = y + cast(beta, "fp32")
    end
    if p.quant then
      local quantised, scale = ops.quantize(y)
      assemble(quantised, { 0, 0 }, output("y", "int8", shape))
      assemble(scale, { 0, 0 }, output("scale", "fp32", { p.rows, 1 }))
    else
      assemble(cast(y, p.dtype), { 0, 0 }, output("y", p.dtype, shape))
    end
  end,
}
