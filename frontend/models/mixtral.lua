-- Mixtral: Llama's attention, and a mixture of experts in every layer.
local model = require "model"
local model_attention = require "model_attention"
local model_mlp = require "model_mlp"

return model.family {
  architecture = "MixtralForCausalLM",
  defaults = { num_local_experts = 8, num_experts_per_tok = 2, rms_norm_eps = 1e-5, rope_theta = 1e6 },
  configure = function(c)
    c.moe_intermediate_size = c.intermediate_size
  end,
  layer = function(step, x)
    x = model_attention.grouped(step, x, {})
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    return model_mlp.experts(step, x, {
      path = "block_sparse_moe", names = { gate = "w1", up = "w3", down = "w2" },
      gating = { renormalize = true },
    })
  end,
}
