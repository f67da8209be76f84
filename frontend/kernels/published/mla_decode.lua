-- One decode step of multi-head latent attention: prolog, paged attention, output projection.
local mla = require "mla"
local ops = require "ops"

local MIB = 1024 * 1024

--- Declares the integer inputs that say where each sequence lies in the caches. Each is generated
--- to suit those before it, whether they were generated too or came from files.
---@param p table
---@param t table receives act_seqs, block_table and cache_index
---@param blocks integer
local function declare_paging(p, t, blocks)
  t.act_seqs = input("act_seqs", "int32", { p.b }, { init = ops.listed(p, "act_seqs", p.b, p.s2) })
  local last_token = {}
  for i = 0, p.b - 1 do
    last_token[i] = at_within(1, p.s2, t.act_seqs, i) - 1
  end

  local free = ops.shuffled(blocks)
  t.block_table = input("block_table", "int32", { p.b, ops.ceil_div(p.s2, p.block_size) }, {
    init = function(i, j)
      if j > last_token[i] // p.block_size then
        return -1
      end
      ops.ensure(#free > 0, "the sequences do not fit in %d blocks; raise `blocks`", blocks)
      return table.remove(free)
    end,
  })

  t.cache_index = input("cache_index", "int64", { p.b, p.s }, {
    init = function(i)
      local block = at_within(0, blocks - 1, t.block_table, i, last_token[i] // p.block_size)
      return block * p.block_size + last_token[i] % p.block_size
    end,
  })
end

---@param p table
---@param t table
---@return Tensor q_nope
---@return Tensor q_rope
local function prolog(p, t)
  option("cube_l1_reuse", { [-1] = 4 })
  option("cube_nbuffer", { uk = 4 })
  option("mg_copyin_upper_bound", 2 * MIB)
  option("sg_parallel_num", 2)
  local rows = math.min(32, p.b)
  local m = ops.round_up(rows, 16)
  return mla.prolog(p, t, {
    dq = { cube = { m, 256, 64 }, vec = { math.min(8, p.b), p.q_lora_rank } },
    uq = { cube = { m, 256, p.quant and 256 or 64 } },
    uq_dequant = { vec = { rows, 64 } },
    uk = { cube = { m, 256, 128 }, vec = { rows, 1, p.qk_nope_head_dim } },
    uk_back = { vec = { 1, rows, p.kv_lora_rank } },
    dkv = { cube = { m, 256, 64 }, vec = { 2, 1, 512 } },
    rope = { vec = { rows, 1, 64 } },
    kv_cache = { vec = { 1, p.kv_lora_rank } },
    kr_cache = { vec = { 1, p.qk_rope_head_dim } },
  }, probe)
end

--- Every head of sequence i attends to its cached tokens, `heads` heads and one block at a time.
---@param p table
---@param t table
---@param q_nope Tensor
---@param q_rope Tensor
---@param heads integer
---@return Tensor context fp32 [b * n, kv_lora_rank]
local function attention(p, t, q_nope, q_rope, heads)
  option("cube_l1_reuse", { [-1] = 1 })
  option("cube_nbuffer", { [-1] = 2 })
  option("mg_copyin_upper_bound", MIB)
  local fills_cube = heads >= 128
  local scores_tile = fills_cube and { 128, { 128, 256 }, { 128, 256 } } or { heads, 64, 128 }
  local values_tile = fills_cube and { 128, 256, 128 } or { heads, 64, 128 }
  vec_tile(fills_cube and { 16, 256 } or { heads, 64 })

  local r, dr, block_size = p.kv_lora_rank, p.qk_rope_head_dim, p.block_size
  local context = tensor("fp32", { p.b * p.n, r })
  for i in loop(0, p.b) do
    local length = at(t.act_seqs, i)
    local block_count = ops.ceil_div(length, block_size)
    for head in loop(0, p.n, heads) do
      local seen
      for j in loop(0, block_count) do
        local block = at_within(0, t.kv_cache:dim(0) - 1, t.block_table, i, j)
        local rows = math.min(block_size, length - j * block_size) -- the rest is junk
        local function cached(cache, features)
          return reshape(view(cache, { 1, rows, 1, features }, { block, 0, 0, 0 }), { rows, features })
        end
        local function queries(q, features)
          return reshape(view(q, { 1, heads, features }, { i, head, 0 }), { heads, features })
        end

        label "c1"
        cube_tile(scores_tile)
        local latent = cached(t.kv_cache, r)
        local q = cat({ queries(q_nope, r), queries(q_rope, dr) }, -1)
        local k = cat({ latent, cached(t.kr_cache, dr) }, -1)
        local scores = probe("scores", matmul(q, k, "fp32", { trans_b = true }), mla.PROBE_TOLERANCE)
        label "v1"
        local weights, part = ops.softmax_block(scores * (1 / math.sqrt(r + dr)), p.dtype)
        label "c2"
        cube_tile(values_tile)
        part.out = matmul(probe("weights", weights, mla.PROBE_TOLERANCE), latent, "fp32")
        label "v2"
        seen = ops.softmax_merge(seen, part)
        if j == block_count - 1 then
          assemble(seen.out / seen.sum, { i * p.n + head, 0 }, context)
        end
      end
    end
  end
  return probe("context", context, mla.PROBE_TOLERANCE)
end

---@param p table
---@param t table
---@param context Tensor
local function post(p, t, context)
  option("cube_nbuffer", { uv = 4 })
  option("sg_parallel_num", 20)
  local rows, r, dv = math.min(32, p.b), p.kv_lora_rank, p.v_head_dim
  local x = reshape(context, { p.b, p.n, r })
  local result = ops.output_projection(x, p.dtype, t.w_uv, t.w_o, {
    transpose_in = { label = "uv", vec = { rows, 2, r } },
    uv = { cube = { rows, { 256, 512 }, math.min(ops.round_up(dv, 16), 128) } },
    transpose_out = { label = "uv", vec = { 4, rows, dv } },
    o_quant = { label = "o", vec = { 1, p.n * dv } },
    o = { cube = { rows, 512, 64 } },
    o_dequant = { label = "o", vec = { rows, 32 } },
  })
  assemble(reshape(result, t.post_out.shape), { 0, 0, 0 }, t.post_out)
end

--- One table of settings from several.
---@param ... table
---@return table
local function combined(...)
  local settings = {}
  for _, part in ipairs { ... } do
    for name, value in pairs(part) do
      settings[name] = value
    end
  end
  return settings
end

local LOW = { b = 4, n = 32, n_tile = 32, s2 = 256, block_size = 256 }
local HIGH = { b = 32, n = 128, n_tile = 128, s2 = 4096, block_size = 4096 }
local QUANT = { quant = true, smooth = true, nz = true }
local NARROW = {
  q_lora_rank = 64, qk_nope_head_dim = 32, qk_rope_head_dim = 32, kv_lora_rank = 64, v_head_dim = 32,
}

return kernel {
  sched = "l2-affinity",
  params = {
    b = 4, s = 1, n = 32, h = 7168, s2 = 256, block_size = 256,
    q_lora_rank = 1536, qk_nope_head_dim = 128, qk_rope_head_dim = 64, kv_lora_rank = 512,
    v_head_dim = 128,
    n_tile = "auto", -- heads per product; auto is all of them
    blocks = "auto", -- in the cache; auto holds b sequences of s2 tokens
    act_seqs = {},   -- the generated lengths; by default all s2
    dtype = "fp16", quant = false, smooth = false, nz = false, prefetch = false,
  },
  cases = {
    low = LOW,
    low_quant = combined(LOW, QUANT),
    high = HIGH,
    high_quant = combined(HIGH, QUANT),
    tiny = combined(NARROW, { b = 2, n = 16, n_tile = 16, s2 = 32, block_size = 32, h = 256 }),
    ragged = combined(NARROW, {
      b = 5, n = 32, n_tile = 16, s2 = 150, block_size = 32, h = 328, act_seqs = { 150, 1, 64, 33, 95 },
    }),
    ragged_quant = combined(NARROW, QUANT, {
      b = 3, n = 16, n_tile = 16, s2 = 300, block_size = 128, h = 352, act_seqs = { 129, 300, 17 },
    }),
  },
  build = function(p)
    mla.check(p)
    ops.ensure_counts(p, "s2", "v_head_dim")
    ops.ensure(p.s == 1, "s is %d, but a decode step takes one token; mla_prolog takes any s", p.s)
    local heads = ops.count_or(p, "n_tile", p.n)
    ops.ensure(p.n % heads == 0, "n_tile (%d) must divide n (%d)", heads, p.n)
    local blocks = ops.count_or(p, "blocks", p.b * ops.ceil_div(p.s2, p.block_size))

    local t = mla.declare(p, blocks)
    declare_paging(p, t, blocks)
    t.w_uv = ops.weight({ matrix = "w_uv" }, p.dtype, { p.n, p.kv_lora_rank, p.v_head_dim },
      { cache = "bypass" })
    t.w_o = ops.weight({ matrix = "w_o", scale = "w_o_scale" }, p.dtype, { p.n * p.v_head_dim, p.h },
      { quant = true, nz = p.nz, cache = "bypass" })
    t.post_out = output("post_out", p.dtype, { p.b, p.s, p.h },
      { cache = "bypass", eps = 0.03, tol = 0.1 })

    option("stitch_function_max_num", 128)
    local q_nope, q_rope
    for _ in loop(0, 1) do
      q_nope, q_rope = prolog(p, t)
    end
    submit()
    local context = attention(p, t, q_nope, q_rope, heads)
    submit()
    for _ in loop(0, 1) do
      post(p, t, context)
    end
  end,
}
