-- Finds whether a model fits a chip's memory and, if not, which settings would.
local ops = require "ops"

local model_memory = {}

local GIB = 1 << 30
local MOST_RANKS = 1024

--- An activation needs room from its first use in a layer to its last.
---@param launches integer[][] the activations that each uses
---@param layers (integer|false)[] of each launch
---@param sizes number[]
---@return number
local function peak_bytes(launches, layers, sizes)
  local first, last, changes = {}, {}, {}
  local function close(id)
    changes[first[id]] = (changes[first[id]] or 0) + sizes[id]
    changes[last[id] + 1] = (changes[last[id] + 1] or 0) - sizes[id]
  end
  for index, ids in ipairs(launches) do
    for _, id in ipairs(ids) do
      if last[id] and layers[last[id]] ~= layers[index] then
        close(id)
        first[id] = nil
      end
      first[id], last[id] = first[id] or index, index
    end
  end
  for id in pairs(first) do
    close(id)
  end
  local live, peak = 0, 0
  for index = 1, #launches do
    live = live + (changes[index] or 0)
    peak = math.max(peak, live)
  end
  return peak
end

--- Lists the launches into a stand-in for the sequence, which only adds up the buffers.
---@param p table
---@param list fun(p: table, sequence: table)
---@return {weights: number, cache: number, all: number} bytes
local function measure(p, list)
  local bytes, ids, sizes, launches, layers, layer = { weights = 0, cache = 0 }, {}, {}, {}, {}, false
  local counter = { is_count = true, collective = function() end }
  function counter.layer(number)
    layer = number or false
  end
  function counter.buffer(spec)
    if not ids[spec.name] then
      local size = 1.0 * ops.BYTES[spec.dtype]
      for _, extent in ipairs(spec.shape) do
        size = size * extent
      end
      if bytes[spec.use] then
        bytes[spec.use], size = bytes[spec.use] + size, 0
      end
      sizes[#sizes + 1] = size
      ids[spec.name] = #sizes
    end
    return ids[spec.name]
  end
  function counter.launch(spec)
    local used = {}
    for _, place in pairs(spec.tensors) do
      used[#used + 1] = place[1]
    end
    launches[#launches + 1], layers[#layers + 1] = used, layer
  end
  list(p, counter)
  bytes.all = bytes.weights + bytes.cache + peak_bytes(launches, layers, sizes)
  return bytes
end

---@param p table
---@param fits fun(name: string, value: any): boolean
---@param name "tp"|"ep"
---@return string?
local function more_ranks(p, fits, name)
  local ranks = 2 * p[name]
  while ranks <= MOST_RANKS and not fits(name, ranks) do
    ranks = 2 * ranks
  end
  return ranks <= MOST_RANKS and ("%s=%d"):format(name, ranks) or nil
end

---@param p table
---@param fits fun(name: string, value: any): boolean
---@return string?
local function smaller_batch(p, fits)
  local groups = math.max(1, p.ep // p.tp)
  local fitting, too_many = 0, p.batch // groups
  while too_many - fitting > 1 do
    local middle = (fitting + too_many) // 2
    if fits("batch", middle * groups) then
      fitting = middle
    else
      too_many = middle
    end
  end
  return fitting > 0 and ("batch=%d"):format(fitting * groups) or nil
end

--- Refuses a run whose buffers outgrow HBM. Each way out that it names changes one setting.
---@param p table
---@param chip table
---@param list fun(p: table, sequence: table)
function model_memory.ensure_fit(p, chip, list)
  local bytes, limit = measure(p, list), chip.hbm.size_gib * GIB
  if bytes.all <= limit then
    return
  end
  local function fits(name, value)
    local is_legal, needed = pcall(measure, setmetatable({ [name] = value }, { __index = p }), list)
    return is_legal and needed.all <= limit
  end
  local ways = {}
  ways[#ways + 1] = more_ranks(p, fits, "tp")
  ways[#ways + 1] = more_ranks(p, fits, "ep")
  ways[#ways + 1] = smaller_batch(p, fits)
  ways[#ways + 1] = p.quant == "none" and p.dtype ~= "fp32" and fits("quant", "w8a8") and "quant=w8a8" or nil
  ops.ensure(false,
    "each chip needs %.1f GiB (weights %.1f, cache %.1f, activations %.1f), and the %s has %g; %s",
    bytes.all / GIB, bytes.weights / GIB, bytes.cache / GIB, (bytes.all - bytes.weights - bytes.cache) / GIB,
    chip.name, chip.hbm.size_gib,
    #ways > 0 and "it would fit with -D " .. table.concat(ways, ", or with -D ")
      or "no one of tp, ep and batch makes it fit, so change several, or shorten the context")
end

return model_memory
