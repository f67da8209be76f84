-- Cuts each row into parts, each of which becomes a tensor of its own.
local columns = require "columns"

return kernel {
  sched = "static",
  params = columns.PARAMS,
  cases = columns.CASES,
  build = function(p)
    local cols = columns.check(p)
    local x, first = input("x", p.dtype, { p.rows, cols }), 0

    label "split"
    for i, width in ipairs(p.widths) do
      local shape = { p.rows, width }
      assemble(view(x, shape, { 0, first }), { 0, 0 }, output("out" .. i - 1, p.dtype, shape))
      first = first + width
    end
  end,
}
