-- Rotary position embedding of queries and keys: x * cos + rot(x) * sin.
--
-- rot takes each pair (a, b) of a head's features to (-b, a). Here the pair only changes places, and
-- the sign goes to sin, which has no axis of heads.
local ops = require "ops"
local library_layers = require "library_layers"
local library_rows = require "library_rows"
local tiling = require "tiling"

---@param x Tensor
---@return Tensor
local function wide(x)
  return cast(x, "fp32")
end

---@param x Tensor
---@return Tensor
local function swap_halves(x)
  local half = x:dim(-1) // 2
  local shape = { x:dim(0), x:dim(1), x:dim(2), half }
  return cat { view(x, shape, { 0, 0, 0, half }), view(x, shape) }
end

--- A pair of 16-bit features is one word, which is rotated. Wider ones are loaded again, one place to
--- either side. Both are much quicker than parting the pairs and joining them.
---@param x Tensor
---@param is_second Tensor along the last axis
---@return Tensor
local function swap_neighbours(x, is_second)
  if ops.BYTES[x.dtype] == 2 then
    local words = bitcast(x, "uint32")
    return bitcast(words << 16 | words >> 16, x.dtype)
  end
  local flat = reshape(x, { -1 })
  local function rolled(by)
    return reshape(cat { view(flat, { flat:dim(0) - by }, { by }), view(flat, { by }) }, x.shape)
  end
  return where(is_second, rolled(flat:dim(0) - 1), rolled(1))
end

---@param p table
---@param batch integer
---@param heads integer
---@return integer[]
local function laid_out(p, batch, heads)
  return p.layout == "BSND" and { batch, p.length, heads, p.dim } or { batch, heads, p.length, p.dim }
end

--- Declares `cos` or `sin`, and gives it the axes of q.
---@param p table
---@param name string
---@return Tensor
local function declare_factors(p, name)
  local shape = p.per_sequence and { p.batch, p.length, p.dim } or { p.length, p.dim }
  return reshape(input(name, p.dtype, shape), laid_out(p, p.per_sequence and p.batch or 1, 1))
end

---@param p table
local function check(p)
  ops.ensure_counts(p, "batch", "length", "q_heads", "dim")
  ops.ensure(math.type(p.k_heads) == "integer" and p.k_heads >= 0,
    "k_heads is %s; it must be a whole number, or 0 for no keys", p.k_heads)
  ops.ensure(p.dim % 2 == 0, "dim is %d; it must be even, to split into pairs", p.dim)
  ops.ensure_choice(p, "mode", { "half", "interleaved" })
  ops.ensure_choice(p, "layout", { "BSND", "BNSD" })
  ops.ensure_choice(p, "dtype", ops.FLOATS)
end

return kernel {
  sched = "static",
  params = tiling.params {
    batch = 1, length = 1024, q_heads = 32, dim = 128, dtype = "fp16",
    k_heads = 8,          -- 0 for queries alone
    mode = "half",        -- feature i pairs with i + dim / 2; if interleaved, 2i pairs with 2i + 1
    layout = "BSND",      -- [batch, length, heads, dim], or BNSD with the heads second
    per_sequence = false, -- cos and sin have a leading axis of batch
  },
  cases = {
    tiny = { length = 2, q_heads = 2, k_heads = 1, dim = 16 },
    ragged = { batch = 3, length = 37, q_heads = 5, k_heads = 2, dim = 42, dtype = "bf16" },
    ragged_interleaved = {
      batch = 3, length = 37, q_heads = 5, k_heads = 0, dim = 42, mode = "interleaved", layout = "BNSD",
      per_sequence = true,
    },
  },
  build = function(p, chip)
    check(p)
    local is_half = p.mode == "half"
    local function is_second(feature)
      return is_half and 2 * feature // p.dim or feature % 2
    end

    label "rope"
    local plan = tiling.is_library(p) and library_layers.rope(p, chip)
    if plan then
      library_rows.apply(plan, chip)
    end
    local cosines, sines = declare_factors(p, "cos"), declare_factors(p, "sin")
    local signs = constant("fp32", { p.dim }, function(feature) return 2 * is_second(feature) - 1 end)
    local seconds = not is_half and constant("bool", { p.dim }, is_second)
    for _, name in ipairs(p.k_heads > 0 and { "q", "k" } or { "q" }) do
      local x = input(name, p.dtype, laid_out(p, p.batch, p[name .. "_heads"]), { init = ops.spread(1) })
      local partner = is_half and swap_halves(x) or swap_neighbours(x, seconds)
      local rotated = wide(x) * wide(cosines) + wide(partner) * (wide(sines) * signs)
      assemble(cast(rotated, p.dtype), { 0, 0, 0, 0 }, output(name .. "_out", p.dtype, x.shape))
    end
  end,
}
