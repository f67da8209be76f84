-- Each row in order, with the indices that its values came from.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 256, cols = 1024, descending = false, dtype = "fp16" },
  cases = {
    tiny = { rows = 2, cols = 40 },
    ragged = { rows = 7, cols = 531, descending = true, dtype = "bf16" },
    ragged_long = { rows = 2, cols = 9001 },
    vocabulary = { rows = 1, cols = 154880, dtype = "fp32" },
  },
  build = function(p)
    tiling.check(p)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = { normal = 1 } })
    local values = output("values", p.dtype, x.shape)
    local indices = output("indices", "int32", x.shape)

    label "sort"
    local sorted, places = sort(x, { descending = p.descending })
    assemble(sorted, { 0, 0 }, values)
    assemble(places, { 0, 0 }, indices)
  end,
}
