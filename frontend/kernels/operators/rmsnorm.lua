-- Each row over its root mean square, times gamma.
local ops = require "ops"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, eps = 1e-6, dtype = "fp16" },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure(p.eps >= 0, "eps is %s; it must be 0 or more", p.eps)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = ops.spread(2) })
    local gamma = input("gamma", p.dtype, { p.cols }, { init = ops.around(1) })
    local out = output("out", p.dtype, x.shape)

    label "rmsnorm"
    if tiling.is_library(p) then
      library_rows.apply(library_rows.rms_norm(p.rows, p.cols, p.dtype, chip), chip)
    end
    assemble(cast(ops.rms_norm(x, p.eps, gamma), p.dtype), { 0, 0 }, out)
  end,
}
