-- DeepSeek-V3: latent attention, and after the first layers routed and shared experts.
local model = require "model"
local model_config = require "model_config"
local model_latent = require "model_latent"
local model_mlp = require "model_mlp"

return model.family {
  architecture = "DeepseekV3ForCausalLM",
  defaults = {
    first_k_dense_replace = 3, n_shared_experts = 1, n_group = 8, topk_group = 4, norm_topk_prob = true,
    routed_scaling_factor = 2.5, moe_layer_freq = 1, scoring_func = "sigmoid", topk_method = "noaux_tc",
  },
  configure = function(c)
    c.num_key_value_heads = c.num_attention_heads
    model_config.ensure_sizes(c, "experts", "q_lora_rank", "kv_lora_rank", "qk_nope_head_dim",
      "qk_rope_head_dim", "v_head_dim", "moe_layer_freq")
    model_config.ensure(c, c.scoring_func == "sigmoid" and c.topk_method == "noaux_tc",
      "scoring_func is %s and topk_method is %s; only sigmoid with noaux_tc is supported", c.scoring_func,
      c.topk_method)
    model_config.ensure(c, not c.attention_bias and c.rope_interleave ~= false,
      "latent attention is supported with attention_bias false and rope_interleave true")
  end,
  layer = function(step, x)
    local c = step.c
    x = model_latent.attend(step, x)
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    if step.layer < c.first_k_dense_replace or step.layer % c.moe_layer_freq ~= 0 then
      return model_mlp.dense(step, x)
    end
    return model_mlp.experts(step, x, {
      path = "mlp",
      gating = {
        score = "sigmoid", bias = true, groups = c.n_group, top_groups = c.topk_group,
        renormalize = c.norm_topk_prob, scale = c.routed_scaling_factor,
      },
      shared_width = c.n_shared_experts > 0 and c.n_shared_experts * c.moe_intermediate_size or nil,
    })
  end,
}
