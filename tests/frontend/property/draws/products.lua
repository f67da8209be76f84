-- Matrix products, with their epilogues.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local random = math.random
local FLOATS, EXTENTS, MAX_ELEMENTS, chance = dice.FLOATS, dice.EXTENTS, dice.MAX_ELEMENTS, dice.chance
local pick, elements, random_shape = dice.pick, dice.elements, dice.random_shape
local say, define = draft.say, draft.define
local source, new_value, use = operands.source, operands.new_value, operands.use
local any_value, as_dtype, made_exact = operands.any_value, operands.as_dtype, operands.made_exact
local cube_tile_for = tuning.cube_tile_for

local function epilogue(dtype, m, n, exact)
  local options = {}
  if chance(0.3) then
    local bias = source(dtype == "int8" and "int32" or pick(FLOATS), pick { { n }, { 1, n } }, exact)
    options[#options + 1] = "bias = " .. bias
  end
  if chance(0.3) then
    local scale = chance(0.3) and "0.0371" or source("fp32", pick { { n }, { 1, n }, { 1, 1 }, { m, 1 } })
    options[#options + 1] = "scale = " .. scale
  end
  if chance(0.2) then options[#options + 1] = "relu = true" end
  if chance(0.3) then
    options[#options + 1] = "swizzle = " .. random(4)
  elseif chance(0.3) then
    options[#options + 1] = ('order = "%s"'):format(pick { "diagonal", "rows", "columns" })
    if chance(0.5) then options[#options + 1] = ("patch = {%d, %d}"):format(random(3), random(3)) end
  end
  options[#options + 1] = "split_k = " .. (exact and pick { '"auto"', '"auto"', 2, 3, 5 } or 1)
  return table.concat(options, ", ")
end

local function product()
  local dtype = pick { "fp16", "fp16", "bf16", "fp32", "int8" }
  local exact = dtype == "int8" or chance(0.5)
  local entry, value = any_value()
  local is_thin = elements(value.shape) > 1000 * math.min(table.unpack(value.shape))
  if #value.shape < 2 or #value.shape > 3 or is_thin or chance(0.4) then
    entry, value = use(new_value(dtype, random_shape(pick { 2, 2, 3 }), exact))
  end
  entry = as_dtype(exact and made_exact(entry) or entry, dtype)

  -- `entry` is A or B; the other operand is made to suit it.
  local is_a, trans_a, trans_b = chance(0.6), chance(0.25), chance(0.4)
  local k_is_last = is_a and not trans_a or not is_a and trans_b
  local k, own = value:dim(k_is_last and -1 or -2), value:dim(k_is_last and -2 or -1)
  local far = pick(EXTENTS)
  local shape = (is_a and trans_b or not is_a and not trans_a) and { far, k } or { k, far }
  if #value.shape == 3 and chance(0.7) or chance(0.1) then
    table.insert(shape, 1, #value.shape == 3 and pick { value:dim(0), value:dim(0), 1 } or 2)
  end
  assert(elements(shape) <= 3 * MAX_ELEMENTS and k <= 1000, "too large")
  local other = source(dtype, shape, exact)
  local widest = dtype == "int8" and "int32" or "fp32"
  local out = pick { widest, widest, "fp16", "bf16", "fp32", "int8" }
  say("cube_tile %s", cube_tile_for(dtype))
  return define(false, 'matmul(%s, %s, "%s", {trans_a = %s, trans_b = %s, %s})',
    is_a and entry.name or other, is_a and other or entry.name, out, trans_a, trans_b,
    epilogue(dtype, is_a and own or far, is_a and far or own, exact))
end

return { product, product, product, product }
