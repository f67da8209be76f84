-- Generates which experts tokens go to, when no router decides.
local routing = {}

local MOST_DRAWN_PAIRS = 1 << 14

---@param p table with tokens, experts, local_experts and top_k
---@return integer[] experts top_k different ones for each token, row-major
---@return integer busy how many local experts have rows
---@return integer rows how many they have in all
local function draw(p)
  local experts, is_busy, busy, rows = {}, {}, 0, 0
  for _ = 1, p.tokens do
    local moved = {} -- the part of a shuffle that differs from the identity
    for left = p.experts, p.experts - p.top_k + 1, -1 do
      local place = math.random(0, left - 1)
      local expert = moved[place] or place
      experts[#experts + 1], moved[place] = expert, moved[left - 1] or left - 1
      if expert < p.local_experts then
        busy, rows, is_busy[expert] = busy + (is_busy[expert] and 0 or 1), rows + 1, true
      end
    end
  end
  return experts, busy, rows
end

--- An `init` that routes uniformly at random. With few tokens, one draw may keep far more or fewer of
--- this chip's experts busy than is usual, and the time follows. So of several draws it takes the one
--- that is nearest to the average.
---@param p table
---@return fun(token: integer, slot: integer): integer
function routing.typical(p)
  local share = p.top_k / p.experts
  local mean_busy = p.local_experts * (1 - (1 - share) ^ p.tokens)
  local mean_rows = p.local_experts * share * p.tokens
  local best, least_distance
  for _ = 1, math.max(1, math.min(64, MOST_DRAWN_PAIRS // (p.tokens * p.top_k))) do
    local experts, busy, rows = draw(p)
    local distance = 4 * math.abs(busy / mean_busy - 1) + math.abs(rows / mean_rows - 1)
    if not best or distance < least_distance then
      best, least_distance = experts, distance
    end
  end
  return function(token, slot)
    return best[token * p.top_k + slot + 1]
  end
end

return routing
