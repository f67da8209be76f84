-- The schedule of the vendor's QuantBatchMatmulV3, which multiplies int8.
local ops = require "ops"
local blocks = require "library_blocks"
local patches = require "library_patches"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local quant = {}

local L0C_ELEMENTS = 128 * 256
local L1_BYTES = 512 * 1024 - 256 -- what an operator is told that it has

-- A side of the block takes one of these sizes, by how it lies in GM.
local ACROSS_ROWS = { 64, 80, 96, 128, 192, 256, 320, 384, 512 }
local ALONG_ROWS = { 128, 256, 512 }
local ALONG_FRACTALS = { 64, 96, 128, 160, 192, 256, 320, 384, 512 }

local function widest(p)
  return p.has_bias and 256 or 512
end

--- A few tokens against NZ weights: the cores share the columns, in one round if they can.
local function decode_block(p)
  local m, n = round_up(p.m, 16), round_up(ceil_div(p.n, p.cores), 32)
  if n > math.min(widest(p), L0C_ELEMENTS // m) then
    return { m = m, n = 256 }
  end
  -- With more rows, wider blocks read A less often, and four fifths of the cores still fill HBM.
  for _, wide in ipairs(m > 16 and n >= 64 and { 256, widest(p) } or {}) do
    local count = ceil_div(p.n, wide)
    if count <= p.cores and count >= 0.8 * p.cores then
      return { m = m, n = wide }
    end
  end
  return { m = m, n = math.max(n, 64) }
end

local function clipped(p, m, n)
  return {
    m = math.min(m, round_up(p.m, p.trans_a and 32 or 16)),
    n = math.min(n, round_up(p.n, 32)),
  }
end

--- Whether `block` should replace `best`, in a product with work for most of the cores. Loading a
--- tenth less decides. With loads alike, so does a side of 256 along a transposed A's rows, or giving
--- the busiest core a tenth less to do.
local function loads_or_waits_less(p, block, best)
  local function loads(b)
    return p.m * ceil_div(p.n, b.n) + p.n * ceil_div(p.m, b.m)
  end
  local function busiest(b)
    return b.m * b.n * ceil_div(blocks.count(p, b), p.cores)
  end
  local is_alike, fills_lines = 0.9 * loads(block) <= loads(best), p.trans_a and block.m == 256
  return loads(block) < 0.9 * loads(best)
    or (is_alike and (fills_lines and block.n == 128 or busiest(block) < 0.9 * busiest(best)))
end

--- The same for a product of few blocks: the more cores in one round, the better.
local function feeds_more_cores(p, block, best)
  local count, so_far = blocks.count(p, block), blocks.count(p, best)
  return (count > so_far and count <= p.cores) or (count == so_far and block.n > best.n)
end

local function searched_block(p)
  local fewest = math.min(blocks.count(p, { m = 128, n = 256 }), blocks.count(p, { m = 256, n = 128 }))
  local is_small = fewest <= p.cores // 2 and p.k >= 512 and not p.trans_a and (p.trans_b or p.nz_b)
  local is_better = is_small and feeds_more_cores or loads_or_waits_less
  local best = clipped(p, 128, 256)
  for _, m in ipairs(p.trans_a and ALONG_ROWS or ACROSS_ROWS) do
    for _, n in ipairs(p.trans_b and ACROSS_ROWS or p.nz_b and ALONG_FRACTALS or ALONG_ROWS) do
      local block = clipped(p, m, n)
      local is_allowed = block.m * block.n <= L0C_ELEMENTS and block.n <= widest(p)
        and block.n % 32 == 0 and (p.k > 2048 or n <= 128 or n % 128 == 0)
      best = is_allowed and is_better(p, block, best) and block or best
    end
  end
  return best
end

--- The steps along K. Each side may double-buffer half of L1, but the shorter step is whole 256
--- bytes, and the longer stays near it for a small block, whose first loads nothing hides.
local function steps(p, block)
  local a, b = L1_BYTES // (2 * block.m * block.k), L1_BYTES // (2 * block.n * block.k)
  local needs_room = p.has_bias or not p.scales_on_vector
  if (a * block.m + b * block.n) * block.k + (needs_room and 8 * block.n or 0) >= L1_BYTES then
    a, b = a >= b and a // 2 or a, a >= b and b or b // 2
  end
  a, b = math.max(a // 2, 1) * block.k, math.max(b // 2, 1) * block.k
  local shorter = math.min(a, b, p.k <= 512 and 256 or math.maxinteger) // 256 * 256 // block.k * block.k
  if shorter == 0 then
    return blocks.nested(a, b)
  end
  local narrower = math.min(block.m, block.n)
  local times = math.min(math.max(a, b) // shorter, narrower < 64 and 1 or narrower < 128 and 2 or 1024)
  a, b = a >= b and times * shorter or shorter, a >= b and shorter or times * shorter
  -- Where K crosses an operand's rows, a short step loads as well, and starts the cube sooner.
  local short = shorter % (2 * block.k) == 0 and 2 * block.k or math.maxinteger
  return p.trans_a and math.min(a, short) or a, (p.trans_b or p.nz_b) and b or math.min(b, short)
end

--- Each core takes a run of blocks. The runs go the way in which fewer cores start on one panel.
---@param p Product
---@param block { m: integer, n: integer }
---@return { order: string, patch: integer[]? }
function quant.order(p, block)
  local patch = patches.of_integers(p, block)
  local down, across = table.unpack(patch or { ceil_div(p.m, block.m), ceil_div(p.n, block.n) })
  local half = math.max(math.min(p.cores, down * across) // 2, 1)
  local is_flat = across * block.n > 5 * math.min(down * block.m, p.m)
  local by_columns = down % half == 0 or (is_flat and across % half ~= 0)
  return { order = by_columns and "columns" or "rows", patch = patch }
end

---@param p Product
---@return Schedule
function quant.schedule(p)
  local is_decode = p.m <= 64 and p.nz_b and not p.trans_a and p.k % 128 == 0
  local block = is_decode and decode_block(p) or searched_block(p)
  block.k = 1024
  while block.k * math.max(block.m, block.n) > 32 * 1024 do
    block.k = block.k // 2
  end
  local schedule = quant.order(p, block)
  schedule.block, schedule.a_k, schedule.b_k = block, steps(p, block)
  return schedule
end

return quant
