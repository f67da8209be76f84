-- The router of a mixture of experts: each token's best experts, and their scores.
local ops = require "ops"
local library_layers = require "library_layers"
local library_rows = require "library_rows"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params {
    tokens = 1024, experts = 256, top_k = 8, score = "softmax", finished = false, dtype = "fp16",
  },
  cases = {
    tiny = { tokens = 4, experts = 8, top_k = 2 },
    ragged = { tokens = 37, experts = 75, top_k = 5, score = "sigmoid", finished = true, dtype = "bf16" },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "tokens", "experts", "top_k")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    ops.ensure_choice(p, "score", { "softmax", "sigmoid" })
    ops.ensure(p.top_k <= p.experts, "top_k is %d, and cannot exceed experts, which is %d", p.top_k,
      p.experts)
    local x = input("x", p.dtype, { p.tokens, p.experts }, { init = { normal = 1 } })
    local finished = p.finished and input("finished", "bool", { p.tokens }, { init = { uniform = { 0, 1 } } })
    local weights = output("weights", p.dtype, { p.tokens, p.top_k })
    local indices = output("indices", "int32", weights.shape)

    label "moe_gating"
    local plan = tiling.is_library(p) and library_layers.moe_gating(p, chip)
    if plan then
      library_rows.apply(plan, chip)
    end
    local best, experts = topk(ops[p.score](cast(x, "fp32")), p.top_k)
    if finished then experts = where(reshape(finished, { p.tokens, 1 }), p.experts, experts) end
    assemble(cast(best, p.dtype), { 0, 0 }, weights)
    assemble(experts, { 0, 0 }, indices)
  end,
}
