-- Reads a Hugging Face configuration, whose keys differ with the model and with the writer's version.
local ops = require "ops"

local model_config = {}

local MOST_LAYERS = 1024
local DTYPES = { bfloat16 = "bf16", float16 = "fp16", float32 = "fp32" }
local SWITCHES = {
  "attention_bias", "mlp_bias", "norm_topk_prob", "rope_interleave", "tie_word_embeddings",
  "use_sliding_window",
}

-- A null means this for these keys. For any other, it is as if the key were left out.
local NULLS = {
  q_lora_rank = false, n_shared_experts = 0, n_group = 1, topk_group = 1, norm_topk_prob = false,
  sliding_window = false,
}

-- `read` gives a key's value in this form, or nil if it has another.
local FORMS = {
  whole = {
    name = "a whole number",
    read = function(value)
      local number = tonumber(value)
      return number and number >= 0 and math.tointeger(number) or nil
    end,
  },
  number = { name = "a number", read = tonumber },
  table = {
    name = "a list or an object",
    read = function(value) return type(value) == "table" and value or not value and {} or nil end,
  },
}

local ROPE_NUMBERS = {
  "rope_theta", "factor", "attention_factor", "low_freq_factor", "high_freq_factor", "beta_fast", "beta_slow",
  "mscale", "mscale_all_dim", "original_max_position_embeddings",
}

-- Keys that match these change nothing in a step, or else are read only where they would.
local IDLE_KEYS = {
  "^_", "_token_id$", "dropout$", "^output_", "^return_", "_version$", "_coef$", "dtype$", "^rope_",
  "^aux", "^seq_aux$", "^auto_map$", "^model_type$", "^initializer_range$", "^use_cache$", "^pretraining_tp$",
  "^ep_size$", "^max_position_embeddings$", "^sliding_window$", "^max_window_layers$", "^layer_types$",
  "^num_nextn_predict_layers$", "^num_mtp_layers$", "^qk_head_dim$", "^num_local_experts$",
  "^n_routed_experts$", "^path$",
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
---@param form {name: string, read: fun(value: any): any}
---@param keys string[]
local function settle_keys(c, object, form, keys)
  for _, key in ipairs(keys) do
    local value = object[key]
    if value ~= nil then
      object[key] = form.read(value)
      model_config.ensure(c, object[key], "%s is %s; it must be %s", key, shown(value), form.name)
    end
  end
end

--- Brings those of the keys that are present into a form, or refuses them. A key that the family never
--- reads may hold anything, so each is settled by what reads it.
---@param c table
---@param form "whole"|"number"|"table"
---@param ... string
function model_config.settle(c, form, ...)
  settle_keys(c, c, FORMS[form], { ... })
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
  model_config.settle(c, "table", "rope_scaling", "rope_parameters")
  -- A user adds rope_scaling to stretch the context, so it overrules what the file came with.
  local saved = c.rope_parameters or {}
  local rope = next(c.rope_scaling or {}) and c.rope_scaling or saved
  rope.rope_theta = rope.rope_theta or saved.rope_theta or c.rope_theta or 10000
  rope.rope_type = rope.rope_type or rope.type or "default"
  if rope.rope_type == "llama3" or rope.rope_type == "yarn" then
    model_config.settle(c, "number", "max_position_embeddings")
    rope.original_max_position_embeddings = rope.original_max_position_embeddings or c.max_position_embeddings
  end
  settle_keys(c, rope, FORMS.number, ROPE_NUMBERS)
  model_config.ensure(c, (rope.partial_rotary_factor or c.partial_rotary_factor or 1) == 1,
    "partial_rotary_factor is not supported; the whole of each head must be rotated")
  return rope
end

--- Python counts 0 as false, and Lua would count it, and the text "false", as true.
---@param c table
local function settle_switches(c)
  for _, key in ipairs(SWITCHES) do
    local value = c[key]
    model_config.ensure(c, not value or value == true or value == "true" or type(value) == "number",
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
  for key in pairs(sequence.config_nulls) do
    c[key] = NULLS[key]
  end
  c.path = sequence.config_path
  watch_keys(c)
  settle_switches(c)
  local architecture = type(c.architectures) == "table" and c.architectures[1] or family.architecture
  model_config.ensure(c, tostring(architecture):lower() == tostring(family.architecture):lower(),
    "the architecture %s is not supported; of model_type '%s', only %s is", architecture, c.model_type,
    family.architecture)
  for key, value in pairs(family.defaults or {}) do
    if c[key] == nil then
      c[key] = value
    end
  end

  model_config.ensure_sizes(c, "vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
  c.head_dim = c.head_dim or c.hidden_size // c.num_attention_heads
  if sequence.config_nulls.num_key_value_heads then
    c.num_key_value_heads = c.num_key_value_heads or c.num_attention_heads
  end
  c.experts = c.num_experts or c.num_local_experts or c.n_routed_experts
  if family.configure then
    family.configure(c)
  end
  model_config.ensure_sizes(c, "num_key_value_heads", "head_dim", "intermediate_size")
  model_config.ensure(c, c.num_hidden_layers <= MOST_LAYERS, "num_hidden_layers is %d, and the limit is %d",
    c.num_hidden_layers, MOST_LAYERS)
  model_config.ensure(c, (c.hidden_act or "silu") == "silu" or c.hidden_act == "swish",
    "hidden_act is %s; only silu is supported", c.hidden_act)

  c.dtype = DTYPES[c.dtype or c.torch_dtype or "bfloat16"]
  c.rms_norm_eps = c.rms_norm_eps or 1e-6
  model_config.settle(c, "number", "rms_norm_eps")
  c.rope = rope_parameters(c)
  if c.use_sliding_window ~= false and c.sliding_window then
    model_config.settle(c, "whole", "sliding_window")
    c.window = c.sliding_window
  end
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
