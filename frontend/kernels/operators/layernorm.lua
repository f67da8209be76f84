-- Each row less its mean and over its standard deviation, times gamma, plus beta.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, eps = 1e-5, dtype = "fp16" },
  cases = {
    tiny = { rows = 2, cols = 16 },
    ragged = { rows = 131, cols = 203, dtype = "bf16" },
  },
  build = function(p)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure(p.eps >= 0, "eps is %s; it must be 0 or more", p.eps)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = { uniform = { -1, 3 } } })
    local gamma = input("gamma", p.dtype, { p.cols }, { init = ops.around(1) })
    local beta = input("beta", p.dtype, { p.cols }, { init = ops.spread(0.5) })
    local out = output("out", p.dtype, x.shape)

    label "layernorm"
    tiling.check(p)
    -- The variance is taken of the centred row, so a large mean costs it no precision.
    local wide = cast(x, "fp32")
    local normal = ops.rms_norm(wide - sum(wide) / p.cols, p.eps, gamma)
    assemble(cast(normal + cast(beta, "fp32"), p.dtype), { 0, 0 }, out)
  end,
}
