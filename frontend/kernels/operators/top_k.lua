-- The k largest or smallest along the middle axis, best first, with their indices.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { outer = 256, length = 1024, inner = 1, k = 16, largest = true, dtype = "fp16" },
  cases = {
    tiny = { outer = 2, length = 40, k = 3 },
    ragged = { outer = 3, length = 131, inner = 5, k = 17, largest = false, dtype = "bf16" },
    ragged_long = { outer = 2, length = 20011, k = 50, dtype = "fp32" },
    indexer = { outer = 1, length = 65536, k = 2048, dtype = "fp32" },
  },
  build = function(p)
    tiling.check(p)
    ops.ensure_counts(p, "outer", "length", "inner", "k")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure(p.k <= p.length, "k is %d, and cannot exceed length, which is %d", p.k, p.length)
    local x = input("x", p.dtype, { p.outer, p.length, p.inner }, { init = { normal = 1 } })
    local values = output("values", p.dtype, { p.outer, p.k, p.inner })
    local indices = output("indices", "int32", values.shape)

    label "top_k"
    local lines = p.inner == 1 and reshape(x, { p.outer, p.length }) or x
    local best, places = topk(lines, p.k, { largest = p.largest, axis = 1 })
    assemble(reshape(best, values.shape), { 0, 0, 0 }, values)
    assemble(reshape(places, values.shape), { 0, 0, 0 }, indices)
  end,
}
