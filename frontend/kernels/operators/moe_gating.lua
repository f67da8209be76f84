-- The router of a mixture of experts: each token's best experts, and their scores.
local ops = require "ops"
local library_layers = require "library_layers"
local library_rows = require "library_rows"
local tiling = require "tiling"

--- Hides the scores of all but each token's best groups of experts. A group's merit is the sum of its
--- `group_best` best scores.
---@param p table
---@param scores Tensor
---@return Tensor
local function within_best_groups(p, scores)
  local by_group = reshape(scores, { p.tokens, p.groups, -1 })
  local counted = topk(by_group, math.min(p.group_best, by_group:dim(2)))
  local merits = reshape(sum(counted), { p.tokens, p.groups })
  local _, best = topk(merits, p.top_groups)
  local bars = scatter_elements(full(merits.shape, ops.MASKED), 1, best, full(best.shape, 0))
  return reshape(by_group + reshape(bars, { p.tokens, p.groups, 1 }), scores.shape)
end

---@param p table
---@param scores Tensor
---@param bias? Tensor
---@return Tensor weights
---@return Tensor experts
local function choose(p, scores, bias)
  local ranked = bias and scores + bias or scores
  if p.top_groups < p.groups then
    ranked = within_best_groups(p, ranked)
  end
  local best, experts = topk(ranked, p.top_k)
  best = bias and gather(scores, 1, experts) or best
  best = p.renormalize and best / sum(best) or best
  return p.scale == 1 and best or best * p.scale, experts
end

return kernel {
  sched = "static",
  params = tiling.params {
    tokens = 1024, experts = 256, top_k = 8, score = "softmax", finished = false, dtype = "fp16",
    bias = false,               -- the fp32 input `bias` sways the choice, and not the weights
    groups = 1, top_groups = 1, -- a token's experts lie in its best groups
    group_best = 2,             -- a group's merit is the sum of this many best scores
    renormalize = false,        -- a token's weights add up to 1
    scale = 1.0,                -- and are then multiplied by this
  },
  cases = {
    tiny = { tokens = 4, experts = 8, top_k = 2 },
    ragged = { tokens = 37, experts = 75, top_k = 5, score = "sigmoid", finished = true, dtype = "bf16" },
    ragged_groups = {
      tokens = 37, experts = 75, top_k = 5, score = "sigmoid", bias = true, groups = 5, top_groups = 2,
      renormalize = true, scale = 2.5, dtype = "fp32",
    },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "tokens", "experts", "top_k", "groups", "top_groups", "group_best")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure_choice(p, "score", { "softmax", "sigmoid" })
    ops.ensure(p.top_k <= p.experts, "top_k is %d, and cannot exceed experts, which is %d", p.top_k,
      p.experts)
    ops.ensure(p.experts % p.groups == 0 and p.top_groups <= p.groups and
      p.top_k <= p.experts // p.groups * p.top_groups,
      "the best %d of %d equal groups of %d experts cannot give top_k, which is %d", p.top_groups, p.groups,
      p.experts, p.top_k)
    local x = input("x", p.dtype, { p.tokens, p.experts }, { init = { normal = 1 } })
    local finished = p.finished and input("finished", "bool", { p.tokens }, { init = { uniform = { 0, 1 } } })
    local bias = p.bias and input("bias", "fp32", { p.experts }, { init = ops.spread(0.1) })
    local weights = output("weights", p.dtype, { p.tokens, p.top_k })
    local indices = output("indices", "int32", weights.shape)

    label "moe_gating"
    local plan = tiling.is_library(p) and library_layers.moe_gating(p, chip)
    if plan then
      library_rows.apply(plan, chip)
    end
    local best, experts = choose(p, ops[p.score](cast(x, "fp32")), bias)
    if finished then experts = where(reshape(finished, { p.tokens, 1 }), p.experts, experts) end
    assemble(cast(best, p.dtype), { 0, 0 }, weights)
    assemble(experts, { 0, 0 }, indices)
  end,
}
