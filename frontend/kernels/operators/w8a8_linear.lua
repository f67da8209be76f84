-- A linear layer with int8 weights, whose input is scaled to int8 row by row on the way in.
local ops = require "ops"
local library_matmul = require "library_matmul"
local library_rows = require "library_rows"
local tiling = require "tiling"

local MIB = 1024 * 1024
local CUBE_ROWS = 256 -- whole tiles fill a band
local SHALLOW_K = 1024 -- up to here, writing the sums back to HBM takes longer than making them

--- The int32 sums pass to the vector cores through workspace. Where they would overflow L2, and that
--- would set the pace, bands of rows take turns in one buffer.
---@param p table
---@param chip table
---@return integer
local function band_rows(p, chip)
  local fitting = chip.l2.size_mib * MIB // (p.n * ops.BYTES.int32)
  return p.k <= SHALLOW_K and p.m > fitting and ops.round_up(fitting // 4 + 1, CUBE_ROWS) or p.m
end

return kernel {
  sched = "static",
  params = tiling.params {
    m = 1024, n = 1024, k = 1024,
    dtype = "bf16",  -- of x and out
    b_layout = "nz", -- row, col (stored transposed) or nz
    bias = false,
  },
  cases = {
    tiny = { m = 2, n = 32, k = 32 },
    ragged = { m = 131, n = 75, k = 203, b_layout = "col", bias = true },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "m", "n", "k")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure_choice(p, "b_layout", { "row", "col", "nz" })
    local transposed = p.b_layout == "col"
    local x = input("x", p.dtype, { p.m, p.k }, { init = ops.spread(1) })
    local w = input("w", "int8", transposed and { p.n, p.k } or { p.k, p.n }, {
      layout = p.b_layout == "nz" and "nz" or "nd", init = ops.spread(1, "int8"),
    })
    local w_scale = input("w_scale", "fp32", { p.n }, { init = ops.int8_scales(1 / math.sqrt(p.k)) })
    local bias = p.bias and input("bias", p.dtype, { p.n }, { init = ops.spread(1) })
    local out = output("out", p.dtype, { p.m, p.n })

    label "quant"
    local is_library = tiling.is_library(p)
    local quantised, row_scale
    if is_library then
      quantised, row_scale = library_rows.quantize(x, chip)
      submit() -- The library's product is a launch of its own.
      vec_tile "auto"
      option("vec_nbuffer", 0)
    else
      quantised, row_scale = ops.quantize(x)
    end

    local band = band_rows(p, chip)
    for row = 0, p.m - 1, band do
      local function band_of(all)
        return view(all, { math.min(band, p.m - row), all:dim(1) }, { row, 0 })
      end
      if row > 0 then
        submit()
      end
      label "matmul"
      local sums = is_library
        and library_matmul.product(band_of(quantised), w, "int32",
          { trans_b = transposed, nz_b = p.b_layout == "nz", scales_on_vector = true }, chip)
        or matmul(band_of(quantised), w, "int32", { trans_b = transposed })
      label "dequant"
      local result = cast(sums, "fp32") * band_of(row_scale) * w_scale
      assemble(cast(bias and result + cast(bias, "fp32") or result, p.dtype), { row, 0 }, out)
    end
  end,
}
