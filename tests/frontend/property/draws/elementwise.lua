-- Arithmetic, comparisons, choices and casts.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local FLOATS, NUMBERS, DTYPES, chance, pick = dice.FLOATS, dice.NUMBERS, dice.DTYPES, dice.chance, dice.pick
local is_float = dice.is_float
local define = draft.define
local any_value, any_of = operands.any_value, operands.any_of
local partner = operands.partner
local retile = tuning.retile

local function unary()
  local op = pick { "abs", "-", "exp", "ln", "sqrt", "rsqrt" }
  local entry, value = any_of((op == "abs" or op == "-") and NUMBERS or FLOATS)
  retile(value)
  local keeps_finite = (op == "ln" or op:find("sqrt")) and chance(0.9)
  return define(false, keeps_finite and "%s(abs(%s) + 0.5)" or "%s(%s)", op, entry.name)
end

local function binary()
  local format = pick {
    "%s + %s", "%s + %s", "%s - %s", "%s * %s", "%s * %s", "%s / %s", "maximum(%s, %s)", "minimum(%s, %s)",
    pick { "lt", "le", "gt", "ge", "eq", "ne" } .. "(%s, %s)",
  }
  local entry, value = any_of(format:find("/") and FLOATS or NUMBERS)
  local pair, first = { entry.name, "(" .. partner(value, value.dtype) .. ")" }, random(2)
  retile(value)
  return define(false, format, pair[first], pair[3 - first])
end

local function choose()
  local entry, value = any_value()
  local dtype = pick(DTYPES)
  local condition = is_float(value.dtype) and chance(0.8) and ("gt(%s, 0)"):format(entry.name) or entry.name
  return define(false, "where(%s, %s, %s)", condition, partner(value, dtype), partner(value, dtype))
end

local function convert()
  local entry, value = any_value()
  local dtype = pick(DTYPES)
  local mode = value.dtype == "fp32" and dtype == "fp16" and chance(0.3) and "odd"
    or pick { "rint", "round", "floor", "ceil", "trunc" }
  retile(value)
  return define(false, 'cast(%s, "%s", {mode = "%s", saturate = %s})', entry.name, dtype, mode, chance(0.5))
end

return { unary, unary, binary, binary, binary, binary, choose, convert, convert }
