-- Runs of consecutive rows of x, each multiplied by a matrix of its own.
local library_grouped = require "library_grouped"
local ops = require "ops"
local tiling = require "tiling"

local TILE_SIDE = 128 -- a tile this large keeps the cube busy

--- Declares `group_rows` and reads it. By default the groups share the rows evenly.
---@param p table
---@return integer[]
local function read_runs(p)
  local function even_share(group)
    return p.m // p.groups + (group < p.m % p.groups and 1 or 0)
  end
  local group_rows = input("group_rows", "int32", { p.groups }, {
    init = #p.group_rows > 0 and ops.listed(p, "group_rows", p.groups, 0) or even_share,
  })
  local runs, total = {}, 0
  for group = 1, p.groups do
    runs[group] = at_within(0, p.m, group_rows, group - 1)
    total = total + runs[group]
  end
  ops.ensure(total >= 1 and total <= p.m,
    "group_rows adds up to %d, and m is %d; give each group's own rows, 1 to m in all", total, p.m)
  return runs
end

---@param p table
---@return Tensor
local function declare_bias(p)
  local is_int8 = p.dtype == "int8"
  return input("bias", is_int8 and "int32" or p.dtype == "fp16" and "fp16" or "fp32", { p.groups, p.n },
    { init = is_int8 and { uniform = { -50000, 50000 } } or ops.spread(1) })
end

--- The compiler plans groups of unequal sizes as if each had the chip to itself, and so might split K
--- for cores that the other groups keep busy.
---@param p table
---@param runs integer[]
---@param chip table
---@return integer|"auto"
local function choose_split(p, runs, chip)
  local tiles = 0
  for _, rows in ipairs(runs) do
    tiles = tiles + ops.ceil_div(rows, TILE_SIDE) * ops.ceil_div(p.n, TILE_SIDE)
  end
  return tiles >= chip.cores.cube and 1 or "auto"
end

return kernel {
  sched = "static",
  params = tiling.params {
    m = 1024, n = 1024, k = 1024, groups = 8,
    group_rows = {},  -- the generated rows of each group; by default equal shares of m
    b_layout = "row", -- row, col (stored transposed) or nz
    bias = false,
    dtype = "fp16",
  },
  cases = {
    tiny = { m = 32, n = 16, k = 16, groups = 2 },
    ragged = { m = 203, n = 75, k = 91, groups = 5, group_rows = { 1, 150, 0, 19, 33 }, bias = true },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "m", "n", "k", "groups")
    ops.ensure_choice(p, "dtype", { "fp16", "bf16", "fp32", "int8" })
    ops.ensure_choice(p, "b_layout", { "row", "col", "nz" })

    local is_library, runs = tiling.is_library(p), read_runs(p)
    local transposed = p.b_layout == "col"
    local rows, cols = transposed and p.n or p.k, transposed and p.k or p.n
    local x = input("x", p.dtype, { p.m, p.k }, { init = ops.spread(1, p.dtype) })
    local w = input("w", p.dtype, { p.groups, rows, cols }, {
      layout = p.b_layout == "nz" and "nz" or "nd", init = ops.spread(1 / math.sqrt(p.k), p.dtype),
      cache = is_library and library_grouped.weight_cache(runs) or nil,
    })
    local bias = p.bias and declare_bias(p)
    local out = output("out", p.dtype == "int8" and "int32" or p.dtype, { p.m, p.n })

    label "grouped_matmul"
    local split_k, first = choose_split(p, runs, chip), 0
    for group in loop(0, p.groups) do
      local count = runs[group + 1]
      if count > 0 then
        local matrix = reshape(view(w, { 1, rows, cols }, { group, 0, 0 }), { rows, cols })
        local options = is_library and library_grouped.tile(count, p.dtype, p.bias, chip)
          or { split_k = split_k }
        options.trans_b = transposed
        options.bias = bias and view(bias, { 1, p.n }, { group, 0 }) or nil
        local product = matmul(view(x, { count, p.k }, { first, 0 }), matrix, out.dtype, options)
        assemble(product, { first, 0 }, out)
      end
      first = first + count
    end
  end,
}
