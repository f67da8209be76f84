-- DeepSeek-V2 and V2-Lite, whose routers score by a softmax.
local model = require "model"
local model_config = require "model_config"
local model_deepseek = require "model_deepseek"

return model.family {
  architecture = "DeepseekV2ForCausalLM",
  defaults = {
    first_k_dense_replace = 0, n_shared_experts = 2, n_group = 1, topk_group = 1, routed_scaling_factor = 1,
    moe_layer_freq = 1, scoring_func = "softmax", topk_method = "greedy",
  },
  configure = function(c)
    model_deepseek.configure(c)
    -- DeepSeek's code and transformers disagree on what either means.
    model_config.ensure(c, not c.norm_topk_prob and not c.mlp_bias,
      "this family is supported with norm_topk_prob and mlp_bias false")
  end,
  layer = model_deepseek.layer,
}
