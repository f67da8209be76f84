-- When and how the vendor's MatMulV3 splits K. It has two ways, both with base blocks of 128 x 128.
--
-- *Within cores*, each core owns a region of the result. It holds a square of A in L1, streams B past
-- it and adds the partial sums in GM. *Across cores*, each takes a part of K for the whole result.
local ops = require "ops"
local blocks = require "library_blocks"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local split = {}

local LONG_K = 27392

--- The base block of both ways.
---@param p Product
---@return Block
function split.block(p)
  return { m = 128, n = 128, k = 256 // p.bytes }
end

--- Whether K is so long, or its stride so unlucky, that reading A and B less often pays for the sums.
local function wants_regions(p, outgrows_l2)
  local is_large = p.m >= 384 and p.k >= 384 and p.n >= 1024 and p.m * p.k >= 5 * 384 * 384
    and p.m * p.n >= 384 * 1024 * p.cores
  local function is_middling(length)
    return length >= 1280 and length <= 8192
  end
  local clashes_along_k = p.trans_b and not p.trans_a and p.k % 16384 == 0 and p.bytes == 2
    and p.cores == 24 and is_middling(p.m) and is_middling(p.n)
  local clashes_across_k = p.trans_a and not p.trans_b and p.k >= 11000 and blocks.is_aligned(p, p.n)
    and math.min(p.m, p.n) >= 6144 and (p.m % 8192 == 0 or p.n % 8192 == 0)
  return p.k >= LONG_K or (outgrows_l2 and is_large) or clashes_along_k or clashes_across_k
end

--- The least number, from `count` up, that divides the cores; or all of them.
local function dividing_cores(p, count)
  while count < p.cores and p.cores % count ~= 0 do
    count = count + 1
  end
  return math.min(count, p.cores)
end

--- The region of each core, when they stand in `across` columns.
local function region_of(p, across)
  local rows = round_up(ceil_div(p.m, p.cores // across), (p.trans_a and 256 or 32) // p.bytes)
  local cols = round_up(ceil_div(p.n, across), 256 // p.bytes)
  return { m = math.min(rows, p.m), n = math.min(cols, p.n) }
end

--- Regions are up to 3072 wide, so that their sums stay in L2. They are made narrower, down to about
--- 1024, until each core has one.
local function best_region(p, held_rows)
  local bands, across = ceil_div(p.m, held_rows), dividing_cores(p, ceil_div(p.n, 3072))
  local region = region_of(p, across)
  if bands * across >= p.cores and blocks.count(p, region) == p.cores then
    return region
  end
  local best
  across = bands * across >= p.cores and across or math.max(p.cores // bands, 1)
  repeat
    across = dividing_cores(p, across)
    region = region_of(p, across)
    best = (not best or blocks.count(p, region) > blocks.count(p, best)) and region or best
    across = across + 1
  until across > p.cores or blocks.count(p, best) == p.cores or region.n < 1024
  return best
end

---@class SplitPlan
---@field region { m: integer, n: integer } the part of the result that a core works on
---@field held Block what L1 has at once; the operand with the longer side stays
---@field parts? integer the cores among which K is divided, if it is

--- The plan for splitting K within cores, or nil where the library would not.
---@param p Product
---@param outgrows_l2 boolean no patch fits L2
---@return SplitPlan?
function split.within_cores(p, outgrows_l2)
  if not wants_regions(p, outgrows_l2) then
    return nil
  end
  -- A core holds 3 x 3 base blocks of A, or fewer rows and more of K if the result is small.
  local down, deep = 3, 3
  if not p.has_bias and math.min(p.m, p.n) < 384 then
    down, deep = 1, 4
  elseif not p.has_bias and ceil_div(p.m, 384) * ceil_div(p.n, 3072) < p.cores then
    down, deep = 2, 4
  end
  local region = best_region(p, 128 * down)
  if region.m > 256 and region.m <= 384 then
    down, deep = 3, 3
  end
  local busy_share = p.m * p.n / (region.m * region.n * p.cores)
  local is_middling = blocks.is_aligned(p, p.n) and p.n >= 896 and p.n <= 2048
  if region.n < (is_middling and 641 or 512) or busy_share < (is_middling and 0.85 or 0.7) then
    return nil
  end
  return { region = region, held = { m = 128 * down, n = 128, k = deep * split.block(p).k } }
end

--- Among how many cores the library divides K; 1 where it would not.
local function parts_of_k(p)
  local parts = math.min(ceil_div(p.k, 3 * split.block(p).k), p.cores)
  if p.bytes == 4 and math.max(p.m, p.n) <= 64 and p.k >= 6144 then
    return math.min(8 + (p.k - 6144) // 1024 + ceil_div(p.m, 16) + ceil_div(p.n, 16), p.cores)
  end
  -- With B transposed and A not, small blocks load as well as large ones, and so feed the cores.
  local leaves_cores_idle = blocks.count(p, split.block(p)) < p.cores // 2 and p.k >= 384 * p.cores
    and (p.trans_a or not p.trans_b)
  local is_small_gradient = p.trans_a and not p.trans_b and math.max(p.m, p.n) <= 256
    and p.k >= 1000 and p.k <= 4608
  return (leaves_cores_idle or is_small_gradient or p.k >= LONG_K) and parts or 1
end

--- The plan for splitting K across cores, or nil where the library would not. A core holds 3 x 3 base
--- blocks of A, or of B if the result is tall. Regions are as long as lets all cores' sums, and what
--- they read, fill 70% of L2.
---@param p Product
---@return SplitPlan?
function split.across_cores(p)
  local parts, step = parts_of_k(p), 3 * split.block(p).k
  if parts == 1 then
    return nil
  end
  local holds_b = p.m > p.n and p.m >= 128 and p.n * p.bytes % 32 == 0
    and (blocks.is_aligned(p, p.m) or (not blocks.is_aligned(p, p.n) and p.n * p.bytes > 256))
  local short, long = math.min(holds_b and p.n or p.m, 384), holds_b and p.m or p.n
  local room_bytes = p.l2_bytes * 7 // 10 // p.cores - step * short * p.bytes
  local most = round_up(math.max(room_bytes // (step * p.bytes + 4 * short), 1), 128)
  long = math.min(round_up(ceil_div(long, ceil_div(long, most)), 128), long)
  return {
    region = holds_b and { m = long, n = short } or { m = short, n = long },
    held = { m = holds_b and 128 or 384, n = holds_b and 384 or 128, k = step },
    parts = parts,
  }
end

return split
