-- The schedule of the vendor's GroupedMatmul. It has one block for all sizes, and never splits K.
local ops = require "ops"
local tiling = require "tiling"

local library_grouped = {}

local BLOCK_ROWS, BLOCK_COLS = 128, 256
local BLOCK_DEPTH_BYTES = 128 -- two blocks of the weights fill L0B
local BLOCKS_PER_LOAD = 4 -- of the weights, along K, so that two loads fill half of L1
local PATCH_BLOCKS = 8 -- a tall run is worked through in square patches of this side
local MOST_PLAIN_BLOCKS = 5 -- a run up to this high goes a row of blocks at a time

--- Sets the cube tile of a run, and gives the options of its matmul. The rows have the other half of L1,
--- and so take twice as much of K, unless a bias or the scales of int8 need some of that room.
---@param rows integer of the run
---@param dtype string of the operands
---@param has_bias boolean
---@param chip table
---@return table
function library_grouped.tile(rows, dtype, has_bias, chip)
  local k = BLOCK_DEPTH_BYTES // ops.BYTES[dtype]
  local step = BLOCKS_PER_LOAD * k
  local row_step = (has_bias or dtype == "int8") and step or 2 * step
  cube_tile(tiling.has_a2_buffers(chip) and { BLOCK_ROWS, { k, row_step, step }, BLOCK_COLS } or "auto")
  return { split_k = 1, swizzle = rows > MOST_PLAIN_BLOCKS * BLOCK_ROWS and PATCH_BLOCKS or 1 }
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
