-- The prolog of latent attention alone: tokens in, rotated queries out, the caches updated.
local library_prolog = require "library_prolog"
local mla = require "mla"
local ops = require "ops"
local tiling = require "tiling"

--- Multiplies each head's queries by its matrix, and stores the product in its place among the rows of
--- `out`. So nothing is transposed or copied.
---@param q Tensor [tokens, n, qk_nope_head_dim]
---@param w_uk Tensor
---@param out Tensor [all the tokens, n * kv_lora_rank]
---@param first integer
local function absorb_by_head(q, w_uk, out, first)
  local tokens, dn, rank = q:dim(0), q:dim(2), w_uk:dim(2)
  for head = 0, q:dim(1) - 1 do
    local rows = reshape(view(q, { tokens, 1, dn }, { 0, head, 0 }), { tokens, dn })
    local matrix = reshape(view(w_uk, { 1, dn, rank }, { head, 0, 0 }), { dn, rank })
    assemble(matmul(rows, matrix, q.dtype), { first, head * rank }, out)
  end
end

--- Runs the prolog for `count` tokens from `first` on.
---@param p table
---@param t table the tensors of mla.declare, `cache_index` and the outputs
---@param stages table<string, Stage>
---@param first integer
---@param count integer
local function project(p, t, stages, first, count)
  local function rows_of(x)
    local by_token = reshape(x, { p.b * p.s, -1 })
    return view(by_token, { count, by_token:dim(1) }, { first, 0 })
  end
  local band = setmetatable({
    x = rows_of(t.x), sin = rows_of(t.sin), cos = rows_of(t.cos), cache_index = rows_of(t.cache_index),
    absorb = function(q, w_uk)
      absorb_by_head(q, w_uk, alias(t.q_nope, { p.b * p.s, -1 }), first)
    end,
  }, { __index = t })
  local _, rope = mla.prolog(p, band, stages)
  assemble(rope, { first, 0, 0 }, alias(t.q_rope, { -1, p.n, p.qk_rope_head_dim }))
end

return kernel {
  sched = "static",
  params = tiling.params {
    b = 4, s = 1, n = 32, h = 7168, block_size = 128,
    q_lora_rank = 1536, kv_lora_rank = 512, qk_nope_head_dim = 128, qk_rope_head_dim = 64,
    dtype = "fp16", quant = false, smooth = false, nz = false, prefetch = false, eps = 1e-5,
    blocks = "auto", -- in each cache; by default just enough for the new tokens
  },
  cases = {
    tiny = {
      b = 2, s = 3, n = 4, h = 256, block_size = 16,
      q_lora_rank = 64, kv_lora_rank = 64, qk_nope_head_dim = 32, qk_rope_head_dim = 32,
    },
  },
  build = function(p, chip)
    mla.check(p)
    local is_library, tokens = tiling.is_library(p), p.b * p.s
    local blocks = ops.count_or(p, "blocks", ops.ceil_div(tokens, p.block_size))
    ops.ensure(blocks * p.block_size >= tokens, "%d blocks of %d cannot hold %d tokens", blocks,
      p.block_size, tokens)
    local t = mla.declare(p, blocks, is_library)
    local slots = ops.shuffled(ops.round_up(tokens, p.block_size))
    t.cache_index = input("cache_index", "int64", { p.b, p.s }, {
      init = function(i, j) return slots[i * p.s + j + 1] end,
    })
    -- One int8 step in `cq` moves the queries by far more than their own rounding does.
    local tolerance = p.quant and { eps = 0.03, tol = 0.05 } or {}
    t.q_nope = output("q_nope", p.dtype, { p.b, p.s, p.n, p.kv_lora_rank }, tolerance)
    t.q_rope = output("q_rope", p.dtype, { p.b, p.s, p.n, p.qk_rope_head_dim }, tolerance)

    local stages = is_library and library_prolog.stages(p, chip) or {}
    local band_tokens = is_library and library_prolog.BAND_TOKENS or tokens
    for first in loop(0, tokens, band_tokens) do
      project(p, t, stages, first, math.min(band_tokens, tokens - first))
      submit()
    end
  end,
}
