-- Writes each token's row into its slot of a cache.
local ops = require "ops"
local tiling = require "tiling"

-- Gives a function that deals the numbers below `count` in random order, without listing them all.
local function dealer(count)
  local swapped = {}
  return function()
    local place = math.random(0, count - 1)
    local dealt = swapped[place] or place
    count = count - 1
    swapped[place] = swapped[count] or count
    return dealt
  end
end

return kernel {
  sched = "static",
  params = tiling.params {
    tokens = 1024, cols = 576, slots = "unset", method = "reshape_and_cache", dtype = "fp16",
  },
  cases = {
    tiny = { tokens = 4, cols = 16 },
    ragged = { tokens = 77, cols = 203, slots = 91 },
  },
  build = function(p, chip)
    ops.ensure_counts(p, "tokens", "cols")
    ops.ensure_choice(p, "method", { "reshape_and_cache", "scatter_nd" })
    local slots = p.slots or 4 * p.tokens
    ops.ensure(math.type(slots) == "integer" and slots >= p.tokens,
      "slots is %s; it must be a whole number, and at least tokens, which is %d", slots, p.tokens)
    local x = input("x", p.dtype, { p.tokens, p.cols })
    local slot = input("slot", "int32", { p.tokens }, { init = dealer(slots) })
    local cache = inout("cache", p.dtype, { slots, p.cols })

    label "cache_write"
    if tiling.is_library(p) then
      ops.tile_by_row(p.tokens, p.cols, x.dtype, chip)
    end
    if p.method == "reshape_and_cache" then
      scatter(cache, slot, x, { skip_negative = true })
    else
      index_put(cache, { slot }, x)
    end
  end,
}
