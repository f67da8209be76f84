-- The blocks into which the vendor's MatMulV3 and BatchMatMulV3 cut a product of floats.
--
-- The *base block* is what one instruction multiplies. A core takes one base block of the result at
-- a time, and loads A and B into L1 in *steps* of several base blocks along K.
local ops = require "ops"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local blocks = {}

---@class Block
---@field m integer
---@field n integer
---@field k integer

local FRACTAL = 16
local L0_HALF_BYTES = 32 * 1024 -- L0A and L0B each hold two pieces of this size
local L0C_ELEMENTS = 128 * 256
local L1_HALF_BYTES = 256 * 1024 -- A and B get one half each
local BIAS_COLUMNS = 256

--- Whether rows of `length` elements are whole multiples of 256 bytes, and so load at full speed.
---@param p Product
---@param length integer
---@return boolean
function blocks.is_aligned(p, length)
  return length * p.bytes % 256 == 0
end

---@param p Product
---@param block { m: integer, n: integer }
---@return integer
function blocks.count(p, block)
  return ceil_div(p.m, block.m) * ceil_div(p.n, block.n)
end

--- The longest K with which both pieces of an m x n block are double-buffered in L0.
local function deepest(p, m, n)
  return L0_HALF_BYTES // (math.max(m, n) * p.bytes) // FRACTAL * FRACTAL
end

--- One core's share of an axis, when the other axis is in `other_parts` already.
local function share(p, length, other_parts, most)
  local parts = math.max(p.cores // other_parts, 1)
  return math.min(round_up(math.max(length // parts, 1), FRACTAL), most)
end

--- 128 x 256 fills L0C. It stands upright where a transposed operand makes that load less.
local function full_block(p)
  local upright = p.trans_a and p.trans_b
  if p.trans_a ~= p.trans_b and not p.nz_b then
    local long = p.cores // 2 * 256
    if math.min(p.m, p.n) >= long then
      upright = ceil_div(p.m, 256) * p.n + ceil_div(p.n, 128) * p.m
        < ceil_div(p.m, 128) * p.n + ceil_div(p.n, 256) * p.m
    else
      upright = p.m > p.n
    end
  end
  return { m = upright and 256 or 128, n = upright and 128 or 256, k = 128 // p.bytes }
end

--- Shrinks the side along which `limit` makes more blocks, until every core has one.
local function spread(p, block, limit)
  local down, across = ceil_div(p.m, limit.m), ceil_div(p.n, limit.n)
  local m = down < across and block.m or share(p, p.m, across, limit.m)
  local n = down < across and share(p, p.n, down, limit.n) or block.n
  return { m = math.min(m, round_up(p.m, FRACTAL)), n = math.min(n, round_up(p.n, FRACTAL)), k = block.k }
end

--- Of the blocks that `fit` makes of these {m, n}, the first with which the busiest core loads least.
local function lightest(p, sizes, fit)
  local best, least
  for _, size in ipairs(sizes) do
    local block = fit { m = size[1], n = size[2], k = deepest(p, size[1], size[2]) }
    local load = (block.m + block.n) * ceil_div(blocks.count(p, block), p.cores)
    if not best or load < least then
      best, least = block, load
    end
  end
  return best
end

--- Where both operands are rewritten as NZ first, any size loads well, so the cores get equal shares.
local function even_block(p)
  if p.m >= 128 then
    local across = math.max(p.cores // ceil_div(p.m, 128), 1)
    return { m = 128, n = math.min(round_up(ceil_div(p.n, across), FRACTAL), 256), k = 128 // p.bytes }
  end
  local m = round_up(p.m, FRACTAL)
  local widest = p.has_bias and BIAS_COLUMNS or L0C_ELEMENTS // m // FRACTAL * FRACTAL
  local n = math.min(math.max(share(p, p.n, 1, widest), p.m >= 64 and 128 or 1024), widest)
  if n > 256 and ceil_div(p.n, n) % p.cores < ceil_div(p.n, 256) % p.cores then
    n = 256 -- its last round keeps more cores busy
  end
  return deepest(p, m, n) > 0 and { m = m, n = n, k = deepest(p, m, n) }
    or { m = 128, n = 256, k = 128 // p.bytes }
end

--- A side may take any size if it crosses its operand's rows, or if that operand is rewritten as
--- NZ. A side that runs along the rows keeps to multiples of 256 bytes.
local function small_block(p, full)
  local a_aligned = blocks.is_aligned(p, p.trans_a and p.m or p.k)
  local b_aligned = blocks.is_aligned(p, p.trans_b and p.k or p.n)
  local function share_m(block)
    return { m = share(p, p.m, ceil_div(p.n, block.n), math.min(block.m, 128)), n = block.n, k = block.k }
  end
  if not a_aligned and not b_aligned then
    return even_block(p)
  elseif p.trans_b and not p.trans_a then
    return lightest(p, { { 64, 64 }, { 128, 128 }, { 128, 256 } }, function(block)
      return spread(p, block, block)
    end)
  elseif not a_aligned then
    return p.trans_b and even_block(p) or share_m(full)
  elseif not p.trans_a then
    local block = lightest(p, { { 128, 256 }, { 128, 128 }, { 64, 512 } }, share_m)
    return b_aligned and block or spread(p, { m = block.m, n = block.n, k = full.k }, full)
  elseif p.trans_b or not b_aligned then
    return { m = full.m, n = share(p, p.n, ceil_div(p.m, full.m), 256), k = full.k }
  end
  return full
end

--- Cuts a small product's block back to what L0C holds.
local function within_l0c(p, block)
  local function is_between(length)
    return length > 128 and length < 256
  end
  local m, n = block.m, block.n
  if is_between(p.m) and n > 128 then
    n = 128
  elseif is_between(p.n) and m > 128 then
    m = 128
  elseif m * n > L0C_ELEMENTS then
    m, n = is_between(m) and 128 or m, is_between(n) and 128 or n
  end
  return { m = math.min(m, L0C_ELEMENTS // n // FRACTAL * FRACTAL), n = n, k = block.k }
end

--- The base block of MatMulV3: a full one, unless the product is narrow or would leave cores idle.
---@param p Product
---@return Block
function blocks.base(p)
  local block = full_block(p)
  local count = (round_up(p.m, 128) // block.m) * (round_up(p.n, 256) // block.n)
  if count < p.cores or math.min(p.m, p.n) < 256 then
    block = within_l0c(p, small_block(p, block))
  end
  block.n = p.has_bias and math.min(block.n, BIAS_COLUMNS) or block.n
  return block
end

--- On 24 cores, a full block is made lower if that fills the last of a few rounds, or evens out a
--- few rows of blocks.
---@param p Product
---@param block Block
---@return integer m
function blocks.balanced_height(p, block)
  if p.cores ~= 24 or p.trans_a or block.m * block.n ~= L0C_ELEMENTS or block.k * p.bytes ~= 128 then
    return block.m
  end
  local count, down = blocks.count(p, block), ceil_div(p.m, block.m)
  if count < 4 * p.cores then
    down = round_up(count, p.cores) // ceil_div(p.n, block.n)
  elseif p.m <= 128 or p.m > 672 then
    return block.m
  end
  return round_up(ceil_div(p.m, down), FRACTAL)
end

--- Makes the longer of two steps a multiple of the shorter.
---@param a integer
---@param b integer
---@return integer a
---@return integer b
function blocks.nested(a, b)
  return math.max(a // b * b, math.min(a, b)), math.max(b // a * a, math.min(a, b))
end

--- The steps of A and B along K, in elements. Each double-buffers its half of L1, in whole 512 or
--- 256 bytes along K. A bias takes its room from the narrower side.
---@param p Product
---@param block Block
---@return integer a_k
---@return integer b_k
function blocks.steps(p, block)
  local base_bytes = block.k * p.bytes
  local a_depth, b_depth = L1_HALF_BYTES // (block.m * base_bytes), L1_HALF_BYTES // (block.n * base_bytes)
  local used_bytes = (a_depth * block.m + b_depth * block.n) * base_bytes
  local is_tight = p.has_bias and used_bytes + 4 * BIAS_COLUMNS > 2 * L1_HALF_BYTES
  local function step(depth, yields)
    local bytes = math.max(depth // (yields and 4 or 2), 1) * base_bytes
    local unit = bytes > 512 and 512 or 256
    local is_trimmed = bytes < p.k * p.bytes and bytes > unit and unit % base_bytes == 0
    return (is_trimmed and bytes // unit * unit or bytes) // p.bytes
  end
  return blocks.nested(step(a_depth, is_tight and block.m <= block.n),
    step(b_depth, is_tight and block.m > block.n))
end

--- Whether both operands take the shorter step: on 24 cores, for full 16-bit blocks that divide the
--- product, if K is no power of two.
---@param p Product
---@param block Block
---@return boolean
function blocks.prefers_equal_steps(p, block)
  local function is_whole(length)
    return length % 256 == 0 and length >= 768 and length % 16384 ~= 0
  end
  return p.cores == 24 and p.bytes == 2 and p.batch == 1 and block.m * block.n == L0C_ELEMENTS
    and is_whole(p.m) and is_whole(p.n) and p.m * p.n > L0C_ELEMENTS * p.cores
    and p.k % 256 == 0 and p.k & (p.k - 1) ~= 0
end

--- The power of two, from `most` down to `least`, that pads `length` least. The larger wins a tie.
local function snuggest(length, least, most)
  local best = FRACTAL
  while best < math.min(length, most) do
    best = 2 * best
  end
  local size = best // 2
  while size >= least do
    best = round_up(length, size) < round_up(length, best) and size or best
    size = size // 2
  end
  return best
end

--- A block of a batch whose sides are at most `limit_bytes` long, or half that across long rows.
local function batch_block(p, limit_bytes)
  local most = limit_bytes // p.bytes
  local most_across_k = p.k >= 32 and most // 2 or most
  local piece = L0_HALF_BYTES // p.bytes
  local m = p.trans_a and snuggest(p.m, math.max(piece // math.min(p.n, 512), 32), most)
    or round_up(ceil_div(p.m, ceil_div(p.m, most_across_k)), FRACTAL)
  local n = snuggest(p.n, math.max(math.min(piece // m, 512 // p.bytes), 32),
    p.trans_b and most_across_k or most)
  while m * n > L0C_ELEMENTS or (p.has_bias and n > BIAS_COLUMNS) do
    n = n // 2
  end
  return { m = m, n = n, k = math.min(deepest(p, m, n), round_up(p.k, FRACTAL)) }
end

--- The base block of BatchMatMulV3. The batch keeps the cores busy, so small matrices are not
--- spread over them, but cut into blocks as large as L0 allows.
---@param p Product
---@return Block
function blocks.batched(p)
  local block = blocks.base(p)
  if p.m >= 256 and p.n > 256 and block.m % 128 == 0 and block.n % 128 == 0 and block.n <= 256 then
    return block
  end
  local large, small = batch_block(p, 2048), batch_block(p, 1024)
  local function busy_share(candidate)
    local count = p.batch * blocks.count(p, candidate)
    return count / round_up(count, p.cores)
  end
  local feeds_cores = busy_share(large) < 0.6 and busy_share(small) > busy_share(large)
  local loads_less = 1 / small.m + 1 / small.n < 1 / large.m + 1 / large.n
  return p.bytes == 2 and (feeds_cores or loads_less) and small or large
end

return blocks
