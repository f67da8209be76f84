-- A contiguous copy of some neighbouring columns of x.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, first = 0, width = 256, dtype = "fp16" },
  cases = {
    tiny = { rows = 2, cols = 32, width = 16 },
    ragged = { rows = 77, cols = 203, first = 19, width = 45, dtype = "int32" },
  },
  build = function(p)
    ops.ensure_counts(p, "rows", "cols", "width")
    ops.ensure(math.type(p.first) == "integer" and p.first >= 0 and p.first + p.width <= p.cols,
      "%d columns from column %s do not lie within cols, which is %d", p.width, p.first, p.cols)
    tiling.check(p)
    local x, shape = input("x", p.dtype, { p.rows, p.cols }), { p.rows, p.width }

    label "slice"
    assemble(view(x, shape, { 0, p.first }), { 0, 0 }, output("out", p.dtype, shape))
  end,
}
