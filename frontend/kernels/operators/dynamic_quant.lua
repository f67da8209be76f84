-- Each row scaled to fill int8, and the scale that undoes it.
local ops = require "ops"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, dtype = "fp16" },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = { normal = 1 } })
    local out = output("out", "int8", x.shape)
    local scale = output("scale", "fp32", { p.rows, 1 })

    label "dynamic_quant"
    local quantised, row_scale
    if tiling.is_library(p) then
      quantised, row_scale = library_rows.quantize(x, chip)
    else
      quantised, row_scale = ops.quantize(x)
    end
    assemble(quantised, { 0, 0 }, out)
    assemble(row_scale, { 0, 0 }, scale)
  end,
}
