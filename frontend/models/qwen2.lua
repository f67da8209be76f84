-- Qwen2 and Qwen2.5, whose queries, keys and values have a bias.
local model = require "model"
local model_attention = require "model_attention"
local model_mlp = require "model_mlp"

return model.family {
  architecture = "Qwen2ForCausalLM",
  defaults = { use_sliding_window = false, sliding_window = 4096 },
  layer = function(step, x)
    x = model_attention.grouped(step, x, { qkv_bias = true })
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    return model_mlp.dense(step, x)
  end,
}
