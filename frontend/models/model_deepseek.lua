-- What DeepSeek's families share: latent attention, and after the first layers routed and shared experts.
local model_config = require "model_config"
local model_latent = require "model_latent"
local model_mlp = require "model_mlp"

local model_deepseek = {}

-- These are the settings of `moe_gating` for each topk_method. One with no `group_best` has no groups.
local METHODS = {
  greedy = {},
  group_limited_greedy = { group_best = 1 },
  noaux_tc = { group_best = 2, bias = true },
}

---@param c table
function model_deepseek.configure(c)
  c.num_key_value_heads = c.num_attention_heads
  model_config.ensure_sizes(c, "experts", "kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim",
    "v_head_dim", "moe_layer_freq")
  if c.q_lora_rank ~= false then
    model_config.ensure_sizes(c, "q_lora_rank")
  end
  model_config.settle(c, "whole", "first_k_dense_replace", "n_shared_experts", "n_group", "topk_group")
  model_config.settle(c, "number", "routed_scaling_factor")
  model_config.ensure(c, c.scoring_func == "sigmoid" or c.scoring_func == "softmax",
    "scoring_func is %s; only sigmoid and softmax are supported", c.scoring_func)
  model_config.ensure(c, METHODS[c.topk_method],
    "topk_method is %s; only greedy, group_limited_greedy and noaux_tc are supported", c.topk_method)
  model_config.ensure(c, not c.attention_bias and c.rope_interleave ~= false,
    "latent attention is supported with attention_bias false and rope_interleave true")
end

---@param step Step
---@param x Value
---@return Value
function model_deepseek.layer(step, x)
  local c = step.c
  x = model_latent.attend(step, x)
  x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
  if step.layer < c.first_k_dense_replace or step.layer % c.moe_layer_freq ~= 0 then
    return model_mlp.dense(step, x)
  end
  local method = METHODS[c.topk_method]
  return model_mlp.experts(step, x, {
    path = "mlp",
    gating = {
      score = c.scoring_func, bias = method.bias, group_best = method.group_best,
      groups = method.group_best and c.n_group, top_groups = method.group_best and c.topk_group,
      renormalize = c.norm_topk_prob, scale = c.routed_scaling_factor,
    },
    shared_width = c.n_shared_experts > 0 and c.n_shared_experts * c.moe_intermediate_size or nil,
  })
end

return model_deepseek
