-- The schedule of the vendor's MlaProlog. docs/vendor-library.md cites the sources.
--
-- It takes a band of tokens through all the steps before the next band. In each product a core has
-- all of K and one stretch of the columns.
local ops = require "ops"
local tiling = require "tiling"

local library_prolog = {}

library_prolog.BAND_TOKENS = 128

local BLOCK_COLS = 128
local LATENT_COLS = 64 -- of w_dkv_kr for each core, if there are enough
local BLOCKS_PER_LOAD = 4 -- along K, into L1

---@param cols integer of one core
---@param depth integer of a block
---@return Stage
local function product(cols, depth)
  local k = { depth, BLOCKS_PER_LOAD * depth }
  return { cube = { library_prolog.BAND_TOKENS, k, math.min(cols, BLOCK_COLS) } }
end

--- Gives the stages of mla.prolog, and how many tiles of each label a core takes in one go.
---@param p table
---@param cores integer
---@return table<string, Stage> stages
---@return table<string, integer> tiles
function library_prolog.plan(p, cores)
  local function share(cols, unit)
    return ops.round_up(ops.ceil_div(cols, cores), unit)
  end
  local head, latent = p.qk_nope_head_dim + p.qk_rope_head_dim, p.kv_lora_rank + p.qk_rope_head_dim
  local cols = {
    dq = share(p.q_lora_rank, 16),
    dkv = math.max(LATENT_COLS, share(latent, 16)),
    -- With int8, a core keeps whole heads, so that their scaling can begin while it goes on.
    uq = p.quant and ops.round_up(share(p.n * head, p.n >= 8 and head or 1), 32) or share(p.n * head, 16),
  }
  local tiles = { uk = share(p.n, 1) }
  for name, count in pairs(cols) do
    tiles[name] = ops.ceil_div(count, BLOCK_COLS)
  end
  return {
    dq = product(cols.dq, 128),
    dkv = product(cols.dkv, 128),
    uq = product(cols.uq, p.quant and 128 or 64),
    uk = { cube = { library_prolog.BAND_TOKENS, 128, BLOCK_COLS } },
  }, tiles
end

--- Sets the options by which a core takes its stretch as one task, and gives the stages of mla.prolog.
---@param p table
---@param chip table
---@return table<string, Stage>
function library_prolog.stages(p, chip)
  if not tiling.has_a2_buffers(chip) then
    return {}
  end
  local stages, tiles = library_prolog.plan(p, chip.cores.cube)
  option("cube_l1_reuse", { DEFAULT = 1, uk = ops.ceil_div(p.kv_lora_rank, BLOCK_COLS) })
  option("cube_nbuffer", tiles)
  return stages
end

return library_prolog
