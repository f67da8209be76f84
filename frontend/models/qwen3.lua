-- Qwen3, which normalises each head of its queries and keys.
local model = require "model"
local model_attention = require "model_attention"
local model_mlp = require "model_mlp"

return model.family {
  architecture = "Qwen3ForCausalLM",
  defaults = { head_dim = 128, use_sliding_window = false, sliding_window = 4096 },
  layer = function(step, x)
    local bias = step.c.attention_bias
    x = model_attention.grouped(step, x, { qkv_bias = bias, out_bias = bias, qk_norm = true })
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    return model_mlp.dense(step, x)
  end,
}
