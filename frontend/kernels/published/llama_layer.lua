-- A simplified transformer layer as one static graph: norm, attention, norm, gated feed-forward.
--
-- There are no norm weights, RoPE, mask or 1/sqrt(d), and one matrix serves as the gate, up and
-- down projections. All loops are plain Lua, so they unroll into a single instance.
local ops = require "ops"

local NORM_EPS = 1e-6

--- Flash attention for one head of one sequence.
---@param p table
---@param qkv Tensor [b * s, 3 * n * d]
---@param first_row integer
---@param first_col integer
---@param context Tensor receives the result, at that row and column
local function attend(p, qkv, first_row, first_col, context)
  local function block(third, start, size)
    local shape = { math.min(size, p.s - start), p.d }
    return view(qkv, shape, { first_row + start, third * p.n * p.d + first_col })
  end

  local seen = {} -- by query block
  for key = 0, p.s - 1, p.single_n do
    local k, v = block(1, key, p.single_n), block(2, key, p.single_n)
    for row = 0, p.s - 1, p.single_m do
      label "scores"
      local scores = matmul(block(0, row, p.single_m), k, "fp32", { trans_b = true })
      label "softmax"
      local weights, part = ops.softmax_block(scores, "fp16")
      label "values"
      part.out = matmul(weights, v, "fp32")
      label "merge"
      seen[row] = ops.softmax_merge(seen[row], part)
      if key + p.single_n >= p.s then
        local result = cast(seen[row].out * (1 / seen[row].sum), "fp16")
        assemble(result, { first_row + row, first_col }, context)
      end
    end
  end
end

return kernel {
  params = { b = 1, n = 1, s = 128, d = 128, single_m = 128, single_n = 128 },
  cases = {
    s128 = { s = 128 },
    s256 = { s = 256 },
    s512 = { s = 512 },
    s1024 = { s = 1024 },
    s4096 = { s = 4096, single_n = 1024 },
    tiny = { s = 32, d = 32, single_m = 16, single_n = 16 },
    ragged = { b = 2, n = 3, s = 200, d = 48 },
  },
  space = { single_m = { 64, 128, 256 }, single_n = { 128, 256, 512, 1024 } },
  build = function(p)
    ops.ensure_counts(p, "b", "n", "s", "d", "single_m", "single_n")
    local tokens, width = p.b * p.s, p.n * p.d
    local sigma = 1 / math.sqrt(width)
    local hidden = input("hidden", "fp32", { tokens, width }, { init = ops.spread(1) })
    -- Nothing divides the scores by sqrt(d), so these weights are smaller by its root.
    local w_attn = input("w_attn", "fp16", { width, 3 * width },
      { init = ops.spread(1.5 * sigma / p.d ^ 0.25) })
    local w_dense = input("w_dense", "fp16", { width, width }, { init = ops.spread(sigma) })
    local w_ffn = input("w_ffn", "fp16", { width, 3 * width }, { init = ops.spread(sigma) })
    local out = output("out", "fp32", { tokens, width }, { eps = 0.005, tol = 0.01 })

    option("cube_l1_reuse", { [-1] = 4 })
    option("sg_pg_lower_bound", 8192)
    cube_tile { 128, 128, 128 }

    label "qkv"
    vec_tile { 64, 128 }
    local qkv = matmul(cast(ops.rms_norm(hidden, NORM_EPS), "fp16"), w_attn, "fp16")

    vec_tile { 16, 128 }
    local context = tensor("fp16", { tokens, width })
    for i = 0, p.b - 1 do
      for head = 0, p.n - 1 do
        attend(p, qkv, i * p.s, head * p.d, context)
      end
    end

    label "dense"
    vec_tile { 64, 128 }
    local mid = hidden + matmul(context, w_dense, "fp32")
    local normal = cast(ops.rms_norm(mid, NORM_EPS), "fp16")

    label "gate_up"
    local gate = matmul(normal, w_ffn, "fp32")
    local up = matmul(normal, w_ffn, "fp32")
    local activated = cast(ops.silu(gate) * up, "fp16")

    label "down"
    assemble(mid + matmul(activated, w_ffn, "fp32", { trans_b = true }), { 0, 0 }, out)
  end,
}
