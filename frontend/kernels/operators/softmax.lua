-- Softmax along each row.
local ops = require "ops"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, dtype = "fp16" },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = ops.spread(2) })
    local out = output("out", p.dtype, x.shape)

    label "softmax"
    if tiling.is_library(p) then
      library_rows.apply(library_rows.softmax(p.rows, p.cols, p.dtype, chip), chip)
    end
    assemble(cast(ops.softmax(cast(x, "fp32")), p.dtype), { 0, 0 }, out)
  end,
}
