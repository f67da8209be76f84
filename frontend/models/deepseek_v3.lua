-- DeepSeek-V3 and Moonlight, whose routers score by a sigmoid and a bias.
local model = require "model"
local model_deepseek = require "model_deepseek"

return model.family {
  architecture = "DeepseekV3ForCausalLM",
  defaults = {
    first_k_dense_replace = 3, n_shared_experts = 1, n_group = 8, topk_group = 4, norm_topk_prob = true,
    routed_scaling_factor = 2.5, moe_layer_freq = 1, scoring_func = "sigmoid", topk_method = "noaux_tc",
  },
  configure = model_deepseek.configure,
  layer = model_deepseek.layer,
}
