-- How the vendor's products keep within L2. They finish one *patch* of the result, a box of base
-- blocks, before they start the next.
local ops = require "ops"

local ceil_div = ops.ceil_div

local patches = {}

--- Whether an m x n part of the result and all that it reads fit `mib` of a 192 MiB L2, or the same
--- share of another.
local function fits(p, m, n, mib)
  return (m + n) * (p.k * 1.0) * p.bytes + m * (n * 1.0) * p.out_bytes <= p.l2_bytes * mib / 192
end

--- Whether the whole of one product needs no patches.
---@param p Product
---@return boolean
function patches.fits_whole(p)
  return fits(p, p.m, p.n, 100)
end

--- The ways to cut an axis into equal patches of about `cores` blocks, and on down to `cores` over
--- `most_sharers`. `sharers` is how many cores read one panel together in the last patch.
local function cuts_of(p, length, block, most_sharers)
  local cuts, count = {}, ceil_div(length, block)
  for span = p.cores, math.max(p.cores // most_sharers, 1), -1 do
    local size = ceil_div(count, math.max(length // (block * span), 1))
    local sharers = ceil_div(p.cores, (count - 1) % size + 1)
    if sharers <= most_sharers then
      cuts[#cuts + 1] = { blocks = size, length = size * block, sharers = sharers }
    end
  end
  return cuts
end

--- MatMulV3's patch for a product that is too large for L2: one that fits, and in which few cores
--- read the same panel at once. It gives nil if there is none.
---@param p Product
---@param block { m: integer, n: integer }
---@return integer[]? patch {rows, columns} of blocks
function patches.of_floats(p, block)
  local loose, strict = 6, 3
  if p.cores == 20 then
    loose, strict = 5, 4
  end
  -- The block's shorter side is held to fewer sharers if it runs along its operand's rows.
  local is_wide = block.n >= block.m
  local of_m = cuts_of(p, p.m, block.m, is_wide and p.trans_a and strict or loose)
  local of_n = cuts_of(p, p.n, block.n, not is_wide and not p.trans_b and strict or loose)
  local best_m, best_n
  for _, outer in ipairs(is_wide and of_n or of_m) do
    for _, inner in ipairs(is_wide and of_m or of_n) do
      local m, n = is_wide and inner or outer, is_wide and outer or inner
      local is_no_worse = not best_m or (m.sharers <= best_m.sharers and n.sharers <= best_n.sharers)
      if is_no_worse and fits(p, m.length, n.length, 100) then
        best_m, best_n = m, n
      end
    end
  end
  return best_m and { best_m.blocks, best_n.blocks }
end

--- MatMulV3's patch otherwise: one block for each core, in four rows.
---@param p Product
---@return integer[]
function patches.of_one_round(p)
  return { 4, math.max(p.cores // 4, 1) }
end

--- QuantBatchMatmulV3's patch: the largest that fits, and cuts both axes equally. An operand of up
--- to 15 MiB is never cut. It gives nil if the whole product fits.
---@param p Product
---@param block { m: integer, n: integer }
---@return integer[]? patch
function patches.of_integers(p, block)
  local MOST_BLOCKS, WHOLE_OPERAND_BYTES = 625, 15 * 1024 * 1024
  local mib = p.scales_on_vector and 110 or 100
  if fits(p, p.m, p.n, mib) then
    return nil
  end
  local function sizes_of(length, side)
    local count = ceil_div(length, side)
    if length * p.k <= WHOLE_OPERAND_BYTES then
      return { count }
    end
    local sizes = {}
    for most = 1, math.min(count, MOST_BLOCKS) do
      local size = ceil_div(count, ceil_div(count, most))
      sizes[#sizes + 1] = size ~= sizes[#sizes] and size or nil
    end
    return sizes
  end
  local heights, widths = sizes_of(p.m, block.m), sizes_of(p.n, block.n)
  local rows, cols = heights[1], widths[1]
  for _, r in ipairs(heights) do
    for _, c in ipairs(widths) do
      if r * c > rows * cols and r * c <= MOST_BLOCKS and fits(p, r * block.m, c * block.n, mib) then
        rows, cols = r, c
      end
    end
  end
  return { rows, cols }
end

return patches
