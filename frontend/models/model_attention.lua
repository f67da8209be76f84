-- The attention block of a layer whose query heads share keys in groups.
local model_cache = require "model_cache"
local model_rope = require "model_rope"
local ops = require "ops"

local model_attention = {}

--- With more ranks than key heads, several ranks hold a copy of one.
---@param step Step
---@return integer
local function key_heads(step)
  local heads, tp = step.c.num_key_value_heads, step.p.tp
  ops.ensure(math.max(heads, tp) % math.min(heads, tp) == 0,
    "tp is %d and num_key_value_heads is %d; one must divide the other", tp, heads)
  return math.max(1, heads // tp)
end

--- Projects the heads' results, and sums them over the ranks.
---@param step Step
---@param x Value
---@param bias? boolean
---@return Value
function model_attention.project_out(step, x, bias)
  local out = step:linear("o_proj", x, { { "self_attn.o_proj", step.c.hidden_size } }, { bias = bias })
  step:collective("o_proj", "all_reduce", step.p.tp, out)
  return out
end

---@param step Step
---@param x Value
---@param options {qkv_bias?: boolean, out_bias?: boolean, qk_norm?: boolean}
---@return Value
function model_attention.grouped(step, x, options)
  local dim, q_heads, kv_heads = step.c.head_dim, step:share "num_attention_heads", key_heads(step)
  local q_cols, kv_cols = q_heads * dim, kv_heads * dim
  local parts = {
    { "self_attn.q_proj", q_cols }, { "self_attn.k_proj", kv_cols }, { "self_attn.v_proj", kv_cols },
  }
  local q, k, v = step:split("qkv_split", step:linear("qkv_proj", x, parts, { bias = options.qkv_bias }),
    { q_cols, kv_cols, kv_cols })
  if options.qk_norm then
    q = step:norm("q_norm", step.reshaped(q, dim), step:named "self_attn.q_norm.weight")
    k = step:norm("k_norm", step.reshaped(k, dim), step:named "self_attn.k_norm.weight")
  end
  q, k = model_rope.rotate(step, q, k, dim, "half")
  local k_cache, v_cache = model_cache.write(step, "k_cache", k), model_cache.write(step, "v_cache", v)

  local settings = {
    batch = step.batch, q_heads = q_heads, kv_heads = kv_heads, q_len = step.tokens, kv_len = step.tokens,
    qk_dim = dim, causal = step.tokens > 1 or nil, dtype = x.dtype,
  }
  local tensors = { q = q, k = k, v = v, out = step:value("attention", q_cols) }
  if step.context > 0 then
    tensors.k, tensors.v = k_cache, v_cache
    model_cache.page(step, settings, tensors)
  end
  step:launch("attention", "attention", settings, tensors)
  return model_attention.project_out(step, tensors.out, options.out_bias)
end

return model_attention
