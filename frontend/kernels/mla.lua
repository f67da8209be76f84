-- The prolog of multi-head latent attention, shared by mla_decode and mla_prolog.
local ops = require "ops"

local mla = {}

local NORM_EPS = 1e-5

--- Refuses parameters that the prolog cannot take.
---@param p table
function mla.check(p)
  ops.ensure_counts(p, "b", "s", "n", "h", "block_size", "q_lora_rank", "kv_lora_rank",
    "qk_nope_head_dim", "qk_rope_head_dim")
  ops.ensure_choice(p, "dtype", { "fp16", "bf16" })
  ops.ensure(p.qk_rope_head_dim % 2 == 0, "qk_rope_head_dim is %d; it must be even",
    p.qk_rope_head_dim)
end

--- Declares the prolog's inputs and caches, all but `cache_index`.
---@param p table
---@param blocks integer in each cache
---@return table tensors by name
function mla.declare(p, blocks)
  local rq, dn, dr, r = p.q_lora_rank, p.qk_nope_head_dim, p.qk_rope_head_dim, p.kv_lora_rank
  local early = p.prefetch and "prefetch" or nil
  local function plain(name, shape, init)
    return input(name, p.dtype, shape, { init = init })
  end
  local function weight(name, shape, cache)
    return ops.weight({ matrix = name }, p.dtype, shape, { nz = p.nz, cache = cache }).matrix
  end
  local function cache(name, features)
    return inout(name, p.dtype, { blocks, p.block_size, 1, features }, {
      layout = "pa_nz", init = ops.spread(1),
      eps = p.dtype == "bf16" and 0.008 or 0.001, tol = p.dtype == "bf16" and 0.03 or 0.004,
    })
  end

  return {
    x = plain("x", { p.b, p.s, p.h }, ops.spread(1)),
    w_dq = weight("w_dq", { p.h, rq }, early),
    w_uq_qr = ops.weight({ matrix = "w_uq_qr", scale = "w_uq_qr_scale", smooth = "smooth_cq" },
      p.dtype, { rq, p.n * (dn + dr) },
      { quant = p.quant, smooth = p.smooth, nz = p.nz, cache = early }),
    w_uk = weight("w_uk", { p.n, dn, r }),
    w_dkv_kr = weight("w_dkv_kr", { p.h, r + dr }),
    gamma_cq = plain("gamma_cq", { rq }, ops.around(1)),
    gamma_ckv = plain("gamma_ckv", { r }, ops.around(1)),
    sin = plain("sin", { p.b, p.s, dr }, { uniform = { -1, 1 } }),
    cos = plain("cos", { p.b, p.s, dr }, { uniform = { -1, 1 } }),
    kv_cache = cache("kv_cache", r),
    kr_cache = cache("kr_cache", dr),
  }
end

--- Projects every token to its queries, and writes its latent key into the caches.
---@param p table
---@param t table the tensors of mla.declare, and `cache_index`
---@param stages table<string, Stage> tiles by step; with none, the compiler chooses
---@return Tensor q_nope [tokens, n, kv_lora_rank]
---@return Tensor q_rope [tokens, n, qk_rope_head_dim]
function mla.prolog(p, t, stages)
  local dn, dr, r = p.qk_nope_head_dim, p.qk_rope_head_dim, p.kv_lora_rank
  local tokens, dtype = p.b * p.s, p.dtype
  local x = reshape(t.x, { tokens, p.h })

  ops.stage("dq", stages.dq)
  local cq = cast(ops.rms_norm(matmul(x, t.w_dq, dtype), NORM_EPS, t.gamma_cq), dtype)

  local uq_stages = {
    uq_quant = { label = "uq" },
    uq = stages.uq,
    uq_dequant = { label = "uq", vec = (stages.uq_dequant or {}).vec },
  }
  local q = reshape(ops.linear(cq, t.w_uq_qr, "uq", uq_stages), { tokens, p.n, dn + dr })

  -- Folding w_uk into the queries lets all heads share the cached latent as their key.
  ops.stage("uk", stages.uk)
  local by_head = transpose(view(q, { tokens, p.n, dn }, { 0, 0, 0 }), 0, 1)
  local absorbed = matmul(by_head, t.w_uk, dtype)
  ops.stage("uk", stages.uk_back)
  local q_nope = transpose(absorbed, 0, 1)

  ops.stage("dkv", stages.dkv)
  local kv = reshape(matmul(x, t.w_dkv_kr, dtype), { tokens, 1, r + dr })
  local latent = view(kv, { tokens, 1, r }, { 0, 0, 0 })
  local k_nope = cast(ops.rms_norm(latent, NORM_EPS, t.gamma_ckv), dtype)

  ops.stage("rope", stages.rope)
  local cos, sin = reshape(t.cos, { tokens, 1, dr }), reshape(t.sin, { tokens, 1, dr })
  local function rotate(source, heads, first)
    local part = view(source, { tokens, heads, dr }, { 0, 0, first })
    return cast(ops.rope(part, cos, sin, (stages.rope or {}).vec), dtype)
  end
  local q_rope, k_rope = rotate(q, p.n, dn), rotate(kv, 1, r)

  ops.stage("cache", stages.kv_cache)
  scatter(t.kv_cache, t.cache_index, reshape(k_nope, { tokens, r }))
  ops.stage("cache", stages.kr_cache)
  scatter(t.kr_cache, t.cache_index, reshape(k_rope, { tokens, dr }))

  return q_nope, q_rope
end

return mla
