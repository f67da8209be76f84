-- What all families of models share: their parameters, and a step from token ids to logits.
local model_config = require "model_config"
local model_memory = require "model_memory"
local ops = require "ops"
local Step = require "model_step"
local Weights = require "model_weights"

local model = {}

local PREFILL_TOKENS, DECODE_CONTEXT = 2048, 4096

-- A reference rounds in other places, and the differences grow from layer to layer.
local LOGIT_TOLERANCES = { bf16 = 0.1, fp16 = 0.02, fp32 = 0.001 }

--- Refuses what cannot be run, and settles the parameters that were left at "auto".
---@param p table
---@param c table the configuration
local function settle(p, c)
  ops.ensure_choice(p, "phase", { "decode", "prefill" })
  ops.ensure_choice(p, "quant", { "none", "w8a8" })
  ops.ensure_choice(p, "tiling", { "library", "auto" })
  ops.ensure_choice(p, "dtype", { "auto", "bf16", "fp16", "fp32" })
  ops.ensure_counts(p, "batch", "tp", "ep", "block_size")
  local is_decode = p.phase == "decode"
  model_config.ensure(c, p.dtype ~= "auto" or c.dtype, "its dtype is none of bfloat16, float16 and " ..
    "float32; choose one with -D dtype")
  p.dtype = p.dtype == "auto" and c.dtype or p.dtype
  p.tokens = ops.count_or(p, "tokens", is_decode and 1 or PREFILL_TOKENS)
  if p.context == "auto" then
    p.context = is_decode and DECODE_CONTEXT or 0
  end
  ops.ensure(math.type(p.context) == "integer" and p.context >= 0,
    "context is %s; it must be a whole number, 0 or more", p.context)
  ops.ensure(p.ep == 1 or c.experts, "ep is %d, but this model has no experts; use tp", p.ep)
  ops.ensure(math.max(p.tp, p.ep) % math.min(p.tp, p.ep) == 0,
    "tp is %d and ep is %d; one must divide the other", p.tp, p.ep)
  local groups = math.max(1, p.ep // p.tp)
  ops.ensure(p.batch % groups == 0,
    "ep=%d and tp=%d make %d groups of ranks, which share out the batch; make batch a multiple of %d, " ..
    "or raise tp", p.ep, p.tp, groups, groups)
  ops.ensure(p.quant == "none" or p.dtype ~= "fp32", "quant=w8a8 needs a dtype of bf16 or fp16")
  ops.ensure(not c.window or p.context + p.tokens <= c.window,
    "this model attends to a sliding window of %s tokens, which is not modelled; keep context plus " ..
    "tokens within it", c.window)
end

--- Gives the steps to run, and the token ids of each. With values, an untimed step over the context
--- comes first, to fill the caches.
---@param shared Shared
---@return Step[]
---@return Value[]
local function plan_steps(shared)
  local p, sequence = shared.p, shared.sequence
  local step = Step.new(shared, p.context, p.tokens)
  local fills_caches = sequence.has_values and p.context > 0
  local length = (fills_caches and p.context or 0) + p.tokens
  local ids = {
    id = sequence.buffer {
      name = "input_ids", dtype = "int32", shape = { step.batch, length }, use = "input",
      range = { 0, shared.c.vocab_size - 1 },
    },
    rows = step.batch, cols = length, dtype = "int32",
  }
  if not fills_caches then
    return { step }, { ids }
  end
  local before = Step.new(shared, 0, p.context, "context")
  return { before, step }, { before:split("input_ids", ids, { p.context, p.tokens }) }
end

---@param step Step
---@return Value a rank's rows of the table, or of the head that is tied to it
local function vocabulary(step, name)
  return step.weights:loaded(name, { ops.ceil_div(step.c.vocab_size, step.p.tp), step.c.hidden_size })
end

---@param step Step
---@param ids Value
---@return Value
local function embed(step, ids)
  local rows = vocabulary(step, "model.embed_tokens.weight")
  local x = step:gather("embed_tokens", rows, ids, step.rows)
  step:collective("embed_tokens", "all_reduce", step.p.tp, x)
  return x
end

--- Times the logits of the tokens that a server samples from: in a prefill, each sequence's last.
---@param step Step
---@param x Value
local function predict(step, x)
  local c, p, sequence = step.c, step.p, step.sequence
  local head = vocabulary(step, c.tie_word_embeddings and "model.embed_tokens.weight" or "lm_head.weight")
  local function project(rows, out, untimed)
    local settings = { m = rows.rows, n = head.rows, k = head.cols, dtype = p.dtype, b_layout = "col" }
    step:launch("lm_head", "matmul", settings, { a = rows, b = head, c = out }, untimed)
  end
  local logits = sequence.has_values and {
    id = sequence.buffer {
      name = "logits", dtype = p.dtype, shape = { step.batch, step.tokens, c.vocab_size }, use = "output",
      tol = LOGIT_TOLERANCES[p.dtype],
    },
  }
  local sampled = x
  if p.phase == "prefill" and step.tokens > 1 then
    local last = step:constant("last_rows", "int32", { step.batch }, function(i)
      return (i + 1) * step.tokens - 1
    end)
    sampled = step:gather("last_tokens", x, last, step.batch)
  end
  local own = step:value("lm_head", head.rows, { rows = sampled.rows })
  project(sampled, own)
  step:collective("lm_head", "all_gather", p.tp, own)
  local all = p.tp > 1 and step:value("gathered_logits", head.rows * p.tp, { rows = own.rows }) or own
  step:launch("sample", "reduce",
    { op = "argmax", outer = all.rows, length = all.cols, inner = 1, dtype = p.dtype },
    { x = all, indices = step:value("sample", 1, { rows = all.rows, dtype = "int32" }) })
  if logits then
    project(x, logits, true)
  end
end

--- Lists every launch. A layer ends with the norm that starts the next, so that all are alike.
---@param family Family
---@param shared Shared
local function list_launches(family, shared)
  local layers, sequence = shared.c.num_hidden_layers, shared.sequence
  shared.weights = Weights.new(shared)
  local steps, x = plan_steps(shared)
  for i, step in ipairs(steps) do
    step.residual = embed(step, x[i])
    x[i] = step:norm("input_norm", step.residual, "model.layers.0.input_layernorm.weight")
  end
  for layer = 0, layers - 1 do
    sequence.layer(layer)
    local next_norm = layer + 1 < layers and ("model.layers.%d.input_layernorm.weight"):format(layer + 1)
      or "model.norm.weight"
    for i, step in ipairs(steps) do
      step.layer = layer
      x[i] = step:add_norm("layer_norm", family.layer(step, x[i]), next_norm)
    end
  end
  sequence.layer()
  predict(steps[#steps], x[#steps])
end

---@class Family
---@field architecture string as config.json names it
---@field defaults? table for the keys that a config.json may leave out
---@field configure? fun(c: table) checks the configuration, and may add to it
---@field layer fun(step: Step, x: Value): Value from the normalised input to what joins the residual

--- Makes the kernel that a family's file returns.
---@param family Family
---@return table
function model.family(family)
  return kernel {
    sched = "static",
    params = {
      phase = "decode",   -- or prefill
      batch = 1,          -- sequences, on all the chips together
      context = "auto",   -- tokens already cached: 4096 to decode, and 0 for a prefill
      tokens = "auto",    -- new tokens of each sequence: 1 to decode, and 2048 for a prefill
      tp = 1, ep = 1,     -- the chips that share each matrix, and those that share the experts
      quant = "none",     -- or w8a8
      dtype = "auto",     -- as the configuration says
      tiling = "library", -- or auto
      block_size = 128,   -- tokens in a block of the cache
      all_layers = false,
    },
    launches = function(p, chip, sequence)
      local c = model_config.read(family, sequence)
      local function list(params, into)
        settle(params, c)
        list_launches(family, { p = params, c = c, sequence = into })
      end
      model_memory.ensure_fit(p, chip, list)
      ops.ensure(not sequence.has_values or p.tp * p.ep == 1,
        "only one rank is simulated, so tp=%d and ep=%d give no values; add --timing-only", p.tp, p.ep)
      local subject = p.batch == 1 and "the sequence" or ("each of %d sequences"):format(p.batch)
      print(("%s has %d tokens cached and %d new, in %s"):format(subject, p.context, p.tokens, p.dtype))
      model_config.note_quantisation(c, p)
      sequence.describe { tokens = p.batch * p.tokens, all_layers = p.all_layers }
      list(p, sequence)
      model_config.note_unused_keys(c)
    end,
  }
end

return model
