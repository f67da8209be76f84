-- Finds whether a model fits a chip's memory and, if not, which settings would.
local ops = require "ops"

local model_memory = {}

local GIB = 1 << 30
local MOST_RANKS = 1024

--- Lists the launches into a stand-in for the sequence, which only adds up the buffers.
---@param p table
---@param list fun(p: table, sequence: table)
---@return table<string, number> bytes by use, and in `all`
local function measure(p, list)
  local bytes, seen = { weights = 0, cache = 0, all = 0 }, {}
  local function ignore() end
  local function buffer(spec)
    local size = seen[spec.name] and 0 or 1.0 * ops.BYTES[spec.dtype]
    for _, extent in ipairs(spec.shape) do
      size = size * extent
    end
    local use = spec.use or "activation"
    seen[spec.name], bytes.all, bytes[use] = true, bytes.all + size, (bytes[use] or 0) + size
    return 0
  end
  list(p, { is_count = true, buffer = buffer, launch = ignore, collective = ignore, layer = ignore })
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
  local fitting, too_many = 0, p.batch
  while too_many - fitting > 1 do
    local middle = (fitting + too_many) // 2
    if fits("batch", middle) then
      fitting = middle
    else
      too_many = middle
    end
  end
  return fitting > 0 and ("batch=%d"):format(fitting) or nil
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
