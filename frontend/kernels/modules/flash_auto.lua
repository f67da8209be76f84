-- Our own schedule for attention: the size of step, and the way to share the steps, that a rough
-- estimate says will finish first.
local ops = require "ops"
local tiling = require "tiling"
local work = require "flash_work"

local auto = {}

local ROWS = { 16, 32, 48, 64, 96, 128, 256, 512 }
local KEYS = { 128, 256, 512, 1024, 2048 }
local MIB = 1024 * 1024
-- A core's steps under way hold about this much workspace for each score of one step. Those of all the
-- cores must stay in L2, beside the keys and values.
local WORKSPACE_BYTES_PER_SCORE, WORKSPACE_SHARE_OF_L2 = 36, 0.75
local KEY_UNIT = 128 -- causal items end on a multiple of this, which keeps rows of scores aligned
local SIDE = 128 -- of the blocks that keep the cube busiest
local SHARED_ROWS = 256 -- a tile this high fills L0C, so taller steps load their keys again
local SORTED_ROUNDS = 8 -- with more items per core, their order matters more to L2 than to the balance

-- What the vector cores spend, in cycles of both together, as the simulator counts it.
local CYCLES_PER_SCORE, CYCLES_PER_OUTPUT = 0.1, 0.04
local STAGE_CYCLES = 300 -- the least that a stage takes

---@class StepCycles
---@field busiest number the cycles of the unit that has the most to do
---@field serial number the cycles of all four stages, one after another
---@field shared number the cycles for which L2 serves it

---@param p Problem
---@param chip table
---@param rows integer
---@param keys integer
---@return StepCycles
local function step_cycles(p, chip, rows, keys)
  local bytes, line = ops.BYTES[p.dtype], chip.l2.line_bytes
  local function requests(count, row_bytes)
    return count * ops.ceil_div(row_bytes, line)
  end
  local key_rows = keys * ops.ceil_div(rows, SHARED_ROWS)
  local loads = requests(key_rows + rows, p.qk_dim * bytes) + requests(key_rows, p.v_dim * bytes)
    + requests(rows, keys * bytes)
  local handed = requests(rows, keys * bytes) + 2 * requests(rows, keys * 4) + 4 * requests(rows, p.v_dim * 4)

  local route = chip.gm_to_l1_nz
  local load = loads * route.latency_cycles / route.outstanding_requests
  local multiply = ops.round_up(rows, 16) * keys * (p.qk_dim + p.v_dim) * (bytes / 2) ^ 2 / 16 ^ 3
  local store = rows * (keys + p.v_dim) * 4 / chip.l0c_to_gm.bytes_per_cycle
  local cube = math.max(load, multiply, store) + 2 * STAGE_CYCLES
  local vector = ops.round_up(rows, 2) * (keys * CYCLES_PER_SCORE + p.v_dim * CYCLES_PER_OUTPUT)
    + 2 * STAGE_CYCLES
  local l2_bytes_per_cycle = chip.l2.gb_per_s * chip.l2.efficiency * 1000 / chip.cores.clock_mhz
  return {
    busiest = math.max(cube, vector), serial = cube + vector,
    shared = (loads + handed) * line / l2_bytes_per_cycle,
  }
end

--- Remembers step_cycles for each size of step.
---@param p Problem
---@param chip table
---@return fun(rows: integer, keys: integer): StepCycles
local function step_table(p, chip)
  local known = {}
  return function(rows, keys)
    local index = rows << 32 | keys
    known[index] = known[index] or step_cycles(p, chip, rows, keys)
    return known[index]
  end
end

--- Lists the items of one band of heads in one sequence of each length, and how many are like each.
---@param p Problem
---@param cut Cut
---@return { item: Item, count: integer }[]
local function sample_items(p, cut)
  local bands = p.kv_heads * ops.ceil_div(p.q_heads // p.kv_heads, cut.heads)
  local sequences, samples = {}, {}
  for _, length in ipairs(p.lengths) do
    sequences[length] = (sequences[length] or 0) + 1
  end
  for length, count in pairs(sequences) do
    local one = {
      batch = 1, q_heads = cut.heads, kv_heads = 1, q_len = p.q_len, causal = p.causal, lengths = { length },
    }
    for _, item in ipairs(work.list_items(one, cut)) do
      samples[#samples + 1] = { item = item, count = count * bands }
    end
  end
  return samples
end

--- Estimates the cycles of a cut, if items stay whole and if the steps are dealt evenly.
---@param p Problem
---@param chip table
---@param cut Cut
---@param cycles_of fun(rows: integer, keys: integer): StepCycles
---@return number whole
---@return number even
local function estimate(p, chip, cut, cycles_of)
  local cores = chip.cores.cube
  local items, steps, total, shared, longest, shortest = 0, 0, 0, 0, 0, math.huge
  for _, sample in ipairs(sample_items(p, cut)) do
    local item, count = sample.item, sample.count
    local rows, full_steps = item.tokens * item.heads, (item.key_end - 1) // cut.keys
    local full, last = cycles_of(rows, cut.keys), cycles_of(rows, item.key_end - full_steps * cut.keys)
    local cycles = full_steps * full.busiest + last.busiest
    items, steps, total = items + count, steps + count * (full_steps + 1), total + count * cycles
    shared = shared + count * (full_steps * full.shared + last.shared)
    longest, shortest = math.max(longest, cycles), math.min(shortest, cycles)
  end

  local step = cycles_of(cut.tokens * cut.heads, cut.keys)
  local fill = step.serial - step.busiest
  local whole = math.max(longest, total / cores, ops.ceil_div(items, cores) * shortest,
    items > cores and total / cores + (longest - shortest) / (items / cores) / 2 or 0)
  local even = math.max(ops.ceil_div(steps, cores) * total / steps, step.busiest)
  local spans = ops.ceil_div(math.min(cores, steps), items) + 1
  local combine = 4 * STAGE_CYCLES + spans * (STAGE_CYCLES / 2
    + cut.tokens * cut.heads * p.v_dim * CYCLES_PER_OUTPUT * math.min(items / cores, 1))
  -- Where L2 is the bound, idle cores still cost something, since the last to finish do not fill it.
  local function with_l2(cycles)
    return (cycles ^ 4 + shared ^ 4) ^ 0.25 + fill
  end
  return with_l2(whole), with_l2(even) + combine
end

--- Fills `rows` with heads first, which wastes the least on the causal mask.
---@param p Problem
---@param rows integer
---@return integer tokens
---@return integer heads
local function fold_heads_first(p, rows)
  local group = p.q_heads // p.kv_heads
  local heads = ops.ceil_div(group, ops.ceil_div(group, rows))
  return ops.ceil_div(p.q_len, ops.ceil_div(p.q_len, rows // heads)), heads
end

---@param p Problem
---@param chip table
---@return Cut[]
local function list_cuts(p, chip)
  local cuts, listed = {}, {}
  local most_scores = math.max(ROWS[1] * KEYS[1],
    WORKSPACE_SHARE_OF_L2 * chip.l2.size_mib * MIB / (chip.cores.cube * WORKSPACE_BYTES_PER_SCORE))
  for _, fold in ipairs { fold_heads_first, work.fold } do
    for _, rows in ipairs(ROWS) do
      local tokens, heads = fold(p, rows)
      for _, most_keys in ipairs(KEYS) do
        local keys = math.min(most_keys, p.longest)
        local name = table.concat({ tokens, heads, keys }, "x")
        if not listed[name] and tokens * heads * keys <= most_scores then
          cuts[#cuts + 1] = { tokens = tokens, heads = heads, keys = keys, key_unit = KEY_UNIT, depth = 2 }
          listed[name] = true
        end
      end
    end
  end
  return cuts
end

--- Keys that are read once, and are too many to stay for the next launch, should pass L2 by. It would
--- fetch a whole line for a head that fills part of one, and lose the rest before its neighbour asks.
---@param p Problem
---@param chip table
---@param cut Cut
---@return boolean
local function should_stream(p, chip, cut)
  local is_read_once = not p.shared_kv and cut.tokens == p.q_len and cut.heads == p.q_heads // p.kv_heads
  local bytes = 1.0 * p.batch * p.longest * p.kv_heads * (p.qk_dim + p.v_dim) * ops.BYTES[p.dtype]
  return is_read_once and bytes > chip.l2.size_mib * MIB
end

---@param p Problem
---@param chip table
---@return Schedule
function auto.cut(p, chip)
  local cycles_of, best, lowest = step_table(p, chip), nil, math.huge
  for _, cut in ipairs(list_cuts(p, chip)) do
    local cycles = math.min(estimate(p, chip, cut, cycles_of))
    if cycles < lowest then
      best, lowest = cut, cycles
    end
  end
  best.streams = should_stream(p, chip, best)
  return best
end

---@param p Problem
---@param chip table
---@param cut Cut
---@param items Item[]
---@return Run[]
function auto.deal(p, chip, cut, items)
  local cores, cycles_of = chip.cores.cube, step_table(p, chip)
  local function cost(rows, keys)
    return cycles_of(rows, keys).busiest
  end
  local whole, even = estimate(p, chip, cut, cycles_of)
  if even < whole then
    return (work.deal_evenly(items, cut.keys, cost, cores))
  elseif cut.tokens == p.q_len and p.shortest == p.longest then
    -- Neighbouring key heads share lines of L2, so one core takes them and no two wait for the same line.
    return (work.deal_evenly(items, p.longest, cost, cores))
  elseif #items <= SORTED_ROUNDS * cores then
    table.sort(items, function(a, b) return a.key_end > b.key_end end)
  end
  return work.split_each(items, cut.keys, 1)
end

--- The compiler plans each product alone, and small steps are left to it. Tall steps are bound by L2,
--- which serves all four stages, so they take the tile that loads whole lines and shares them most.
---@param p Problem
---@param chip table
---@param cut Cut
---@return table<string, Stage>
function auto.stages(p, chip, cut)
  if cut.tokens * cut.heads < SIDE or ops.BYTES[p.dtype] > 2 or not tiling.has_a2_buffers(chip) then
    return {}
  end
  local rows = { SIDE, SHARED_ROWS }
  return { c1 = { cube = { rows, SIDE, SIDE } }, c2 = { cube = { rows, { SIDE, 2 * SIDE }, SIDE } } }
end

return auto
