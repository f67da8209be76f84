-- The attention block of a layer with latent attention, whose cache holds one short vector for each
-- token. A fresh prompt expands that into each head's keys and values. Any other step folds the
-- expansion into its queries and its results, and attends to the cache as it is.
local model_attention = require "model_attention"
local model_cache = require "model_cache"
local model_rope = require "model_rope"

local model_latent = {}

local LATENT_EPS = 1e-6 -- the two inner norms do not follow rms_norm_eps

---@param c table
---@return number
local function score_scale(c)
  local is_corrected = c.rope.rope_type ~= "default" and (c.rope.mscale_all_dim or 0) ~= 0
  local gain = is_corrected and model_rope.yarn_gain(c.rope.factor or 1, c.rope.mscale_all_dim) or 1
  return gain * gain / math.sqrt(c.qk_nope_head_dim + c.qk_rope_head_dim)
end

---@param step Step
---@param heads integer
---@return table
local function attention_settings(step, heads)
  return {
    batch = step.batch, q_heads = heads, q_len = step.tokens, kv_len = step.tokens,
    rope_dim = step.c.qk_rope_head_dim, scale = score_scale(step.c), causal = step.tokens > 1 or nil,
    dtype = step.p.dtype,
  }
end

---@param step Step
---@param x Value
---@param cols integer
---@return Value
local function project_queries(step, x, cols)
  local rank = step.c.q_lora_rank
  if not rank then
    return step:linear("q_proj", x, { { "self_attn.q_proj", cols } })
  end
  local q = step:linear("q_a_proj", x, { { "self_attn.q_a_proj", rank } }, { plain = true })
  q = step:norm("q_a_norm", q, step:named "self_attn.q_a_layernorm.weight", LATENT_EPS)
  return step:linear("q_b_proj", q, { { "self_attn.q_b_proj", cols } })
end

--- Makes the new tokens' queries and latent keys, one operator at a time, and caches the keys.
---@param step Step
---@param x Value
---@param heads integer
---@return table<string, Value>
local function project(step, x, heads)
  local c = step.c
  local plain, rotary, rank = c.qk_nope_head_dim, c.qk_rope_head_dim, c.kv_lora_rank
  local q = project_queries(step, x, heads * (plain + rotary))
  local q_plain, q_rotary = step:split("q_split", step.reshaped(q, plain + rotary), { plain, rotary })

  local kv = step:linear("kv_a_proj", x, { { "self_attn.kv_a_proj_with_mqa", rank + rotary } },
    { plain = true })
  local latent, k_rotary = step:split("kv_a_split", kv, { rank, rotary })
  latent = step:norm("kv_a_norm", latent, step:named "self_attn.kv_a_layernorm.weight", LATENT_EPS)
  q_rotary, k_rotary = model_rope.rotate(step, q_rotary, k_rotary, rotary, "interleaved")
  return {
    q_plain = q_plain, q_rope = q_rotary, latent = latent, k_rope = k_rotary,
    kv_cache = model_cache.write(step, "kv_cache", latent),
    kr_cache = model_cache.write(step, "kr_cache", k_rotary),
  }
end

---@param step Step
---@param x Value
---@param heads integer
---@return Value
local function attend_expanded(step, x, heads)
  local c, t = step.c, project(step, x, heads)
  local plain, rotary = c.qk_nope_head_dim, c.qk_rope_head_dim
  local kv = step:linear("kv_b_proj", t.latent, { { "self_attn.kv_b_proj", heads * (plain + c.v_head_dim) } },
    { plain = true })
  local k, v = step:split("kv_b_split", step.reshaped(kv, plain + c.v_head_dim), { plain, c.v_head_dim })
  local token_of_head = step:constant("token_of_head", "int32", { step.rows * heads }, function(row)
    return row // heads
  end)
  local settings, out = attention_settings(step, heads), step:value("attention", heads * c.v_head_dim)
  settings.qk_dim, settings.v_dim = plain + rotary, c.v_head_dim
  step:launch("attention", "attention", settings, {
    q = t.q_plain, q_rope = t.q_rope, k = k, v = v, out = out,
    k_rope = step:gather("k_expand", t.k_rope, token_of_head, step.rows * heads),
  })
  return out
end

--- Parts each head's rows of kv_b_proj into those that make keys and those that make values.
---@param step Step
---@param heads integer
---@return Value w_uk [heads, qk_nope_head_dim, kv_lora_rank]
---@return Value w_uv [heads, v_head_dim, kv_lora_rank]
local function expansions(step, heads)
  local c, weights, dtype = step.c, step.weights, step.p.dtype
  local plain, rank = c.qk_nope_head_dim, c.kv_lora_rank
  local w_uk = weights:derived(step:named "w_uk", dtype, { heads, plain, rank })
  return w_uk, weights:derived(step:named "w_uv", dtype, { heads, c.v_head_dim, rank }, function(w_uv)
    local both = weights:checkpoint(step:named "self_attn.kv_b_proj.weight",
      { heads * (plain + c.v_head_dim), rank })
    weights:prepare("split", { rows = heads, widths = { plain * rank, c.v_head_dim * rank }, dtype = dtype },
      { x = { both }, out0 = { w_uk }, out1 = { w_uv } })
  end)
end

--- Launches the vendor's fused prolog, and gives its tensors.
---@param step Step
---@param x Value
---@param heads integer
---@param w_uk Value
---@return table<string, Value>
local function run_prolog(step, x, heads, w_uk)
  local c, p, weights = step.c, step.p, step.weights
  local rotary, rank, quant = c.qk_rope_head_dim, c.kv_lora_rank, p.quant == "w8a8"
  local function matrix(name, n, k, is_int8)
    local parts = { { step:named("self_attn." .. name), n } }
    return weights:transposed(parts[1][1], 1, function() return parts end, k, is_int8)
  end
  local w_uq = matrix("q_b_proj", heads * (c.qk_nope_head_dim + rotary), c.q_lora_rank, quant)
  local t = {
    x = x, w_uk = w_uk, w_uq_qr = w_uq.matrix, w_uq_qr_scale = w_uq.scale,
    w_dq = matrix("q_a_proj", c.q_lora_rank, x.cols).matrix,
    w_dkv_kr = matrix("kv_a_proj_with_mqa", rank + rotary, x.cols).matrix,
    gamma_cq = weights:loaded(step:named "self_attn.q_a_layernorm.weight", { c.q_lora_rank }),
    gamma_ckv = weights:loaded(step:named "self_attn.kv_a_layernorm.weight", { rank }),
    kv_cache = model_cache.buffer(step, "kv_cache", rank),
    kr_cache = model_cache.buffer(step, "kr_cache", rotary),
    cache_index = model_cache.slots(step, "int64"),
    q_nope = step:value("q_nope", heads * rank), q_rope = step:value("q_rope", heads * rotary),
  }
  t.cos, t.sin = model_rope.tables(step, rotary, "half")
  step:launch("mla_prolog", "mla_prolog", {
    b = step.batch, s = step.tokens, n = heads, h = x.cols, block_size = p.block_size,
    blocks = model_cache.blocks(step), q_lora_rank = c.q_lora_rank, kv_lora_rank = rank,
    qk_nope_head_dim = c.qk_nope_head_dim, qk_rope_head_dim = rotary, eps = LATENT_EPS,
    dtype = p.dtype, quant = quant or nil, nz = true,
  }, t)
  return t
end

--- Exchanges the two leading axes of x, which is [outer, inner, cols].
---@param step Step
---@param name string
---@param x Value
---@param outer integer
---@param inner integer
---@return Value
local function exchanged(step, name, x, outer, inner)
  local out = step:value(name, x.cols, x)
  local shape = { outer, inner, x.rows * x.cols // (outer * inner) }
  step:launch(name, "transpose", { shape = shape, perm = { 1, 0, 2 }, dtype = x.dtype }, { x = x, out = out })
  return out
end

--- Multiplies each head's part of x's rows by that head's matrix.
---@param step Step
---@param name string
---@param x Value
---@param matrices Value one for each head, [k, n] in the layout "row" and [n, k] in "col"
---@param layout "row"|"col"
---@return Value
local function times_by_head(step, name, x, matrices, layout)
  local heads, k, n = step:share "num_attention_heads", matrices.rows, matrices.cols
  if layout == "col" then
    k, n = n, k
  end
  local by_head = exchanged(step, name .. ".by_head", x, step.rows, heads)
  local products = step:value(name, heads * n)
  step:launch(name, "matmul",
    { batch = heads, m = step.rows, n = n, k = k, dtype = x.dtype, b_layout = layout },
    { a = by_head, b = matrices, c = products })
  return exchanged(step, name .. ".by_token", products, heads, step.rows)
end

---@param step Step
---@param x Value
---@param heads integer
---@return Value
local function attend_folded(step, x, heads)
  local c, rank = step.c, step.c.kv_lora_rank
  local w_uk, w_uv = expansions(step, heads)
  -- The fused prolog needs queries of low rank. It alone keeps the caches in NZ order.
  local is_fused = c.q_lora_rank and true or false
  local t = is_fused and run_prolog(step, x, heads, w_uk) or project(step, x, heads)
  t.q_nope = t.q_nope or times_by_head(step, "q_fold", t.q_plain, w_uk, "row")

  local settings = attention_settings(step, heads)
  settings.kv_heads, settings.shared_kv, settings.nz = 1, true, is_fused
  settings.qk_dim, settings.v_dim = rank + c.qk_rope_head_dim, rank
  local tensors = {
    q = t.q_nope, q_rope = t.q_rope, k = t.kv_cache, k_rope = t.kr_cache,
    out = step:value("attention", heads * rank),
  }
  model_cache.page(step, settings, tensors)
  step:launch("attention", "attention", settings, tensors)
  return times_by_head(step, "v_up", tensors.out, w_uv, "col")
end

---@param step Step
---@param x Value
---@return Value
function model_latent.attend(step, x)
  -- The untimed step fills the caches for a folded one, so it must order their features alike.
  local is_fresh = step.is_timed and step.context == 0 and step.tokens > 1
  local attend = is_fresh and attend_expanded or attend_folded
  return model_attention.project_out(step, attend(step, x, step:share "num_attention_heads"))
end

return model_latent
