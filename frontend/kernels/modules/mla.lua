-- The prolog of multi-head latent attention, shared by mla_decode and mla_prolog.
local ops = require "ops"

local mla = {}

local NORM_EPS = 1e-5

-- A reference that computes more finely drifts from stage to stage, so a probe gets the tolerance of
-- mla_decode's output. That still tells a wrong stage from a right one.
local LOOSE = { eps = 0.03, tol = 0.1 }
mla.PROBE_TOLERANCE = LOOSE

local function unwatched(_, x)
  return x
end

--- Refuses parameters that the prolog cannot take.
---@param p table
function mla.check(p)
  ops.ensure_counts(p, "b", "s", "n", "h", "block_size", "q_lora_rank", "kv_lora_rank",
    "qk_nope_head_dim", "qk_rope_head_dim")
  ops.ensure_choice(p, "dtype", ops.FLOATS)
  ops.ensure(p.qk_rope_head_dim % 2 == 0, "qk_rope_head_dim is %d; it must be even",
    p.qk_rope_head_dim)
  ops.ensure((p.eps or 0) >= 0, "eps is %s; it must be 0 or more", p.eps)
end

--- Declares the prolog's inputs and caches, all but `cache_index`.
---@param p table
---@param blocks integer in each cache
---@param as_library? boolean the weights are as the vendor's operator takes them: NZ, but for `w_uk`
---@return table tensors by name
function mla.declare(p, blocks, as_library)
  local rq, dn, dr, r = p.q_lora_rank, p.qk_nope_head_dim, p.qk_rope_head_dim, p.kv_lora_rank
  local early = p.prefetch and "prefetch" or nil
  local function plain(name, shape, init)
    return input(name, p.dtype, shape, { init = init })
  end
  local function weight(name, shape, cache)
    local nz = p.nz or as_library and #shape == 2
    return ops.weight({ matrix = name }, p.dtype, shape, { nz = nz, cache = cache }).matrix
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
      { quant = p.quant, smooth = p.smooth, nz = p.nz or as_library, cache = early }),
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

--- Multiplies each head's queries by its matrix, as one batched product between two transposes.
---@param q Tensor [tokens, n, qk_nope_head_dim]
---@param w_uk Tensor
---@param stages table<string, Stage>
---@return Tensor
local function absorb_as_batch(q, w_uk, stages)
  local absorbed = matmul(transpose(q, 0, 1), w_uk, q.dtype)
  ops.stage("uk", stages.uk_back)
  return transpose(absorbed, 0, 1)
end

--- Projects every token to its queries, and writes its latent key into the caches.
---@param p table
---@param t table the tensors of mla.declare, `cache_index`, and perhaps an `absorb` like absorb_as_batch
---@param stages table<string, Stage> tiles by step; with none, the compiler chooses
---@param watch? function `probe`, to name the result of each stage
---@return Tensor q_nope [tokens, n, kv_lora_rank], or whatever `absorb` gives
---@return Tensor q_rope [tokens, n, qk_rope_head_dim]
function mla.prolog(p, t, stages, watch)
  watch = watch or unwatched
  local dn, dr, r = p.qk_nope_head_dim, p.qk_rope_head_dim, p.kv_lora_rank
  local x = reshape(t.x, { -1, p.h })
  local tokens, dtype, eps = x:dim(0), p.dtype, p.eps or NORM_EPS

  ops.stage("dq", stages.dq)
  local cq = watch("cq", cast(ops.rms_norm(matmul(x, t.w_dq, dtype), eps, t.gamma_cq), dtype), LOOSE)

  local uq_stages = {
    uq_quant = { label = "uq" },
    uq = stages.uq,
    uq_dequant = { label = "uq", vec = (stages.uq_dequant or {}).vec },
  }
  local q = watch("q", reshape(ops.linear(cq, t.w_uq_qr, "uq", uq_stages), { tokens, p.n, dn + dr }), LOOSE)

  -- Folding w_uk into the queries lets all heads share the cached latent as their key.
  ops.stage("uk", stages.uk)
  local plain = view(q, { tokens, p.n, dn }, { 0, 0, 0 })
  local q_nope = watch("q_nope", (t.absorb or absorb_as_batch)(plain, t.w_uk, stages), LOOSE)

  ops.stage("dkv", stages.dkv)
  local kv = reshape(matmul(x, t.w_dkv_kr, dtype), { tokens, 1, r + dr })
  local latent = view(kv, { tokens, 1, r }, { 0, 0, 0 })
  local k_nope = watch("k_nope", cast(ops.rms_norm(latent, eps, t.gamma_ckv), dtype), LOOSE)

  ops.stage("rope", stages.rope)
  local cos, sin = reshape(t.cos, { tokens, 1, dr }), reshape(t.sin, { tokens, 1, dr })
  local function rotate(name, source, heads, first)
    local part = view(source, { tokens, heads, dr }, { 0, 0, first })
    return watch(name, cast(ops.rope(part, cos, sin, (stages.rope or {}).vec), dtype), LOOSE)
  end
  local q_rope, k_rope = rotate("q_rope", q, p.n, dn), rotate("k_rope", kv, 1, r)

  ops.stage("cache", stages.kv_cache)
  scatter(t.kv_cache, t.cache_index, reshape(k_nope, { tokens, r }))
  ops.stage("cache", stages.kr_cache)
  scatter(t.kr_cache, t.cache_index, reshape(k_rope, { tokens, dr }))

  return q_nope, q_rope
end

return mla
