-- What concat and split share: some rows, whose columns fall into parts of the listed widths.
local ops = require "ops"
local tiling = require "tiling"

local columns = {}

columns.PARAMS = tiling.params { rows = 1024, widths = { 1024, 256, 256 }, dtype = "fp16" }

columns.CASES = {
  tiny = { rows = 2, widths = { 16, 16 } },
  ragged = { rows = 77, widths = { 203, 1, 45 }, dtype = "int32" },
}

--- Checks the parameters, and gives the columns of all the parts together.
---@param p table
---@return integer
function columns.check(p)
  ops.ensure_counts(p, "rows")
  tiling.check(p)
  local total = 0
  for _, width in ipairs(p.widths) do
    ops.ensure_counts({ ["a width"] = width }, "a width")
    total = total + width
  end
  ops.ensure(total > 0, "widths must list the parts' columns, as in 1024x256x256")
  return total
end

return columns
