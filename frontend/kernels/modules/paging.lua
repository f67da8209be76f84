-- Sequences whose rows lie in the blocks of a paged cache.
local ops = require "ops"

local paging = {}

---@class Pages where the sequences lie in the caches
---@field lengths integer[]
---@field table Tensor int32 [batch, blocks of the longest sequence]
---@field blocks integer in each cache

--- Declares `act_seqs` and `block_table`. The generated table is shuffled, with -1 where unused.
---@param p table with batch, kv_len, block_size and act_seqs
---@return Pages
function paging.declare(p)
  local act_seqs = input("act_seqs", "int32", { p.batch }, {
    init = ops.listed(p, "act_seqs", p.batch, p.kv_len),
  })
  local per_sequence = ops.ceil_div(p.kv_len, p.block_size)
  local pages = { lengths = {}, blocks = p.batch * per_sequence }
  for sequence = 1, p.batch do
    pages.lengths[sequence] = at_within(1, p.kv_len, act_seqs, sequence - 1)
  end
  local order = ops.shuffled(pages.blocks)
  pages.table = input("block_table", "int32", { p.batch, per_sequence }, {
    init = function(sequence, entry)
      local is_used = entry * p.block_size < pages.lengths[sequence + 1]
      return is_used and order[sequence * per_sequence + entry + 1] or -1
    end,
  })
  return pages
end

---@class Piece some consecutive rows of one block
---@field block integer
---@field row integer the first
---@field rows integer

--- Finds `count` of a sequence's rows, from `first` on.
---@param pages Pages
---@param block_size integer
---@param sequence integer
---@param first integer
---@param count integer
---@return Piece[]
function paging.locate(pages, block_size, sequence, first, count)
  local pieces, stop = {}, first + count
  while first < stop do
    local block = at_within(0, pages.blocks - 1, pages.table, sequence, first // block_size)
    local row = first % block_size
    local rows = math.min(block_size - row, stop - first)
    pieces[#pieces + 1] = { block = block, row = row, rows = rows }
    first = first + rows
  end
  return pieces
end

return paging
