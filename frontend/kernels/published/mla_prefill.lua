-- Causal attention over packed prompts, with keys split into plain and rotary features.
local ops = require "ops"

local PLAIN, ROTARY = 128, 64 -- features per head
local QUERY_BLOCK = 128
local KEY_BLOCK = 512 -- also the side of the mask, which serves every block on the diagonal

---@param p table
---@return table tensors by name
local function declare(p)
  -- Scores spread by about 1.5 whatever the scale, so that no one key dominates.
  local scale = math.max(math.abs(p.qk_scale), 0.01)
  local paired = { init = ops.spread(math.sqrt(1.5 / (scale * math.sqrt(PLAIN + ROTARY)))) }
  local even_share = math.min(p.num_tokens // p.batch, p.max_seq_len)
  local t = {
    q = input("q", "fp16", { p.num_tokens, p.heads, PLAIN }, paired),
    q_rope = input("q_rope", "fp16", { p.num_tokens, p.heads, ROTARY }, paired),
    k = input("k", "fp16", { p.batch, p.max_seq_len, p.heads * PLAIN }, paired),
    k_rope = input("k_rope", "fp16", { p.batch, p.max_seq_len, p.heads * ROTARY }, paired),
    v = input("v", "fp16", { p.batch, p.max_seq_len, p.heads * PLAIN }, { init = ops.spread(1) }),
    mask = input("mask", "fp16", { KEY_BLOCK, KEY_BLOCK }, {
      init = function(row, col) return col > row and -10000 or 0 end,
    }),
    q_seq_len = input("q_seq_len", "int32", { p.batch }, {
      init = ops.listed(p, "q_seq_len", p.batch, even_share),
    }),
  }
  t.kv_seq_len = input("kv_seq_len", "int32", { p.batch }, {
    init = function(i) return at(t.q_seq_len, i) end,
  })
  t.out = output("out", "fp16", t.q.shape, { eps = 0.004, tol = 0.02 })
  return t
end

--- The length of prompt i, which starts at row `start` of the packed tensors.
---@param p table
---@param t table
---@param i integer
---@param start integer
---@return integer
local function prompt_length(p, t, i, start)
  local length = at_within(0, p.max_seq_len, t.q_seq_len, i)
  ops.ensure(start + length <= p.num_tokens,
    "q_seq_len[%d] is %d, which brings the total to %d, but num_tokens is %d",
    i, length, start + length, p.num_tokens)
  ops.ensure(at(t.kv_seq_len, i) == length,
    "kv_seq_len[%d] is %d, but it must equal q_seq_len[%d], which is %d",
    i, at(t.kv_seq_len, i), i, length)
  return length
end

--- One work item: `rows` queries of one head, from `row` of prompt i, against the keys they see.
---@param p table
---@param t table
---@param item { i: integer, start: integer, head: integer, row: integer, rows: integer }
local function attend(p, t, item)
  local rows, key_end = item.rows, item.row + item.rows
  local place = { item.start + item.row, item.head, 0 }
  local function queries(x, features)
    return reshape(view(x, { rows, 1, features }, place), { rows, features })
  end

  local seen
  for key in loop(0, key_end, KEY_BLOCK) do
    local count = math.min(KEY_BLOCK, key_end - key)
    local on_diagonal = key + count == key_end
    local function keys(x, features)
      local part = view(x, { 1, count, features }, { item.i, key, item.head * features })
      return reshape(part, { count, features })
    end

    label "c1"
    cube_tile { QUERY_BLOCK, { ROTARY, PLAIN + ROTARY }, 128 }
    local q = cat({ queries(t.q, PLAIN), queries(t.q_rope, ROTARY) }, -1)
    local k = cat({ keys(t.k, PLAIN), keys(t.k_rope, ROTARY) }, -1)
    local scores = matmul(q, k, "fp32", { trans_b = true })
    label "v1"
    scores = scores * p.qk_scale
    if on_diagonal then
      scores = scores + cast(view(t.mask, { rows, count }, { item.row - key, 0 }), "fp32")
    end
    local weights, part = ops.softmax_block(scores, "fp16")
    label "c2"
    cube_tile { QUERY_BLOCK, 128, PLAIN }
    part.out = matmul(weights, keys(t.v, PLAIN), "fp32")
    label "v2"
    seen = ops.softmax_merge(seen, part)
    if on_diagonal then
      assemble(reshape(cast(seen.out / seen.sum, "fp16"), { rows, 1, PLAIN }), place, t.out)
    end
  end
end

local USUAL_SCALE = 1 / math.sqrt(PLAIN + ROTARY)

return kernel {
  sched = "static",
  params = {
    batch = 4, num_tokens = 32, max_seq_len = 256, heads = 1, qk_scale = 1.0,
    q_seq_len = {}, -- the generated lengths; by default equal shares of num_tokens
  },
  cases = {
    base = { q_seq_len = { 4, 4, 4, 4 } },
    tiny = { batch = 1, num_tokens = 16, max_seq_len = 16, q_seq_len = { 16 } },
    ragged = { num_tokens = 360, heads = 2, qk_scale = USUAL_SCALE, q_seq_len = { 130, 1, 0, 219 } },
    long = {
      batch = 2, num_tokens = 1213, max_seq_len = 704, heads = 2, qk_scale = USUAL_SCALE,
      q_seq_len = { 700, 513 },
    },
  },
  build = function(p)
    ops.ensure_counts(p, "batch", "num_tokens", "max_seq_len", "heads")
    ops.ensure(p.heads <= 128, "heads is %d; it must lie in 1..128", p.heads)
    local t = declare(p)

    local start = 0
    for i in loop(0, p.batch) do
      local length = prompt_length(p, t, i, start)
      for head in loop(0, p.heads) do
        for row in loop(0, length, QUERY_BLOCK, { group = true, depth = 2 }) do
          local rows = math.min(QUERY_BLOCK, length - row)
          attend(p, t, { i = i, start = start, head = head, row = row, rows = rows })
        end
      end
      start = start + length
    end
  end,
}
