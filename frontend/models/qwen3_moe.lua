-- Qwen3 with a mixture of experts.
local model = require "model"
local model_attention = require "model_attention"
local model_config = require "model_config"
local model_mlp = require "model_mlp"

---@param c table
---@param layer integer
---@return boolean
local function is_dense(c, layer)
  for _, listed in ipairs(c.mlp_only_layers) do
    if listed == layer then
      return true
    end
  end
  return (layer + 1) % c.decoder_sparse_step ~= 0
end

return model.family {
  architecture = "Qwen3MoeForCausalLM",
  defaults = {
    decoder_sparse_step = 1, mlp_only_layers = {}, use_sliding_window = false, sliding_window = 4096,
  },
  configure = function(c)
    model_config.ensure_sizes(c, "experts", "decoder_sparse_step")
    model_config.settle(c, "table", "mlp_only_layers")
  end,
  layer = function(step, x)
    local bias = step.c.attention_bias
    x = model_attention.grouped(step, x, { qkv_bias = bias, out_bias = bias, qk_norm = true })
    x = step:add_norm("attention_norm", x, step:named "post_attention_layernorm.weight")
    if is_dense(step.c, step.layer) then
      return model_mlp.dense(step, x)
    end
    return model_mlp.experts(step, x, { path = "mlp", gating = { renormalize = step.c.norm_topk_prob } })
  end,
}
