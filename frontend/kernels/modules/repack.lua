-- Rewrites a product's operands in NZ order on the vector cores, before the cube cores read them.
--
-- Rows that do not start on whole requests load at about half speed, and a product reads each operand
-- many times. NZ order always loads at full speed.
local ops = require "ops"

local repack = {}

repack.CHOICES = { "auto", "none", "a", "b", "both" }

local TILE_SIDE = 128         -- An operand is read about once for this much of the other's width.
local READS_IN_A_REWRITE = 2  -- A rewrite takes as long as this many slow reads lose.
local LEAST_BYTES = 3 << 20   -- of slow reads for each core, to pay for starting the vector cores

--- Which operands are worth rewriting, as one of CHOICES.
---@param a Tensor
---@param b Tensor
---@param options { trans_a?: boolean, trans_b?: boolean, nz_a?: boolean, nz_b?: boolean }
---@param chip table
---@return string
function repack.worthwhile(a, b, options, chip)
  local function saved_bytes(x, is_nz, other_width)
    local row_bytes = x:dim(-1) * ops.BYTES[x.dtype]
    if is_nz or row_bytes % chip.dma.min_request_bytes == 0 or row_bytes < chip.dma.min_request_bytes then
      return 0
    end
    local reads = math.max(ops.ceil_div(other_width, TILE_SIDE) - READS_IN_A_REWRITE, 0)
    return 1.0 * reads * row_bytes * x:dim(-2) * (#x.shape > 2 and x:dim(0) or 1)
  end
  local of_a = saved_bytes(a, options.nz_a, b:dim(options.trans_b and -2 or -1))
  local of_b = saved_bytes(b, options.nz_b, a:dim(options.trans_a and -1 or -2))
  if of_a + of_b <= LEAST_BYTES * chip.cores.cube then
    return "none"
  end
  return repack.choice(of_a > 0, of_b > 0)
end

---@param of_a boolean
---@param of_b boolean
---@return string
function repack.choice(of_a, of_b)
  return of_a and (of_b and "both" or "a") or (of_b and "b" or "none")
end

local function rewritten(x)
  local workspace = tensor(x.dtype, x.shape, { layout = "nz" })
  assemble(copy(x), #x.shape == 3 and { 0, 0, 0 } or { 0, 0 }, workspace)
  return workspace
end

--- The operands as the cube cores will read them. None starts until every rewrite has ended.
---@param a Tensor
---@param b Tensor
---@param choice "none"|"a"|"b"|"both"
---@return Tensor a
---@return Tensor b
function repack.operands(a, b, choice)
  if choice ~= "none" then
    a, b = choice ~= "b" and rewritten(a) or a, choice ~= "a" and rewritten(b) or b
    submit()
  end
  return a, b
end

return repack
