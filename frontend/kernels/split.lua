-- Cuts each row into parts, each of which becomes a tensor of its own.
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
    tiling.check(p)
    local cols = 0
    for _, width in ipairs(p.widths) do
      ops.ensure_counts({ ["a width"] = width }, "a width")
      cols = cols + width
    end
    ops.ensure(cols > 0, "widths must list the parts' columns, as in 1024x256x256")
    local x, first = input("x", p.dtype, { p.rows, cols }), 0

    label "split"
    for i, width in ipairs(p.widths) do
      local shape = { p.rows, width }
      assemble(view(x, shape, { 0, first }), { 0, 0 }, output("out" .. i - 1, p.dtype, shape))
      first = first + width
    end
  end,
}
