-- The prolog of latent attention alone: tokens in, rotated queries out, the caches updated.
local mla = require "mla"
local ops = require "ops"

return kernel {
  sched = "static",
  params = {
    b = 4, s = 1, n = 32, h = 7168, block_size = 128,
    q_lora_rank = 1536, kv_lora_rank = 512, qk_nope_head_dim = 128, qk_rope_head_dim = 64,
    dtype = "fp16", quant = false, smooth = false, nz = false, prefetch = false,
  },
  cases = {
    tiny = {
      b = 2, s = 3, n = 4, h = 256, block_size = 16,
      q_lora_rank = 64, kv_lora_rank = 64, qk_nope_head_dim = 32, qk_rope_head_dim = 32,
    },
  },
  build = function(p)
    mla.check(p)
    local blocks = ops.ceil_div(p.b * p.s, p.block_size)
    local t = mla.declare(p, blocks)
    local slots = ops.shuffled(blocks * p.block_size)
    t.cache_index = input("cache_index", "int64", { p.b, p.s }, {
      init = function(i, j) return slots[i * p.s + j + 1] end,
    })
    -- One int8 step in `cq` moves the queries by far more than their own rounding does.
    local tolerance = p.quant and { eps = 0.03, tol = 0.05 } or {}
    local q_nope = output("q_nope", p.dtype, { p.b, p.s, p.n, p.kv_lora_rank }, tolerance)
    local q_rope = output("q_rope", p.dtype, { p.b, p.s, p.n, p.qk_rope_head_dim }, tolerance)

    local nope, rope = mla.prolog(p, t, {})
    assemble(reshape(nope, q_nope.shape), { 0, 0, 0, 0 }, q_nope)
    assemble(reshape(rope, q_rope.shape), { 0, 0, 0, 0 }, q_rope)
  end,
}
