-- Joins tensors with the same rows, side by side.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, widths = { 1024, 256, 256 }, dtype = "fp16" },
  cases = {
    tiny = { rows = 2, widths = { 16, 16 } },
    ragged = { rows = 77, widths = { 203, 1, 45 }, dtype = "int32" },
  },
  build = function(p)
    ops.ensure_counts(p, "rows")
    ops.ensure(#p.widths > 0, "widths must list the parts' columns, as in 1024x256x256")
    tiling.check(p)
    local parts = {}
    for i, width in ipairs(p.widths) do
      ops.ensure_counts({ ["a width"] = width }, "a width")
      parts[i] = input("x" .. i - 1, p.dtype, { p.rows, width })
    end

    label "concat"
    local joined = cat(parts)
    assemble(joined, { 0, 0 }, output("out", p.dtype, joined.shape))
  end,
}
