-- The ops that are made of several instructions.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local FLOATS, NUMBERS, DTYPES, chance, pick = dice.FLOATS, dice.NUMBERS, dice.DTYPES, dice.chance, dice.pick
local define, any_of, partner, retile = draft.define, operands.any_of, operands.partner, tuning.retile

local INTEGERS = { "int8", "uint8", "int16", "int32" }
local REALS = { "fp16", "bf16", "fp32", "fp32", "int8", "uint8", "int16", "int32" }
local SHIFTED = { "int16", "uint16", "int32", "uint32" }
local BITS = { "bool", "int8", "uint8", table.unpack(SHIFTED) }

-- Each group lists the dtypes that its ops take, and then the ops.
local UNARY = {
  { FLOATS, "sin", "cos", "tan", "asin", "acos", "atan", "erf", "erfc" },
  { FLOATS, "sinh", "cosh", "tanh", "asinh", "acosh", "atanh" },
  { FLOATS, "log2", "log10", "log1p", "cbrt", "reciprocal", "isnan" },
  { NUMBERS, "round", "floor", "ceil", "trunc" },
  { REALS, "exp2", "expm1", "sign", "signbit" },
  { DTYPES, "isfinite", "logical_not" },
  { BITS, "~" },
}
local BINARY = {
  { FLOATS, "atan2(%s, %s)", "hypot(%s, %s)", "copysign(%s, %s)", "fmod(%s, %s)" },
  { REALS, "%s // %s", "%s %% %s", "pow(%s, %s)", "%s ^ %s" },
  { INTEGERS, "ceil_div(%s, %s)", "gcd(%s, %s)" },
  { BITS, "%s & %s", "%s | %s", "%s ~ %s" },
  { SHIFTED, "%s << %s", "%s >> %s" },
  { NUMBERS, "gt(%s, 0) & ~lt(%s, 1)", "logical_and(%s, %s)" },
}

local function from_group(groups)
  local group = pick(groups)
  local entry, value = any_of(group[1])
  retile(value)
  return group[random(2, #group)], entry, value
end

local function bracketed_partner(value) return "(" .. partner(value, value.dtype) .. ")" end

local function unary()
  local op, entry = from_group(UNARY)
  local options = op == "round" and chance(0.5) and (", {decimals = %d}"):format(random(-2, 2)) or ""
  return define(false, "%s(%s%s)", op, entry.name, options)
end

local function binary()
  local format, entry, value = from_group(BINARY)
  local pair, first = { entry.name, bracketed_partner(value) }, random(2)
  return define(false, format, pair[first], pair[3 - first])
end

local function multiply_and_add()
  local entry, value = any_of(NUMBERS)
  local three = { bracketed_partner(value), bracketed_partner(value) }
  table.insert(three, random(3), entry.name)
  retile(value)
  return define(false, "multiply_add(%s)", table.concat(three, ", "))
end

return { unary, unary, binary, binary, multiply_and_add }
