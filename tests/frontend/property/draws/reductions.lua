-- Sums and extremes along an axis.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local NUMBERS, chance, pick = dice.NUMBERS, dice.chance, dice.pick
local define = draft.define
local any_of, made_exact = operands.any_of, operands.made_exact
local retile = tuning.retile

local function reduce()
  local op = pick { "sum", "sum", "amax", "amin" }
  local entry, value = any_of(NUMBERS)
  retile(value)
  entry = op == "sum" and dice.is_float(value.dtype) and made_exact(entry) or entry
  local axis = chance(0.6) and -1 or random(#value.shape) - 1
  return define(false, chance(0.4) and "%s(%s, %d) - " .. entry.name or "%s(%s, %d)", op, entry.name, axis)
end

return { reduce, reduce, reduce }
