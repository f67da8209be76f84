-- The paged caches of keys and values. Each sequence has consecutive blocks, just enough for the step.
local ops = require "ops"

local model_cache = {}

---@param step Step
---@return integer
local function blocks_per_sequence(step)
  return ops.ceil_div(step.p.context + step.p.tokens, step.p.block_size)
end

---@param step Step
---@return integer
function model_cache.blocks(step)
  return step.batch * blocks_per_sequence(step)
end

--- One of this layer's caches, with a row for each slot.
---@param step Step
---@param name string
---@param cols integer
---@return Value
function model_cache.buffer(step, name, cols)
  local slots = model_cache.blocks(step) * step.p.block_size
  return step.weights:buffer(step:named(name), step.p.dtype, { slots, cols }, { use = "cache" })
end

--- The slot of each new token.
---@param step Step
---@param dtype "int32"|"int64"
---@return Value
function model_cache.slots(step, dtype)
  local stride = blocks_per_sequence(step) * step.p.block_size
  return step:constant("slots." .. dtype, dtype, { step.rows }, function(row)
    return row // step.tokens * stride + step.context + row % step.tokens
  end)
end

--- Stores the new tokens' rows, and gives the cache.
---@param step Step
---@param name string
---@param x Value
---@return Value
function model_cache.write(step, name, x)
  local cache = model_cache.buffer(step, name, x.cols)
  step:launch(name, "cache_write", { tokens = x.rows, cols = x.cols, slots = cache.rows, dtype = x.dtype },
    { x = x, slot = model_cache.slots(step, "int32"), cache = cache })
  return cache
end

--- Adds to a launch of `attention` what makes it read paged caches.
---@param step Step
---@param settings table
---@param tensors table<string, Value>
function model_cache.page(step, settings, tensors)
  settings.paged, settings.block_size = true, step.p.block_size
  settings.kv_len = step.p.context + step.p.tokens
  tensors.block_table = step:constant("block_table", "int32", { step.batch, blocks_per_sequence(step) },
    function(entry) return entry end)
  tensors.act_seqs = step:constant("lengths", "int32", { step.batch },
    function() return step.context + step.tokens end)
end

return model_cache
