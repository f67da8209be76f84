-- Reads a Hugging Face configuration, whose keys differ with the model and with the writer's version.
local ops = require "ops"

local model_config = {}

local MOST_LAYERS = 1024
local DTYPES = { bfloat16 = "bf16", float16 = "fp16", float32 = "fp32" }
local SWITCHES = {
  "attention_bias", "mlp_bias", "norm_topk_prob", "rope_interleave", "tie_word_embeddings",
  "use_sliding_window",
}

-- Where these keys are present, in the configuration or in its rope_scaling, they must have this form.
local FORMS = {
  { name = "a whole number", holds = function(value) return math.type(value) == "integer" and value >= 0 end,
    "first_k_dense_replace", "n_shared_experts", "n_group", "topk_group", "sliding_window" },
  { name = "a number", holds = function(value) return type(value) == "number" end,
    "rms_norm_eps", "routed_scaling_factor", "rope_theta", "max_position_embeddings", "factor",
    "attention_factor", "low_freq_factor", "high_freq_factor", "beta_fast", "beta_slow", "mscale",
    "mscale_all_dim", "original_max_position_embeddings" },
  { name = "a list or an object", holds = function(value) return type(value) == "table" end,
    "rope_scaling", "rope_parameters", "mlp_only_layers" },
}

-- Each type of rope needs these keys.
local ROPE_KEYS = {
  linear = { "factor" },
  llama3 = { "factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings" },
  yarn = { "factor", "original_max_position_embeddings" },
}

-- Keys that match these change nothing in a step, or else are read only where they would.
local IDLE_KEYS = {
  "^_", "_token_id$", "dropout$", "^output_", "^return_", "_version$", "_coef$", "dtype$", "^rope_",
  "^aux", "^seq_aux$", "^auto_map$", "^model_type$", "^initializer_range$", "^use_cache$", "^pretraining_tp$",
  "^ep_size$", "^max_position_embeddings$", "^sliding_window$", "^max_window_layers$", "^layer_types$",
  "^num_nextn_predict_layers$", "^qk_head_dim$", "^num_local_experts$", "^n_routed_experts$", "^path$",
}

--- Refuses a configuration, with its path.
---@param c table
---@param condition any
---@param message string
function model_config.ensure(c, condition, message, ...)
  ops.ensure(condition, "%s: " .. message, c.path, ...)
end

---@param value any
---@return any
local function shown(value)
  return type(value) == "string" and ("the text %q"):format(value)
    or type(value) == "table" and "a list or an object" or value == nil and "missing" or value
end

---@param c table
---@param object table the configuration itself, or its rope_scaling
local function ensure_forms(c, object)
  for _, form in ipairs(FORMS) do
    for _, key in ipairs(form) do
      local value = object[key]
      model_config.ensure(c, value == nil or form.holds(value), "%s is %s; it must be %s", key, shown(value),
        form.name)
    end
  end
end

---@param c table
---@param ... string keys that must hold a size
function model_config.ensure_sizes(c, ...)
  for _, key in ipairs { ... } do
    model_config.ensure(c, math.type(c[key]) == "integer" and c[key] >= 1,
      "%s is %s; it must be a whole number, 1 or more", key, shown(c[key]))
  end
end

---@param c table
---@return table
local function rope_parameters(c)
  local rope = c.rope_parameters or c.rope_scaling or {}
  ensure_forms(c, rope)
  rope.rope_theta = rope.rope_theta or c.rope_theta or 10000
  rope.rope_type = rope.rope_type or rope.type or "default"
  rope.original_max_position_embeddings = rope.original_max_position_embeddings or c.max_position_embeddings
  for _, key in ipairs(ROPE_KEYS[rope.rope_type] or {}) do
    model_config.ensure(c, rope[key], "rope of type '%s' needs %s, which is missing", rope.rope_type, key)
  end
  model_config.ensure(c, (rope.partial_rotary_factor or c.partial_rotary_factor or 1) == 1,
    "partial_rotary_factor is not supported; the whole of each head must be rotated")
  return rope
end

--- Python counts 0 as false, and Lua would count it, and the text "false", as true.
---@param c table
local function settle_switches(c)
  for _, key in ipairs(SWITCHES) do
    local value = c[key]
    model_config.ensure(c, not value or value == true or value == 0 or value == 1,
      "%s is %s; it must be true or false, with no quotes", key, value)
    c[key] = value and value ~= 0
  end
end

---@param key string
---@return boolean
local function is_idle(key)
  for _, pattern in ipairs(IDLE_KEYS) do
    if key:find(pattern) then
      return true
    end
  end
  return false
end

--- Holds back each key that may matter until it is first used, so that those never used can be named.
---@param c table
local function watch_keys(c)
  local unused = {}
  for key, value in pairs(c) do
    if value and value ~= 0 and not is_idle(key) then
      unused[key], c[key] = value, nil
    end
  end
  local function use(_, key, value)
    rawset(c, key, value)
    unused[key] = nil
    return value
  end
  setmetatable(c, {
    unused = unused,
    __index = function(_, key) return use(c, key, unused[key]) end,
    __newindex = use,
    __pairs = function()
      for key, value in pairs(unused) do
        use(c, key, value)
      end
      return next, c
    end,
  })
end

--- Gives the configuration with every default filled in, and with these keys of our own: `path`,
--- `dtype` in our spelling or nil, `rope`, and for some models `experts` and `window`.
---@param family Family
---@param sequence table
---@return table
function model_config.read(family, sequence)
  ops.ensure(sequence.config, "this is a family of models; run a model's config.json")
  local c = sequence.config
  c.path = sequence.config_path
  ensure_forms(c, c)
  watch_keys(c)
  settle_switches(c)
  local architecture = type(c.architectures) == "table" and c.architectures[1] or family.architecture
  model_config.ensure(c, architecture == family.architecture,
    "the architecture %s is not supported; of model_type '%s', only %s is", architecture, c.model_type,
    family.architecture)
  for key, value in pairs(family.defaults or {}) do
    if c[key] == nil then
      c[key] = value
    end
  end

  model_config.ensure_sizes(c, "vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
  c.head_dim = c.head_dim or c.hidden_size // c.num_attention_heads
  c.experts = c.num_experts or c.num_local_experts or c.n_routed_experts
  if family.configure then
    family.configure(c)
  end
  model_config.ensure_sizes(c, "num_key_value_heads", "head_dim", "intermediate_size")
  model_config.ensure(c, c.num_hidden_layers <= MOST_LAYERS, "num_hidden_layers is %d, and the limit is %d",
    c.num_hidden_layers, MOST_LAYERS)
  model_config.ensure(c, (c.hidden_act or "silu") == "silu", "hidden_act is %s; only silu is supported",
    c.hidden_act)

  c.dtype = DTYPES[c.dtype or c.torch_dtype or "bfloat16"]
  c.rms_norm_eps = c.rms_norm_eps or 1e-6
  c.rope = rope_parameters(c)
  c.window = c.use_sliding_window ~= false and c.sliding_window or nil
  if c.experts then
    model_config.ensure_sizes(c, "experts", "num_experts_per_tok", "moe_intermediate_size")
  end
  return c
end

--- Says so if the checkpoint is quantised in a way that the run does not follow.
---@param c table
---@param p table
function model_config.note_quantisation(c, p)
  if type(c.quantization_config) == "table" and p.quant == "none" then
    print(("%s declares %s weights, which are not modelled: they run as %s, or as int8 with -D quant=w8a8")
      :format(c.path, c.quantization_config.quant_method or "quantised", p.dtype))
  end
end

--- Names the keys that listing the launches never used. Any of them may change a real step's work.
---@param c table
function model_config.note_unused_keys(c)
  local keys = {}
  for key in pairs(getmetatable(c).unused) do
    keys[#keys + 1] = key
  end
  if #keys > 0 then
    print(("%s has keys that are not modelled, and the run ignores them: %s"):format(c.path,
      table.concat(keys, ", ")))
  end
end

return model_config
