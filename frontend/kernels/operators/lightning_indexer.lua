-- The keys that each query should attend to, by the lightning indexer of DeepSeek-V3.2.
local ops = require "ops"
local paging = require "paging"
local sparse = require "sparse"
local tiling = require "tiling"

return kernel {
  sched = "static",
  params = tiling.params {
    batch = 4, q_len = 1, heads = 64, dim = 128, kv_len = 16384, top_k = 2048,
    block_size = 128,     -- keys in a block of the cache
    act_seqs = {},        -- the generated lengths; by default all kv_len
    dtype = "bf16",
    index_block = "auto", -- keys per step
  },
  cases = {
    tiny = { batch = 1, heads = 4, dim = 16, kv_len = 64, top_k = 8, block_size = 16 },
    ragged = {
      batch = 3, q_len = 5, heads = 37, dim = 24, kv_len = 333, top_k = 50, block_size = 48,
      act_seqs = { 333, 17, 97 },
    },
    deepseek_v32 = { kv_len = 65536 },
  },
  space = { index_block = { "auto", 512, 1024, 2048, 4096, 8192 } },
  build = function(p, chip)
    tiling.check(p)
    ops.ensure_counts(p, "batch", "q_len", "heads", "dim", "kv_len", "top_k", "block_size")
    ops.ensure_choice(p, "dtype", ops.FLOATS)
    local pages = paging.declare(p)
    local indexer = sparse.declare_indexer(p, pages, "", p.heads, p.dim)
    sparse.choose_keys(p, pages, indexer, output("indices", "int32", { p.batch, p.q_len, p.top_k }), chip)
  end,
}
