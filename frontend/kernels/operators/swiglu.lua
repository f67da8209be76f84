-- silu(the first half of each row) * its second half.
local ops = require "ops"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, dtype = "fp16" },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure(p.cols % 2 == 0, "cols is %d; it must be even, to split into halves", p.cols)
    local half = p.cols // 2
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = ops.spread(2) })
    local out = output("out", p.dtype, { p.rows, half })

    label "swiglu"
    if tiling.is_library(p) then
      library_rows.apply(library_rows.swiglu(p.rows, half, p.dtype, chip), chip)
    end
    local gate = cast(view(x, out.shape, { 0, 0 }), "fp32")
    local up = cast(view(x, out.shape, { 0, half }), "fp32")
    assemble(cast(ops.silu(gate) * up, p.dtype), { 0, 0 }, out)
  end,
}
