-- Which experts tokens go to, when no router decides.
local routing = {}

local MOST_DRAWS, MOST_DRAWN_PAIRS = 63, 1 << 14
local LARGEST_ID = (1 << 31) - 1 -- any id beyond this chip's experts is another chip's

---@class Draw
---@field experts integer[] top_k different ones for each token, row-major
---@field chip integer from 0: the one with the most busy experts, if each has local_experts in a row
---@field busy integer how many of that chip's experts have rows
---@field rows integer how many they have in all

---@param p table with tokens, experts, local_experts and top_k
---@return Draw
local function draw(p)
  local experts, is_busy, loads, busiest = {}, {}, {}, { chip = 0, busy = 0, rows = 0 }
  for _ = 1, p.tokens do
    local moved = {} -- the part of a shuffle that differs from the identity
    for left = p.experts, p.experts - p.top_k + 1, -1 do
      local place = math.random(0, left - 1)
      local expert = moved[place] or place
      experts[#experts + 1], moved[place] = expert, moved[left - 1] or left - 1
      local chip = expert // p.local_experts
      local own = loads[chip] or { chip = chip, busy = 0, rows = 0 }
      own.busy, own.rows = own.busy + (is_busy[expert] and 0 or 1), own.rows + 1
      loads[chip], is_busy[expert] = own, true
      if own.busy > busiest.busy or own.busy == busiest.busy and own.rows > busiest.rows then
        busiest = own
      end
    end
  end
  return { experts = experts, chip = busiest.chip, busy = busiest.busy, rows = busiest.rows }
end

--- An `init` that routes uniformly at random. The chips that share the experts wait for the busiest, so
--- the experts are renumbered to make that this one. With few tokens its load varies much from draw to
--- draw, so the median of several is taken.
---@param p table
---@return fun(token: integer, slot: integer): integer
function routing.typical(p)
  local draws = {}
  for i = 1, math.max(1, math.min(MOST_DRAWS, MOST_DRAWN_PAIRS // (p.tokens * p.top_k))) do
    draws[i] = draw(p)
  end
  table.sort(draws, function(a, b) return a.busy < b.busy or a.busy == b.busy and a.rows < b.rows end)
  local median = draws[(#draws + 1) // 2]
  return function(token, slot)
    return (median.experts[token * p.top_k + slot + 1] - median.chip * p.local_experts) % p.experts
  end
end

--- Declares `expert_ids`. A negative id from a file would sort ahead of the first expert's, and so shift
--- every expert's rows.
---@param p table
---@return Tensor
function routing.declare(p)
  local typical, is_generated = routing.typical(p), false
  local ids = input("expert_ids", "int32", { p.tokens, p.top_k }, {
    init = function(token, slot)
      is_generated = true
      return typical(token, slot)
    end,
  })
  for pair = 0, is_generated and -1 or p.tokens * p.top_k - 1 do
    at_within(0, LARGEST_ID, ids, pair // p.top_k, pair % p.top_k)
  end
  return ids
end

return routing
