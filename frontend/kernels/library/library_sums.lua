-- The loops of the vendor's products that split K. A core holds a square of one operand in L1, streams
-- the other past it, and adds each partial product to fp32 sums in GM. library_split_k has the sizes.
local ops = require "ops"

local ceil_div = ops.ceil_div

local sums = {}

---@class Operands
---@field a Tensor
---@field b Tensor
---@field bias? Tensor [1, n]

---@alias Range integer[] the first index, and the one after the last

---@return Range
local function range(first, length, limit)
  return { first, math.min(first + length, limit) }
end

local function part(x, transposed, rows, cols)
  if transposed then
    rows, cols = cols, rows
  end
  return view(x, { rows[2] - rows[1], cols[2] - cols[1] }, { rows[1], cols[1] })
end

--- States the tile, and that one task streams all that a held square meets.
local function hold(block, held, streamed_length)
  local MOST_BLOCKS = 256 -- A longer task would save under 1% of its loads.
  cube_tile { { block.m, held.m }, { block.k, held.k }, { block.n, held.n } }
  option("cube_l1_reuse", math.min(ceil_div(streamed_length, block.n), MOST_BLOCKS))
end

--- Sums the product over these ranges of m, n and k into `dest`, `step` of K at a time.
local function accumulate(p, operands, m, n, k, step, dest, origin)
  for first in loop(k[1], k[2], step) do
    local depth = range(first, step, k[2])
    local bias = first == 0 and operands.bias and part(operands.bias, false, { 0, 1 }, n) or nil
    local partial = matmul(part(operands.a, p.trans_a, m, depth), part(operands.b, p.trans_b, depth, n),
      "fp32", { trans_a = p.trans_a, trans_b = p.trans_b, bias = bias })
    assemble(partial, origin, dest, { add = first > k[1] })
  end
end

--- Each core sums its own region of the result.
---@param p Product
---@param operands Operands
---@param block Block
---@param plan SplitPlan
---@param out_dtype string
---@return Tensor
function sums.within_cores(p, operands, block, plan, out_dtype)
  local region, held = plan.region, plan.held
  local result, across = tensor("fp32", { p.m, p.n }), ceil_div(p.n, region.n)
  hold(block, held, region.n)
  for core in loop(0, ceil_div(p.m, region.m) * across, 1, { group = true }) do
    local rows = range(core // across * region.m, region.m, p.m)
    local cols = range(core % across * region.n, region.n, p.n)
    for row in loop(rows[1], rows[2], held.m) do
      accumulate(p, operands, range(row, held.m, rows[2]), cols, { 0, p.k }, held.k, result, { row, cols[1] })
    end
  end
  return cast(result, out_dtype)
end

--- The cores go through the regions together. Each sums its part of K into a buffer of its own, and
--- the vector cores add the buffers while the next region fills a second set.
---@param p Product
---@param operands Operands
---@param block Block
---@param plan SplitPlan
---@param out_dtype string
---@return Tensor
function sums.across_cores(p, operands, block, plan, out_dtype)
  local region, held, parts = plan.region, plan.held, plan.parts
  local steps, buffers, done = ceil_div(p.k, held.k), {}, 0
  local function summed(rows, cols)
    done = done + 1
    local buffer = buffers[done % 2] or tensor("fp32", { parts * region.m, region.n })
    buffers[done % 2] = buffer
    for core in loop(0, parts, 1, { group = true }) do
      local k = { core * steps // parts * held.k, math.min((core + 1) * steps // parts * held.k, p.k) }
      accumulate(p, operands, rows, cols, k, held.k, buffer, { core * region.m, 0 })
    end
    local shape, total = { rows[2] - rows[1], cols[2] - cols[1] }, nil
    for core = 0, parts - 1 do
      local own = view(buffer, shape, { core * region.m, 0 })
      total = total and total + own or own
    end
    return cast(total, out_dtype)
  end

  hold(block, held, held.n > block.n and region.m or region.n)
  local bands = {}
  for row = 0, p.m - 1, region.m do
    local band = {}
    for col = 0, p.n - 1, region.n do
      band[#band + 1] = summed(range(row, region.m, p.m), range(col, region.n, p.n))
    end
    bands[#bands + 1] = cat(band, 1)
  end
  return cat(bands, 0)
end

return sums
