-- Softmax along each row.
local ops = require "ops"
local tiling = require "tiling"

-- Per element, UB holds the input and the output, and between them an fp32 copy of 16-bit data.
local ELEMENT_BYTES = 8
local ROW_SLACK = 32 -- elements' worth of padding, maximum and sum

--- Sets the vector tile as a vendor library does: each core's rows in equal bands, as tall as UB
--- holds. Rows too few for the cores or too long for UB are left to the compiler.
---@param p table
---@param chip table
local function fill_ub(p, chip)
  local most = chip.buffers.ub_kib * 1024 // ((p.cols + ROW_SLACK) * ELEMENT_BYTES)
  local per_core = ops.ceil_div(p.rows, chip.cores.vector)
  if most > 0 and per_core > 1 then
    vec_tile { ops.ceil_div(per_core, ops.ceil_div(per_core, most)), p.cols }
  end
end

return kernel {
  sched = "static",
  params = tiling.params { rows = 1024, cols = 1024, dtype = "fp16" },
  build = function(p, chip)
    ops.ensure_counts(p, "rows", "cols")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    local x = input("x", p.dtype, { p.rows, p.cols }, { init = ops.spread(2) })
    local out = output("out", p.dtype, x.shape)

    label "softmax"
    if tiling.is_library(p) then
      fill_ub(p, chip)
    end
    assemble(cast(ops.softmax(cast(x, "fp32")), p.dtype), { 0, 0 }, out)
  end,
}
