-- Loops, each with a block of further draws inside.
local dice = require "kit.dice"
local draft = require "kit.draft"
local blocks = require "kit.blocks"

local random = math.random
local NUMBERS, chance, pick, text, zeros = dice.NUMBERS, dice.chance, dice.pick, dice.text, dice.zeros
local elements, random_shape = dice.elements, dice.random_shape
local scope, fresh, say, define = draft.scope, draft.fresh, draft.say, draft.define
local new_tensor = draft.new_tensor
local block = blocks.block

local function loop_options()
  local options = {}
  if chance(0.3) then options[#options + 1] = "unroll = " .. pick { "{2, 1}", "{4, 2, 1}", "{3}" } end
  if chance(0.4) then options[#options + 1] = "group = " .. pick { "true", "true", 2 } end
  if chance(0.4) then options[#options + 1] = "depth = " .. random(3) - 1 end
  if chance(0.15) then options[#options + 1] = "drain = true" end
  if chance(0.3) then options[#options + 1] = "parallel = true" end
  return text(options)
end

local function open_loop(name, trips)
  local opening = ("for %s in loop(0, %d, 1, %s) do"):format(name, trips, loop_options())
  draft.body[#draft.body + 1] = draft.indent .. opening
  draft.indent, scope[name] = draft.indent .. "  ", 0
end

local function close_loop()
  draft.indent = draft.indent:sub(3)
  draft.body[#draft.body + 1] = draft.indent .. "end"
end

-- One loop or two nested, over row blocks of which the last may be short, carrying a maximum.
local function repeat_block()
  assert(not draft.counter, "already in a loop")
  local dtype, shape = pick(NUMBERS), random_shape(random(2, 3))
  assert(elements(shape) <= 20000, "too large")
  local outer, inner = pick { 1, 2, 3, 4, 7 }, chance(0.4) and pick { 1, 2, 3, 5 }
  local carried = define(false, 'full(%s, -1, "%s")', text { 1, table.unpack(shape, 2) }, dtype)
  local rows = (outer * (inner or 1) - 1) * shape[1] + random(shape[1])
  local whole = new_tensor("input", dtype, { rows, table.unpack(shape, 2) })
  local name = fresh("n")
  open_loop(name, outer)
  if inner then
    open_loop(name .. "b", inner)
    say("local %s = %s * %d + %sb", name, name, inner, name)
  end
  draft.counter = { name = name, trips = outer * (inner or 1) }
  local offsets = zeros(shape)
  offsets[1] = ("%s * %d"):format(name, shape[1])
  local part = define(false, "view(%s, %s, %s)", whole, text(shape), text(offsets))
  local carries = chance(0.6)
  if carries then
    say("%s = maximum(%s, amax(%s, 0))", carried.name, carried.name, part.name)
    part = chance(0.5) and define(false, "%s - %s", part.name, carried.name) or part
  end
  draft.pool[#draft.pool + 1] = part
  block(random(4))
  draft.pool[#draft.pool], draft.counter = nil, nil
  if inner then close_loop() end
  close_loop()
  return carries and carried or nil
end

return { repeat_block, repeat_block }
