-- Llama 2 and 3.
local model = require "model"
local model_attention = require "model_attention"
local model_mlp = require "model_mlp"

return model.family {
  architecture = "LlamaForCausalLM",
  configure = function(c)
    c.num_key_value_heads = c.num_key_value_heads or c.num_attention_heads
  end,
  layer = function(step, x)
    local bias = step.c.attention_bias
    x = model_attention.grouped(step, x, { qkv_bias = bias, out_bias = bias })
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    return model_mlp.dense(step, x)
  end,
}
