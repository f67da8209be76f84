-- Matrix products on the schedule that the vendor's operator library would choose:
--
--   local c = library_matmul.product(a, b, "fp16", { trans_b = true }, chip)
--
-- This module picks the operator and its variant, and states the result to the compiler. The rules
-- follow release 9.0 of hicann/ops-nn; the manual's page on the vendor's library cites them.
local ops = require "ops"
local blocks = require "library_blocks"
local patches = require "library_patches"
local quant = require "library_quant_matmul"
local split = require "library_split_k"
local sums = require "library_sums"
local repack = require "repack"
local tiling = require "tiling"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local library = {}

---@class Product what the rules know of a product and of the chip
---@field batch integer
---@field m integer
---@field n integer
---@field k integer
---@field bytes integer of an operand's element
---@field out_bytes integer
---@field trans_a boolean
---@field trans_b boolean
---@field nz_a boolean
---@field nz_b boolean
---@field has_bias boolean
---@field scales_on_vector boolean an int8 product leaves its scaling to the vector cores
---@field cores integer
---@field l2_bytes integer

---@class Schedule
---@field block Block the base block
---@field a_k? integer A's step along K in L1
---@field b_k? integer
---@field order? string
---@field patch? integer[]
---@field reuse? integer blocks that one load of B serves
---@field split? SplitPlan

local LONGEST_ROW = 65535 -- elements between the rows of a load that converts ND to NZ
local MOST_REUSE = 256    -- A longer task would save under 1% of its loads.

--- Rows of these lengths become NZ at full speed on their way into L1.
local function is_quick_row(bytes)
  return bytes == 384 or (bytes <= 256 and bytes % 32 == 0)
end

--- Whether the vector cores first rewrite an ND operand of `rows` x `cols`, as stored, in NZ order.
local function needs_nz_pass(p, rows, cols, splits_k)
  local bytes = cols * p.bytes
  if cols > LONGEST_ROW then
    return true
  elseif blocks.is_aligned(p, cols) or is_quick_row(bytes) or p.batch > 1 or (splits_k and bytes >= 384) then
    return false
  end
  local is_short = bytes <= 192 or (bytes <= 384 and cols % 2 == 0) or (bytes <= 512 and cols % 4 == 0)
  return p.bytes == 2 or (rows > 8192 and cols > 1 and is_short)
end

--- Whether B is read so often, with rows a multiple of 16,384 apart, that it is rewritten too.
local function b_clashes_in_l2(p)
  if p.bytes ~= 2 or p.nz_b or p.batch > 1 or p.m < 4096 then
    return false
  elseif p.trans_b then
    return not p.trans_a and p.k == 16384 and p.m <= 4480 and p.n >= 7168 and p.cores >= 24
  end
  return p.n % 16384 == 0 and p.k >= 6656 and (p.m > 4096 or p.cores >= 24)
end

--- The variants in which one operand is loaded whole and stays in L1, or nil.
local function full_load(p, block)
  local whole_k = round_up(p.k, block.k)
  local line = 256 // p.out_bytes
  local stores_badly = p.n < 256 and p.n % line ~= 0 and line % p.n ~= 0 and p.m >= 512 * p.cores
    and math.max(p.n, p.k) * p.bytes >= 32
    and (p.out_bytes == 4 or (not p.trans_a and (p.k * p.bytes < 256 or blocks.is_aligned(p, p.k))))
  local loads_quickly = is_quick_row(p.n) and (not p.trans_b or is_quick_row(p.k * p.bytes))
    and not needs_nz_pass(p, p.k, p.trans_b and p.k or p.n)
  if p.k <= 256 and (stores_badly or (loads_quickly and p.m > 16 * math.max(p.k, p.n))) then
    local narrow = { m = block.m, n = math.min(block.n, round_up(p.n, 16)), k = block.k }
    while (2 * narrow.m + narrow.n) * whole_k * p.bytes > 511 * 1024 and narrow.m > 16 do
      narrow.m = round_up(narrow.m // 2, 16)
    end
    local per_core = ceil_div(blocks.count(p, narrow), p.cores)
    local reuse = ceil_div(per_core, ceil_div(per_core, MOST_REUSE))
    return { block = narrow, a_k = whole_k, b_k = whole_k, reuse = reuse }
  end
  local is_few_rows = p.bytes == 4 and p.trans_b and not p.trans_a and p.m <= 16 and p.n > 16
    and p.n <= 16 * p.cores and p.k >= 4096 and p.k <= 7552 and p.k % 128 == 0
  if is_few_rows and (p.m < 8 or not split.across_cores(p)) then
    return { block = { m = 16, n = 16, k = 256 }, a_k = round_up(p.k, 256), b_k = 256, order = "rows" }
  end
  return nil
end

--- The order of MatMulV3's blocks, and whether no patch would fit L2.
local function ordered(p, block)
  local fits = patches.fits_whole(p)
  if p.batch > 1 and fits then
    return { order = "rows" }, false
  end
  local patch = not fits and patches.of_floats(p, block)
  return { order = "diagonal", patch = patch or patches.of_one_round(p) }, not fits and not patch
end

--- The schedule of MatMulV3 or BatchMatMulV3.
local function float_schedule(p, may_split)
  local block = p.batch > 1 and blocks.batched(p) or blocks.base(p)
  local a_k, b_k = blocks.steps(p, block)
  block.m = p.batch > 1 and block.m or blocks.balanced_height(p, block)
  if blocks.prefers_equal_steps(p, block) then
    a_k, b_k = math.min(a_k, b_k), math.min(a_k, b_k)
  end
  local schedule, outgrows_l2 = ordered(p, block)
  schedule.block, schedule.a_k, schedule.b_k = block, a_k, b_k
  if p.batch > 1 or p.nz_a or (p.nz_b and p.bytes == 2) then
    return schedule
  end

  local loaded_whole = full_load(p, block)
  if loaded_whole or not may_split then
    return loaded_whole or schedule
  end
  local plan = not b_clashes_in_l2(p) and split.within_cores(p, outgrows_l2) or split.across_cores(p)
  return plan and { block = split.block(p), split = plan } or schedule
end

--- What the library would do with a product, apart from rewriting its operands.
---@param p Product
---@param may_split boolean
---@return Schedule
function library.schedule(p, may_split)
  return p.bytes == 1 and quant.schedule(p) or float_schedule(p, may_split)
end

local function describe(a, b, out_dtype, options, chip)
  local trans_a, trans_b = options.trans_a or false, options.trans_b or false
  return {
    batch = math.max(#a.shape > 2 and a:dim(0) or 1, #b.shape > 2 and b:dim(0) or 1),
    m = a:dim(trans_a and -1 or -2), k = a:dim(trans_a and -2 or -1), n = b:dim(trans_b and -2 or -1),
    bytes = ops.BYTES[a.dtype], out_bytes = ops.BYTES[out_dtype],
    trans_a = trans_a, trans_b = trans_b, nz_a = options.nz_a or false, nz_b = options.nz_b or false,
    has_bias = options.bias ~= nil,
    scales_on_vector = out_dtype == "bf16" or options.scales_on_vector or false,
    cores = chip.cores.cube, l2_bytes = chip.l2.size_mib * 1024 * 1024,
  }
end

--- Which operands the library rewrites as NZ first. Tiny ones are read as they are.
local function repacked(p, a, b, splits_k)
  local function loads_badly(x, is_nz)
    return not is_nz and needs_nz_pass(p, x:dim(-2), x:dim(-1), splits_k)
  end
  if p.bytes == 1 or math.max(p.m, p.n) * p.k <= LONGEST_ROW then
    return "none"
  end
  return repack.choice(loads_badly(a, p.nz_a), loads_badly(b, p.nz_b) or b_clashes_in_l2(p))
end

--- The library's two buffers for an operand go on alternating from one block to the next. A task
--- always starts in the first, so after an odd number of steps it must go on to a second block.
local function blocks_in_a_task(p, steps)
  for _, step in ipairs(steps) do
    if ceil_div(p.k, step) % 2 == 1 then
      return 2
    end
  end
  return 1
end

local function is_stated(count)
  return count ~= nil and count ~= "auto"
end

--- Whether fp32 sums of two axes, cast at the end, give what is asked for.
local function can_sum_in_gm(a, b, out_dtype, options)
  return #a.shape == 2 and #b.shape == 2 and not options.scale and not options.relu
    and (not options.bias or (type(options.bias) ~= "number" and #options.bias.shape == 2
      and options.bias:dim(0) == 1 and options.bias:dim(1) == b:dim(options.trans_b and 0 or 1)))
    and (out_dtype == "fp32" or out_dtype == a.dtype)
end

--- The product on a schedule that keeps K whole. `steps` are those along K that it will have.
local function in_blocks(p, a, b, out_dtype, options, schedule, steps)
  option("cube_l1_reuse", schedule.reuse or 1)
  option("cube_nbuffer", schedule.order and blocks_in_a_task(p, steps) or 1)
  if not is_stated(options.swizzle) then
    options.order, options.patch = schedule.order, schedule.patch
  end
  return matmul(a, b, out_dtype, options)
end

--- The product with a tile that the user has set, given as cube_tile returns it.
local function with_stated_tile(p, a, b, out_dtype, options, tile)
  local m0, m1, k0, k1, n0, n1 = table.unpack(tile)
  local block = { m = m1, k = k0, n = n1 }
  if p.bytes > 1 and m0 == m1 and n0 == n1 then
    options.l1_k = { blocks.steps(p, block) }
  end
  local schedule = p.bytes == 1 and quant.order(p, block) or ordered(p, block)
  return in_blocks(p, a, b, out_dtype, options, schedule, { k1, table.unpack(options.l1_k or {}) })
end

local function with_own_tile(p, a, b, out_dtype, options, may_repack)
  local may_split = not is_stated(options.split_k)
  local has_own_order = not is_stated(options.swizzle) -- A split goes through regions, and has no swizzle.
  local schedule = library.schedule(p,
    may_split and has_own_order and can_sum_in_gm(a, b, out_dtype, options))
  local block, plan = schedule.block, schedule.split
  a, b = repack.operands(a, b, may_repack and repacked(p, a, b, plan and plan.parts) or "none")
  if plan then
    local summed = plan.parts and sums.across_cores or sums.within_cores
    return summed(p, { a = a, b = b, bias = options.bias }, block, plan, out_dtype)
  end
  cube_tile { block.m, { block.k, schedule.a_k, schedule.b_k }, block.n }
  options.split_k = may_split and 1 or options.split_k
  return in_blocks(p, a, b, out_dtype, options, schedule, { schedule.a_k, schedule.b_k })
end

--- As matmul(a, b, out_dtype, options), with the vendor's schedule. A tile, `split_k` or `swizzle`
--- that the user has stated wins. It leaves the cube tile and its merge options at their defaults.
---
--- Besides matmul's own, `options` may have `nz_a` and `nz_b`, if that operand is stored as NZ;
--- `as_stored`, to rewrite neither; and `scales_on_vector`, if the caller goes on to scale int32 sums.
---@param a Tensor
---@param b Tensor
---@param out_dtype string
---@param options table
---@param chip table
---@return Tensor
function library.product(a, b, out_dtype, options, chip)
  local p = describe(a, b, out_dtype, options, chip)
  local given = {
    trans_a = p.trans_a, trans_b = p.trans_b, bias = options.bias, scale = options.scale,
    relu = options.relu, split_k = options.split_k, swizzle = options.swizzle,
  }
  -- Settings override both of these calls, so what they return shows what the user has set.
  local is_set_to_auto = #cube_tile { 16, 32, 32 } == 0
  local stated = cube_tile "auto"
  if is_set_to_auto or not tiling.has_a2_buffers(chip) then
    return matmul(a, b, out_dtype, given)
  end
  local result = #stated > 0 and with_stated_tile(p, a, b, out_dtype, given, stated)
    or with_own_tile(p, a, b, out_dtype, given, not options.as_stored)
  cube_tile "auto"
  option("cube_l1_reuse", 0)
  option("cube_nbuffer", 1)
  return result
end

return library
