-- A mixture-of-experts layer, from its router to the weighted sum of the experts' results.
--
-- A pair is a token with one of its experts. Sorting the pairs by expert gives each expert a run of
-- rows. The kernel reads the lengths of the runs back, and moves all rows by computed indices.
local library_grouped = require "library_grouped"
local ops = require "ops"
local routing = require "routing"
local tiling = require "tiling"

-- A pair whose expert is on another chip reads a row of zeros. Cores that read the same line take
-- turns, so there are many such rows. The number is a power of two.
local ZERO_ROWS = 64
local MOST_PAIRS = 1 << 22 -- fp32 tells this many apart, with a bit to spare
local MIB = 1024 * 1024
local FEW_ROWS = 16 -- no tile can cut a run of this many
local CUBE_ROWS = 128 -- with twice as many columns, or the other way round, a tile fills L0C
local STREAMED_ROWS = 192 -- where runs are this long on average, nearly all fit one tile

---@param p table
local function check(p)
  ops.ensure_counts(p, "tokens", "hidden", "intermediate", "experts", "top_k")
  ops.ensure_choice(p, "dtype", { "bf16", "fp16", "fp32", "int8" })
  if p.dtype == "int8" then
    p.dtype, p.quant = "bf16", true
  end
  p.weight_dtype = p.quant and "int8" or p.dtype
  p.local_experts = ops.count_or(p, "local_experts", p.experts)
  for _, name in ipairs { "top_k", "local_experts" } do
    ops.ensure(p[name] <= p.experts, "%s is %d, and cannot exceed experts, which is %d", name, p[name],
      p.experts)
  end
  ops.ensure(p.tokens * p.top_k <= MOST_PAIRS, "tokens times top_k is %d, and the limit is %d",
    p.tokens * p.top_k, MOST_PAIRS)
end

--- Tells whether the experts' weights should pass L2 by. If they are read once, and are too many to
--- stay for the next launch, they would only evict the rows.
---@param p table
---@param chip table
---@return boolean
local function should_stream(p, chip)
  local bytes = 3.0 * p.local_experts * p.hidden * p.intermediate * ops.BYTES[p.weight_dtype]
  return p.tokens * p.top_k <= STREAMED_ROWS * p.experts and bytes >= chip.l2.size_mib * MIB
end

--- Declares the experts' weights, once the runs are known that decide their cache policy.
---@param p table
---@param t table
---@param cache string
local function declare_experts(p, t, cache)
  local function weight(name, k, n)
    return ops.weight({ matrix = name, scale = name .. "_scale" }, t.x.dtype, { p.local_experts, k, n },
      { quant = p.quant, nz = p.nz, cache = cache })
  end
  t.w1, t.w2 = weight("w1", p.hidden, 2 * p.intermediate), weight("w2", p.intermediate, p.hidden)
end

--- Chooses each token's experts.
---@param p table
---@param t table
---@return Tensor experts int32 [tokens, top_k]
---@return Tensor weights fp32 [tokens, top_k]
local function route(p, t)
  if p.routed then
    local shape = { p.tokens, p.top_k }
    return routing.declare(p),
      input("expert_weights", "fp32", shape, { init = { uniform = { 0, 2 / p.top_k } } })
  end
  local w_router = ops.weight({ matrix = "w_router" }, p.dtype, { p.hidden, p.experts }, { nz = p.nz }).matrix
  label "router"
  -- K is left whole, so that no tile changes a bit of a logit, and with it the choice.
  local logits = probe("logits", matmul(t.x, w_router, "fp32", { split_k = 1 }))
  local best, experts = topk(logits, p.top_k)
  return probe("experts", experts), probe("weights", ops.softmax(best))
end

---@class Runs the pairs in order of their experts, so that those of other chips come last
---@field tokens Tensor the token in each place
---@field places Tensor each pair's place
---@field lengths integer[] how many pairs each local expert has
---@field total integer

---@param p table
---@param experts Tensor
---@return Runs
local function sort_pairs(p, experts)
  local count = p.tokens * p.top_k
  label "permute"
  local keys = reshape(cast(experts, "fp32"), { count })
  local order = argsort(keys)
  local runs = { places = tensor("int32", { count }), lengths = {}, total = 0 }
  scatter(runs.places, order, arange(count))
  runs.tokens = cast((cast(order, "fp32") + 0.5) / p.top_k, "int32")

  local lengths = sum(eq(keys, reshape(arange(p.local_experts, "fp32"), { p.local_experts, 1 })))
  for expert = 1, p.local_experts do
    runs.lengths[expert] = at(lengths, expert - 1, 0)
    runs.total = runs.total + runs.lengths[expert]
  end
  return runs
end

---@param weight Weight
---@param expert integer
---@return Weight
local function of_expert(weight, expert)
  local function matrix(all)
    return all and reshape(view(all, { 1, all:dim(1), all:dim(2) }, { expert, 0, 0 }), { -1, all:dim(2) })
  end
  return { matrix = matrix(weight.matrix), scale = matrix(weight.scale) }
end

--- Gives a tile that holds all the rows of a run if any can, so that it reads each weight once.
---@param p table
---@param rows integer
---@return table
local function tall_tile(p, rows)
  local step = 128 // ops.BYTES[p.weight_dtype]
  local k = { step, 4 * step }
  return rows > CUBE_ROWS and { 2 * CUBE_ROWS, k, CUBE_ROWS } or { CUBE_ROWS, k, 2 * CUBE_ROWS }
end

---@param both Tensor
---@return Tensor
local function swiglu(both)
  label "swiglu"
  local half = { both:dim(0), both:dim(1) // 2 }
  local gate, up = cast(view(both, half), "fp32"), cast(view(both, half, { 0, half[2] }), "fp32")
  return cast(ops.silu(gate) * up, both.dtype)
end

--- Calls `visit` for each expert that has rows, in an instance of its own.
---@param runs Runs
---@param visit fun(expert: integer, first: integer, rows: integer)
local function for_each_run(runs, visit)
  local first = 0
  for expert in loop(0, #runs.lengths) do
    local rows = runs.lengths[expert + 1]
    if rows > 0 then
      visit(expert, first, rows)
    end
    first = first + rows
  end
end

--- Passes each run through its expert, into the leading rows of `results`. No run waits for another.
---@param p table
---@param t table
---@param runs Runs
---@param results Tensor
---@param streams boolean
local function apply_by_expert(p, t, runs, results, streams)
  for_each_run(runs, function(expert, first, rows)
    cube_tile(streams and rows > FEW_ROWS and tall_tile(p, rows) or "auto")
    label "dispatch"
    local x = index_select(t.x, 0, view(runs.tokens, { rows }, { first }))
    -- Every tile along N needs these rows, so the vector cores gather them once. Quantising does too.
    local both = ops.linear(t.w1.scale and x or copy(x), of_expert(t.w1, expert), "up", {})
    assemble(ops.linear(swiglu(both), of_expert(t.w2, expert), "down", {}), { first, 0 }, results)
  end)
end

--- Multiplies each run of x by its expert's weight, into `result`, and lets nothing else run meanwhile.
---@param x Tensor
---@param weights Weight
---@param runs Runs
---@param name string
---@param result Tensor
---@param chip table
local function grouped_linear(x, weights, runs, name, result, chip)
  local scale
  if weights.scale then
    label(name .. "_quant")
    x, scale = ops.quantize(x)
  end
  submit()
  for_each_run(runs, function(expert, first, rows)
    local function run_of(all)
      return view(all, { rows, all:dim(1) }, { first, 0 })
    end
    label(name)
    local weight, options = of_expert(weights, expert), library_grouped.tile(rows, x.dtype, false, chip)
    local product = matmul(run_of(x), weight.matrix, scale and "int32" or x.dtype, options)
    if scale then
      label(name .. "_dequant")
      product = cast(cast(product, "fp32") * run_of(scale) * weight.scale, result.dtype)
    end
    assemble(product, { first, 0 }, result)
  end)
  submit()
end

--- Does the same as apply_by_expert, but as the vendor's operators do: each step for all the runs.
---@param p table
---@param t table
---@param runs Runs
---@param results Tensor
---@param chip table
local function apply_by_step(p, t, runs, results, chip)
  label "dispatch"
  local x = index_select(t.x, 0, view(runs.tokens, { runs.total }))
  local both = tensor(x.dtype, { runs.total, 2 * p.intermediate })
  grouped_linear(t.w1.scale and x or copy(x), t.w1, runs, "up", both, chip)
  grouped_linear(swiglu(both), t.w2, runs, "down", results, chip)
end

--- Sums each token's rows of `results` with its weights.
---@param p table
---@param t table
---@param runs Runs
---@param results Tensor
---@param weights Tensor
local function combine(p, t, runs, results, weights)
  label "combine"
  local places = reshape(runs.places, weights.shape)
  if results:dim(0) > runs.total then
    assemble(full({ ZERO_ROWS, p.hidden }, 0, results.dtype), { runs.total, 0 }, results)
    -- This keeps the places of local pairs, and wraps the rest round the zeros.
    places = minimum(places, bitwise_and(places - runs.total, ZERO_ROWS - 1) + runs.total)
  end
  local total
  for slot = 0, p.top_k - 1 do
    local function column(x)
      return view(x, { p.tokens, 1 }, { 0, slot })
    end
    local rows = index_select(results, 0, reshape(column(places), { p.tokens }))
    local term = cast(rows, "fp32") * column(weights)
    total = total and total + term or term
  end
  assemble(cast(total, t.out.dtype), { 0, 0 }, t.out)
end

return kernel {
  sched = "static",
  params = tiling.params {
    tokens = 128, hidden = 2048, intermediate = 768, experts = 16, top_k = 4,
    local_experts = "auto", -- this chip has the first so many; by default all
    dtype = "bf16",         -- int8 quantises the experts' products, and leaves the rest in bf16
    quant = false,          -- does so with any dtype
    routed = false,         -- the inputs `expert_ids` and `expert_weights` take the router's place
    nz = true,              -- all weights are stored in NZ order
  },
  cases = {
    tiny = { tokens = 4, hidden = 32, intermediate = 16, experts = 4, top_k = 2 },
    ragged = { tokens = 37, hidden = 83, intermediate = 45, experts = 11, local_experts = 7, top_k = 3 },
    ragged_routed = { tokens = 37, hidden = 83, intermediate = 45, experts = 11, top_k = 3, routed = true },
    ragged_quant = {
      tokens = 21, hidden = 100, intermediate = 70, experts = 30, local_experts = 19, top_k = 2,
      dtype = "int8",
    },
  },
  build = function(p, chip)
    check(p)
    local is_library, dtype = tiling.is_library(p), p.dtype
    local t = {
      x = input("x", dtype, { p.tokens, p.hidden }, { init = ops.spread(1) }),
      out = output("out", dtype, { p.tokens, p.hidden }),
    }
    local experts, weights = route(p, t)
    local runs = sort_pairs(p, experts)
    local zero_rows = runs.total < p.tokens * p.top_k and ZERO_ROWS or 0
    local results = tensor(dtype, { runs.total + zero_rows, p.hidden })
    if is_library and runs.total > 0 then
      declare_experts(p, t, library_grouped.weight_cache(runs.lengths))
      apply_by_step(p, t, runs, results, chip)
    else
      local streams = should_stream(p, chip)
      declare_experts(p, t, streams and "bypass" or "default")
      apply_by_expert(p, t, runs, results, streams)
    end
    combine(p, t, runs, results, weights)
  end,
}
