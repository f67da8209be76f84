-- Looks up one row of a table for each token.
local ops = require "ops"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params { table_rows = 32000, cols = 1024, tokens = 1024, dtype = "fp16" },
  cases = {
    tiny = { table_rows = 10, cols = 16, tokens = 4 },
    ragged = { table_rows = 301, cols = 203, tokens = 77 },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "table_rows", "cols", "tokens")
    local rows = input("table", p.dtype, { p.table_rows, p.cols })
    local index = input("index", "int32", { p.tokens }, { init = { uniform = { 0, p.table_rows - 1 } } })
    local out = output("out", p.dtype, { p.tokens, p.cols })

    label "embedding"
    if tiling.is_library(p) then
      ops.tile_by_row(p.tokens, p.cols, rows.dtype, chip)
    end
    assemble(index_select(rows, 0, index), { 0, 0 }, out)
  end,
}
