-- The angles of rotary position embedding, with the scalings that stretch a model's context.
local model_config = require "model_config"

local model_rope = {}

-- The angles of each type of rope need these keys.
local NEEDED_KEYS = {
  linear = { "factor" },
  llama3 = { "factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings" },
  yarn = { "factor", "original_max_position_embeddings" },
}

---@param value number
---@return number
local function clamped(value)
  return math.max(0, math.min(1, value))
end

--- YaRN's correction for the entropy of attention over a context `factor` times as long.
---@param factor number
---@param weight? number
---@return number
function model_rope.yarn_gain(factor, weight)
  return factor > 1 and 0.1 * (weight or 1) * math.log(factor) + 1 or 1
end

--- Each gives the share of a pair's frequency that is divided by the scaling's factor.
---@type table<string, fun(rope: table, pair: integer, dim: integer, frequency: number): number>
local STRETCHED = {
  default = function() return 0 end,
  linear = function() return 1 end,
  llama3 = function(rope, _, _, frequency)
    local turns = rope.original_max_position_embeddings * frequency / (2 * math.pi)
    return clamped((rope.high_freq_factor - turns) / (rope.high_freq_factor - rope.low_freq_factor))
  end,
  yarn = function(rope, pair, dim)
    local function pair_that_turns(turns)
      local frequency = 2 * math.pi * turns / rope.original_max_position_embeddings
      return -dim / 2 * math.log(frequency, rope.rope_theta)
    end
    local low, high = pair_that_turns(rope.beta_fast or 32), pair_that_turns(rope.beta_slow or 1)
    if rope.truncate ~= false then
      low, high = math.floor(low), math.ceil(high)
    end
    low, high = math.max(low, 0), math.min(high, dim - 1)
    return clamped((pair - low) / (high == low and 0.001 or high - low))
  end,
}

---@param rope table
---@return number
local function amplitude(rope)
  if rope.rope_type ~= "yarn" or rope.attention_factor then
    return rope.attention_factor or 1
  elseif (rope.mscale or 0) ~= 0 and (rope.mscale_all_dim or 0) ~= 0 then
    return model_rope.yarn_gain(rope.factor, rope.mscale)
      / model_rope.yarn_gain(rope.factor, rope.mscale_all_dim)
  end
  return model_rope.yarn_gain(rope.factor)
end

--- Refuses a scaling whose angles cannot be worked out. They do not matter to timing.
---@param c table
local function ensure_angles(c)
  local kind = c.rope.rope_type
  model_config.ensure(c, STRETCHED[kind], "rope of type '%s' has no values here; add --timing-only", kind)
  for _, key in ipairs(NEEDED_KEYS[kind] or {}) do
    model_config.ensure(c, c.rope[key], "rope of type '%s' needs %s, which is missing", kind, key)
  end
end

---@param rope table
---@param pair integer
---@param dim integer
---@return number
local function frequency_of(rope, pair, dim)
  local frequency = rope.rope_theta ^ (-2 * pair / dim)
  local share = STRETCHED[rope.rope_type](rope, pair, dim, frequency)
  return frequency * (1 - share + share / (rope.factor or 1))
end

--- Gives `cos` and `sin` for the step's tokens, each [rows, dim].
---@param step Step
---@param dim integer
---@param mode "half"|"interleaved" how the features pair up
---@return Value
---@return Value
function model_rope.tables(step, dim, mode)
  if step.sequence.has_values then
    ensure_angles(step.c)
  end
  local function table_of(name)
    return step:constant(("%s.%s"):format(name, mode), step.p.dtype, { step.rows, dim }, function(index)
      local position, feature = step.context + index // dim % step.tokens, index % dim
      local pair = mode == "half" and feature % (dim // 2) or feature // 2
      return amplitude(step.c.rope) * math[name](position * frequency_of(step.c.rope, pair, dim))
    end)
  end
  return table_of "cos", table_of "sin"
end

--- Rotates queries and keys, whose rows hold whole heads of `dim`.
---@param step Step
---@param q Value
---@param k Value
---@param dim integer
---@param mode "half"|"interleaved"
---@return Value
---@return Value
function model_rope.rotate(step, q, k, dim, mode)
  local q_out = step:value("rope.q", q.cols * q.rows // step.rows)
  local k_out = step:value("rope.k", k.cols * k.rows // step.rows)
  local cosines, sines = model_rope.tables(step, dim, mode)
  step:launch("rope", "rope", {
    batch = 1, length = step.rows, q_heads = q_out.cols // dim, k_heads = k_out.cols // dim, dim = dim,
    mode = mode, dtype = q.dtype,
  }, { q = q, k = k, cos = cosines, sin = sines, q_out = q_out, k_out = k_out })
  return q_out, k_out
end

return model_rope
