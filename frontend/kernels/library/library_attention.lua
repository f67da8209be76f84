-- The schedules of the vendor's FusedInferAttentionScore. docs/vendor-library.md cites the sources.
--
-- The operator has one kernel for the packed batches of a serving engine, and a general one.
local ops = require "ops"
local tiling = require "tiling"
local work = require "flash_work"

local library = {}

local SIDE = 128 -- both products are cut into tiles this high and this wide
local STEP_KEYS = 512
local DECODE_TOKENS = 16
local VECTOR_ELEMENTS = 8192 -- the vector cores take 32 KiB of fp32 at a time
local UB_TILES = 6 -- and UB holds this many such tiles

--- The library's guess at what a step costs, in units of its own.
---@param row_weight integer
---@return StepCost
local function step_cost(row_weight)
  return function(rows, keys)
    return row_weight * ops.ceil_div(rows, 16) + 10 * ops.ceil_div(keys, 64)
  end
end

-- The packed kernel -------------------------------------------------------------------------------

local PACKED_ROWS = 128
local PACKED_MOST_FEATURES = 256
local CORE_COST = 36 -- what the library reckons that starting one more core costs

--- A few tokens leave room for an even number of heads, half for each vector core.
---@param p Problem
---@return Schedule
local function cut_packed(p)
  local heads = math.min(PACKED_ROWS // p.q_len // 2 * 2, p.q_heads // p.kv_heads)
  return {
    tokens = math.min(PACKED_ROWS, p.q_len), heads = math.max(heads, 1), keys = STEP_KEYS,
    by_token = true, key_unit = 1, depth = 2, drains = true,
  }
end

--- Flash decoding is for few queries that leave many cores idle for long.
---@param p Problem
---@param cores integer
---@return boolean
local function packed_splits_keys(p, cores)
  local busy = p.batch * p.kv_heads / cores
  return p.q_len <= DECODE_TOKENS and p.q_len * p.q_heads // p.kv_heads <= PACKED_ROWS
    and p.longest >= 2 * STEP_KEYS and (busy <= 0.4 or busy <= 0.8 and p.longest >= cores * STEP_KEYS)
end

---@param p Problem
---@param chip table
---@param cut Cut
---@param items Item[]
---@return Run[]
local function deal_packed(p, chip, cut, items)
  local keys, cores = cut.keys, chip.cores.cube
  if not packed_splits_keys(p, cores) then
    return work.deal_in_turn(items, cores)
  end
  local cost = step_cost(10)
  local total, steps = work.total_cost(items, keys, cost)
  local best = math.floor(math.sqrt(total / CORE_COST) + 0.5) -- it minimises total / n + CORE_COST * n
  return (work.deal_evenly(items, keys, cost, math.max(1, math.min(best, cores, steps))))
end

-- The general kernel ------------------------------------------------------------------------------

local GENERAL_ROWS = 512
local LATENT_ROWS = 256

--- Latent attention takes fewer rows if equal items then fill whole rounds of the cores.
---@param p Problem
---@param cores integer
---@return integer
local function latent_rows(p, cores)
  local parts = cores // gcd(p.batch * p.kv_heads, cores)
  local rows = p.q_len * p.q_heads // p.kv_heads
  local fits = parts > 1 and rows % parts == 0 and rows // parts >= SIDE and rows // parts <= LATENT_ROWS
  return fits and p.shortest == p.longest and rows // parts or LATENT_ROWS
end

--- Decoding takes long steps, shorter as more heads share the keys, and as many rows as fit beside them.
---@param p Problem
---@return integer rows
---@return integer keys
local function decoding_step(p)
  local keys = p.causal and p.q_len > 1 and 1024 or 8192 >> math.min(p.q_heads // p.kv_heads // 5, 2)
  local rows = GENERAL_ROWS
  while rows * math.min(keys, p.kv_len) > GENERAL_ROWS * STEP_KEYS do
    rows = rows // 2
  end
  return rows, keys
end

--- Rows are filled with heads first.
---@param p Problem
---@param chip table
---@return Schedule
local function cut_general(p, chip)
  local group, rows, keys = p.q_heads // p.kv_heads, GENERAL_ROWS, STEP_KEYS
  if p.shared_kv then
    rows = latent_rows(p, chip.cores.cube)
  elseif p.q_len <= DECODE_TOKENS then
    rows, keys = decoding_step(p)
  end
  local heads = math.min(group, rows)
  local cache_bytes = 2.0 * p.batch * p.kv_len * p.kv_heads * p.qk_dim * ops.BYTES[p.dtype]
  return {
    tokens = math.min(rows // heads, p.q_len), heads = heads, keys = keys, key_unit = keys, depth = 1,
    streams = not p.shared_kv and p.q_len == 1 and group <= 64
      and cache_bytes >= 1.2 * chip.l2.size_mib * 2 ^ 20,
  }
end

--- Of the numbers of cores from the square root of the steps up, takes the least that finishes soonest.
---@param _ Problem
---@param chip table
---@param cut Cut
---@param items Item[]
---@return Run[]
local function deal_general(_, chip, cut, items)
  local keys, cores, cost = cut.keys, chip.cores.cube, step_cost(6)
  local _, steps = work.total_cost(items, keys, cost)
  local most = math.min(cores, steps)
  local best, lowest = nil, math.huge
  for count = math.min(most, math.floor(math.sqrt(steps + 0.25) + 0.5)), most do
    local runs, highest = work.deal_evenly(items, keys, cost, count)
    if highest < lowest then
      best, lowest = runs, highest
    end
  end
  return best
end

-- Both --------------------------------------------------------------------------------------------

--- Each vector core takes half of the rows, as many at a time as fill its buffer.
---@param rows integer
---@param cols integer
---@return integer[]|"auto"
local function vector_tile(rows, cols)
  local most = VECTOR_ELEMENTS // ops.round_up(cols, 32)
  return most > 0 and { math.min(most < 8 and most or most // 8 * 8, ops.ceil_div(rows, 2)), cols } or "auto"
end

---@param p Problem
---@param chip table
---@param cut Cut
---@return table<string, Stage>
local function stages(p, chip, cut)
  if not tiling.has_a2_buffers(chip) or chip.buffers.ub_kib * 1024 < UB_TILES * VECTOR_ELEMENTS * 4 then
    return {}
  end
  local rows = cut.tokens * cut.heads
  local features = p.qk_dim % 96 == 0 and { 96, math.min(p.qk_dim, 288) } or SIDE
  local is_half = ops.BYTES[p.dtype] == 2 -- the library has no attention in fp32
  local band = { SIDE, rows > SIDE and 2 * SIDE or SIDE } -- rows in L1 that share a load of keys
  return {
    c1 = { cube = is_half and { band, features, SIDE } or "auto" },
    v1 = { vec = vector_tile(rows, math.min(cut.keys, p.kv_len)) },
    c2 = { cube = is_half and { p.shared_kv and band or SIDE, { SIDE, 2 * SIDE }, SIDE } or "auto" },
    v2 = { vec = vector_tile(rows, p.v_dim) },
    combine = { vec = vector_tile(math.min(rows, 16), p.v_dim) },
  }
end

---@class Planner
---@field cut fun(p: Problem, chip: table): Schedule all of it but `runs` and `stages`
---@field deal fun(p: Problem, chip: table, cut: Cut, items: Item[]): Run[]
---@field stages fun(p: Problem, chip: table, cut: Cut): table<string, Stage>

--- Chooses the kernel. Unless `input_layout` says otherwise, the caller is taken to be a serving
--- engine, which never asks for several prompts without a mask.
---@param p Problem
---@param input_layout string
---@return Planner
function library.planner(p, input_layout)
  local is_tnd = input_layout == "tnd"
    or input_layout == "auto" and (p.causal or p.q_len == 1 or p.batch == 1)
  local is_packed = is_tnd and not p.shared_kv and p.qk_dim == p.v_dim
    and p.qk_dim <= PACKED_MOST_FEATURES
  return {
    cut = is_packed and cut_packed or cut_general,
    deal = is_packed and deal_packed or deal_general,
    stages = stages,
  }
end

return library
