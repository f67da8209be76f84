-- The output projection of latent attention: expand each head by w_uv, then mix the heads by w_o.
local ops = require "ops"

--- The tiles for `tokens` tokens at a time.
---@param p table
---@param tokens integer
---@return table<string, Stage>
local function stages_for(p, tokens)
  local rows, dv = math.min(32, tokens), p.v_head_dim
  local m = ops.round_up(rows, 16)
  local head_cols = math.min(ops.round_up(dv, p.quant_w_uv and 32 or 16), 128)
  return {
    transpose_in = { vec = { rows, 2, p.kv_lora_rank } },
    uv_quant = { vec = { 1, 1, 512 } },
    uv = { cube = { m, { 256, 512 }, head_cols } },
    uv_dequant = { vec = { 1, math.min(16, tokens), 32 } },
    transpose_out = { vec = { 4, rows, dv } },
    o_quant = { vec = { 1, p.n * dv } },
    o = { cube = { m, 512, 64 } },
    o_dequant = { vec = { rows, 32 } },
  }
end

---@param p table
---@return { eps: number, tol: number }
local function tolerance(p)
  if p.quant_w_uv or p.quant_w_o then
    return { eps = 0.006, tol = 0.05 }
  end
  return p.dtype == "bf16" and { eps = 0.006, tol = 0.02 } or { eps = 0.002, tol = 0.004 }
end

local cases = {
  b32_s1_plain = { b = 32, s = 1, tile_b = 32, tile_s = 1 },
  b16_s1_quant_all = {
    b = 16, s = 1, tile_b = 16, tile_s = 1, nz = true,
    quant_w_uv = true, smooth_w_uv = true, quant_w_o = true, smooth_w_o = true,
  },
  b32_s2_bf16_quant_all = {
    b = 32, s = 2, tile_b = 32, tile_s = 2, nz = true, dtype = "bf16",
    quant_w_uv = true, smooth_w_uv = true, quant_w_o = true, smooth_w_o = true,
  },
  tiny = {
    b = 4, s = 1, tile_b = 2, tile_s = 1, n = 4, h = 128, kv_lora_rank = 64, v_head_dim = 32,
    nz = true, quant_w_o = true, smooth_w_o = true,
  },
  ragged = {
    b = 6, s = 2, tile_b = 3, tile_s = 1, n = 5, h = 200, kv_lora_rank = 64, v_head_dim = 32,
    dtype = "bf16",
  },
  ragged_quant = {
    b = 21, s = 2, tile_b = 21, tile_s = 2, n = 19, h = 160, kv_lora_rank = 64, v_head_dim = 32,
    nz = true, quant_w_uv = true, quant_w_o = true,
  },
}

-- b16_s1 to b96_s2. The larger ones take their tokens in several steps.
local STEPS = { b48_s2 = { 48, 1 }, b64_s2 = { 32, 2 }, b96_s1 = { 32, 1 }, b96_s2 = { 32, 2 } }
for _, b in ipairs { 16, 24, 32, 48, 64, 96 } do
  for s = 1, 2 do
    local name = ("b%d_s%d"):format(b, s)
    local step = STEPS[name] or { b, s }
    cases[name] = {
      b = b, s = s, tile_b = step[1], tile_s = step[2], nz = true, quant_w_o = true, smooth_w_o = true,
    }
  end
end

return kernel {
  params = {
    b = 16, s = 1, n = 128, h = 7168, kv_lora_rank = 512, v_head_dim = 128,
    tile_b = "auto", tile_s = "auto", -- tokens per step; auto is all of them
    dtype = "fp16", nz = false,
    quant_w_uv = false, smooth_w_uv = false, quant_w_o = false, smooth_w_o = false,
  },
  cases = cases,
  build = function(p)
    ops.ensure_counts(p, "b", "s", "n", "h", "kv_lora_rank", "v_head_dim")
    ops.ensure_choice(p, "dtype", { "fp16", "bf16" })
    local tile_b, tile_s = ops.count_or(p, "tile_b", p.b), ops.count_or(p, "tile_s", p.s)
    ops.ensure(p.b % tile_b == 0, "tile_b (%d) must divide b (%d)", tile_b, p.b)
    ops.ensure(p.s % tile_s == 0, "tile_s (%d) must divide s (%d)", tile_s, p.s)

    local r, dv = p.kv_lora_rank, p.v_head_dim
    local x = input("x", p.dtype, { p.b, p.s, p.n, r }, { init = ops.spread(1) })
    local w_uv = ops.weight({ matrix = "w_uv", scale = "w_uv_scale", smooth = "w_uv_smooth" },
      p.dtype, { p.n, r, dv }, { quant = p.quant_w_uv, smooth = p.smooth_w_uv })
    local w_o = ops.weight({ matrix = "w_o", scale = "w_o_scale", smooth = "w_o_smooth" },
      p.dtype, { p.n * dv, p.h }, { quant = p.quant_w_o, smooth = p.smooth_w_o, nz = p.nz })
    local post_out = output("post_out", p.dtype, { p.b, p.s, p.h }, tolerance(p))

    local tokens = tile_b * tile_s
    local stages = stages_for(p, tokens)
    option("cube_nbuffer", { uv = 4 })
    submit()
    for i in loop(0, p.b, tile_b) do
      for j in loop(0, p.s, tile_s) do
        local part = reshape(view(x, { tile_b, tile_s, p.n, r }, { i, j, 0, 0 }), { tokens, p.n, r })
        local result = ops.output_projection(part, p.dtype, w_uv, w_o, stages)
        vec_tile { 1, 1, p.h }
        assemble(reshape(result, { tile_b, tile_s, p.h }), { i, j, 0 }, post_out)
      end
    end
  end,
}
