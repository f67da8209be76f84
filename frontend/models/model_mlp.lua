-- The feed-forward block of a layer: one gated MLP, or a mixture of experts.
local ops = require "ops"

local model_mlp = {}

local GATED = { gate = "gate_proj", up = "up_proj", down = "down_proj" }

--- This rank's part of a gated MLP, still to be summed over the ranks.
---@param step Step
---@param x Value
---@param path string the checkpoint's name for it, within the layer
---@param width integer
---@param bias? boolean
---@return Value
local function gated(step, x, path, width, bias)
  local name, own = path:match "[^.]*$", ops.ceil_div(width, step.p.tp)
  local both = step:linear(name .. ".gate_up", x,
    { { path .. ".gate_proj", own }, { path .. ".up_proj", own } }, { bias = bias })
  local hidden = step:value(name .. ".swiglu", own)
  step:launch(name .. ".swiglu", "swiglu", { rows = x.rows, cols = 2 * own, dtype = x.dtype },
    { x = both, out = hidden })
  return step:linear(name .. ".down", hidden, { { path .. ".down_proj", x.cols } }, { bias = bias })
end

---@param step Step
---@param x Value
---@return Value
function model_mlp.dense(step, x)
  local out = gated(step, x, "mlp", step.c.intermediate_size, step.c.mlp_bias)
  step:collective("mlp", "all_reduce", step.p.tp, out)
  return out
end

---@class Mixture
---@field path string the checkpoint's name for the block, within the layer
---@field names? {gate: string, up: string, down: string} and for an expert's matrices
---@field gating table settings of `moe_gating`
---@field shared_width? integer of the experts that every token passes through

--- Chooses each row's experts.
---@param step Step
---@param x Value
---@param mixture Mixture
---@return Value experts
---@return Value weights
local function route(step, x, mixture)
  local c, gate = step.c, mixture.path .. ".gate"
  local logits = step:linear("router", x, { { gate, c.experts } }, { plain = true, dtype = "fp32" })
  local settings = { tokens = x.rows, experts = c.experts, top_k = c.num_experts_per_tok, dtype = "fp32" }
  for name, value in pairs(mixture.gating) do
    settings[name] = value
  end
  local t = {
    x = logits,
    indices = step:value("gating.experts", settings.top_k, { rows = x.rows, dtype = "int32" }),
    weights = step:value("gating.weights", settings.top_k, { rows = x.rows, dtype = "fp32" }),
    bias = settings.bias
      and step.weights:loaded(step:named(gate .. ".e_score_correction_bias"), { c.experts }, "fp32") or nil,
  }
  step:launch("gating", "moe_gating", settings, t)
  return t.indices, t.weights
end

--- Takes each row of x through those of its experts that this rank has, among `experts`.
---@param step Step
---@param x Value
---@param routing {experts: integer, ids: Value, weights: Value}
---@param mixture Mixture
---@return Value
local function apply_experts(step, x, routing, mixture)
  local c, p, names, quant = step.c, step.p, mixture.names or GATED, step.p.quant == "w8a8"
  ops.ensure(c.experts % p.ep == 0, "ep is %d, which does not divide the %d experts", p.ep, c.experts)
  local count, width = c.experts // p.ep, ops.ceil_div(c.moe_intermediate_size, math.max(1, p.tp // p.ep))
  local path = step:named(mixture.path .. ".experts")
  local function part(expert, name, rows)
    return { ("%s.%d.%s"):format(path, expert, name), rows }
  end
  local w1 = step.weights:transposed(path .. ".gate_up", count, function(expert)
    return { part(expert, names.gate, width), part(expert, names.up, width) }
  end, x.cols, quant)
  local w2 = step.weights:transposed(path .. ".down", count, function(expert)
    return { part(expert, names.down, x.cols) }
  end, width, quant)
  local out = step:value("experts", x.cols, x)
  step:launch("experts", "moe_mlp", {
    tokens = x.rows, hidden = x.cols, intermediate = width, experts = routing.experts, local_experts = count,
    top_k = routing.ids.cols, routed = true, dtype = x.dtype, quant = quant or nil,
  }, {
    x = x, expert_ids = routing.ids, expert_weights = routing.weights, out = out,
    w1 = w1.matrix, w1_scale = w1.scale, w2 = w2.matrix, w2_scale = w2.scale,
  })
  return out
end

--- Where the ranks have different tokens, each routes its share, sends a copy of each row to the
--- rank of each of its experts, and sums what comes back. It receives as many rows as it sends.
---@param step Step
---@param x Value
---@param mixture Mixture
---@return Value
local function exchange_with_experts(step, x, mixture)
  local p, top_k = step.p, step.c.num_experts_per_tok
  local own = { id = x.id, rows = ops.ceil_div(x.rows, p.tp), cols = x.cols, dtype = x.dtype }
  route(step, own, mixture)
  local sent_rows = ops.ceil_div(x.rows * top_k, p.tp)
  local order = step:constant("dispatch.rows", "int32", { sent_rows }, function(row)
    return row % own.rows
  end)
  local sent = step:gather("dispatch", own, order, sent_rows)
  step:collective("dispatch", "all_to_all", p.ep, sent)
  local results = apply_experts(step, sent, {
    experts = step.c.experts // p.ep,
    ids = step:value("dispatch.experts", 1, { rows = sent_rows, dtype = "int32" }),
    weights = step:value("dispatch.weights", 1, { rows = sent_rows, dtype = "fp32" }),
  }, mixture)
  step:collective("combine", "all_to_all", p.ep, results)
  local sums = step:value("combine", x.cols, own)
  step:launch("combine", "reduce",
    { op = "sum", outer = own.rows, length = top_k, inner = x.cols, dtype = x.dtype },
    { x = step:value("combine.rows", x.cols, { rows = own.rows * top_k }), out = sums })
  return sums
end

---@param step Step
---@param x Value
---@param mixture Mixture
---@return Value
function model_mlp.experts(step, x, mixture)
  local p, out = step.p
  if p.ep > p.tp then
    out = exchange_with_experts(step, x, mixture)
  else
    local ids, weights = route(step, x, mixture)
    out = apply_experts(step, x, { experts = step.c.experts, ids = ids, weights = weights }, mixture)
  end
  local whole = step:value("mixture", x.cols)
  if mixture.shared_width then
    local shared = gated(step, x, mixture.path .. ".shared_experts", mixture.shared_width)
    if out.rows < x.rows then
      step:collective("shared_experts", "reduce_scatter", p.tp, out)
    end
    step:launch("shared_experts.add", "elementwise",
      { op = "add", rows = out.rows, cols = x.cols, dtype = x.dtype }, { x = out, y = shared, out = whole })
    out = whole
  end
  -- A rank has either partial sums for all the tokens, or whole sums for its share of them.
  step:collective("experts", out.rows == x.rows and "all_reduce" or "all_gather", p.tp, out)
  return out.rows == x.rows and out or whole
end

return model_mlp
