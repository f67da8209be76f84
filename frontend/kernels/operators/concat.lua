-- Joins tensors with the same rows, side by side.
local columns = require "columns"

return kernel {
  sched = "static",
  params = columns.PARAMS,
  cases = columns.CASES,
  build = function(p)
    local cols, parts = columns.check(p), {}
    for i, width in ipairs(p.widths) do
      parts[i] = input("x" .. i - 1, p.dtype, { p.rows, width })
    end

    label "concat"
    assemble(cat(parts), { 0, 0 }, output("out", p.dtype, { p.rows, cols }))
  end,
}
