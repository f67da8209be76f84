-- The schedule of the vendor's GroupedMatmul. It has one block for all sizes, and never splits K.
local ops = require "ops"

local library_grouped = {}

local BLOCK_ROWS, BLOCK_COLS = 128, 256
local BLOCK_DEPTH_BYTES = 128 -- two blocks of the weights fill L0B
local BLOCKS_PER_LOAD = 4 -- along K, into L1

--- Sets the cube tile, and gives the options of each run's matmul.
---@param dtype string of the operands
---@return table
function library_grouped.tile(dtype)
  local k = BLOCK_DEPTH_BYTES // ops.BYTES[dtype]
  cube_tile { BLOCK_ROWS, { k, BLOCKS_PER_LOAD * k }, BLOCK_COLS }
  return { split_k = 1, swizzle = 1 }
end

--- Gives the cache policy of the weights. The vendor's kernel passes L2 by for each run that fits
--- one row of blocks. A tensor has one policy here, so most of the runs decide.
---@param runs integer[]
---@return string
function library_grouped.weight_cache(runs)
  local votes = 0
  for _, rows in ipairs(runs) do
    votes = votes + (rows > BLOCK_ROWS and -1 or math.min(rows, 1))
  end
  return votes > 0 and "bypass" or "default"
end

return library_grouped
