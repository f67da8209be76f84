-- The tiles of the vendor's vector operators. Each function sets the tile and options for the ops
-- that follow. The rules follow release 9.0 of hicann/ops-nn; the manual's page on the vendor's
-- library cites them.
local ops = require "ops"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local library = {}

local A2_UB_KIB = 192
local UB_BYTES = A2_UB_KIB * 1024 - 256 -- what an operator is told that it has
local MOST_MERGED = 64                  -- Longer tasks take the same time, and longer to compile.
local USUAL_PARALLEL_NUM = 20           -- the default of sg_parallel_num

library.UB_BYTES = UB_BYTES

---@class RowPlan
---@field tile integer[] {rows, columns}
---@field per_core? integer tiles that each core works through, if they share a load
---@field scalar_reductions? boolean
---@field stored_together? integer rows whose scales leave UB in one store, if more than the tile's

--- States a plan, unless the chip's UB is smaller than the rules assume.
---@param plan RowPlan
---@param chip table
function library.apply(plan, chip)
  takes_tiling_data()
  if chip.buffers.ub_kib < A2_UB_KIB or #vec_tile "auto" > 0 or #vec_tile(plan.tile) == 0 then
    return
  end
  if plan.per_core then
    option("vec_nbuffer", ceil_div(plan.per_core, ceil_div(plan.per_core, MOST_MERGED)))
  end
  option("scalar_reductions", plan.scalar_reductions and 1 or 0)
end

--- ops.quantize(x) on DynamicQuant's schedule.
---@param x Tensor [rows, cols]
---@param chip table
---@return Tensor quantised
---@return Tensor scale
function library.quantize(x, chip)
  local plan = library.dynamic_quant(x:dim(0), x:dim(1), chip)
  local together = plan.stored_together or 1
  local is_grouped = together > 1 and chip.buffers.ub_kib >= A2_UB_KIB and #vec_tile "auto" == 0
  if is_grouped then
    plan.per_core = ceil_div(plan.per_core, together)
    option("sg_parallel_num", 1) -- The rows and their store fuse, although their tiles differ.
  end
  library.apply(plan, chip)
  local quantised, scale = ops.quantize(x)
  if is_grouped then
    vec_tile { together, 1 }
    scale = copy(scale)
    option("sg_parallel_num", USUAL_PARALLEL_NUM)
  end
  return quantised, scale
end

--- The length of each of the fewest equal parts, of at most `most`, that cover `length`.
local function equal_part(length, most, unit)
  return round_up(ceil_div(length, ceil_div(length, most)), unit)
end

--- RmsNorm gives each core an equal run of rows. Short rows go several at a time. Longer ones go
--- singly, and the scalar unit waits for each sum to take its root. The longest go in parts.
---@param rows integer
---@param cols integer
---@param dtype string
---@param chip table
---@return RowPlan
function library.rms_norm(rows, cols, dtype, chip)
  local per_core = ceil_div(rows, chip.cores.vector)
  local padded, longest = round_up(cols, 32 // ops.BYTES[dtype]), dtype == "fp32" and 10240 or 12288
  if padded <= 2000 then
    local together = math.min((UB_BYTES - 1024) // (16 * padded + 260), per_core)
    together = equal_part(per_core, together, 1)
    return { tile = { together, cols }, per_core = ceil_div(per_core, together) }
  elseif padded <= longest then
    return { tile = { 1, cols }, per_core = per_core, scalar_reductions = true }
  end
  return { tile = { 1, equal_part(cols, longest, 16) } }
end

--- SwiGlu cuts the result into tiles that double-buffer all of UB, whole 512 bytes wide. It takes
--- the shape that uses the most cores, and then the one with the fewest tiles.
---@param rows integer
---@param cols integer of the result
---@param dtype string
---@param chip table
---@return RowPlan
function library.swiglu(rows, cols, dtype, chip)
  local bytes = ops.BYTES[dtype]
  local line, block = 512 // bytes, 32 // bytes
  local room = UB_BYTES // (bytes == 2 and 20 or 28) // block * block
  local best, best_count
  local width = cols <= room and cols or room // line * line
  while width > 0 do
    local height = math.min(room // round_up(width, block), rows)
    local count = ceil_div(rows, height) * ceil_div(cols, width)
    local is_short_of_cores = best and best_count < chip.cores.vector
    if not best or (is_short_of_cores and count > best_count)
      or (count >= chip.cores.vector and count < best_count) then
      best, best_count = { height, width }, count
    end
    width = height < rows and (width - 1) // line * line or 0
  end
  return { tile = best }
end

--- DynamicQuant fills UB with rows before it takes another core, if their length suits its wide
--- instructions. Other rows are shared equally and worked on singly, and the longest in parts.
---@param rows integer
---@param cols integer
---@param chip table
---@return RowPlan
function library.dynamic_quant(rows, cols, chip)
  local ROOM = 255 * 64 -- elements that one instruction can cover
  if cols >= 128 and cols <= ROOM and cols % 8 == 0 then
    local together = math.min(ROOM // cols, rows)
    local per_core = ceil_div(rows, math.min(rows // together, chip.cores.vector))
    together = equal_part(per_core, together, 1)
    return { tile = { together, cols }, per_core = ceil_div(per_core, together) }
  elseif 11 * round_up(cols, 16) <= UB_BYTES - 1024 then
    local per_core = ceil_div(rows, chip.cores.vector)
    local together = math.min((UB_BYTES - 1024) // (11 * round_up(cols, 16)), 255)
    return { tile = { 1, cols }, per_core = per_core, stored_together = equal_part(per_core, together, 1) }
  end
  return { tile = { 1, (UB_BYTES - 1024) // 19 // 128 * 128 } }
end

--- SoftmaxV2 gives each core an equal run of rows, as many at a time as UB double-buffers. A longer
--- row stays on its core, and goes in parts. Only the tiling for the A2's successor is published.
---@param rows integer
---@param cols integer
---@param dtype string
---@param chip table
---@return RowPlan
function library.softmax(rows, cols, dtype, chip)
  local bytes, room_bytes = ops.BYTES[dtype], UB_BYTES - 1024
  local together = room_bytes // (round_up(cols, 32 // bytes) * (4 * bytes + 4))
  if together == 0 then
    return { tile = { 1, room_bytes // (5 * bytes + 4) // 32 * 32 } }
  end
  return { tile = { equal_part(ceil_div(rows, chip.cores.vector), together, 1), cols } }
end

return library
