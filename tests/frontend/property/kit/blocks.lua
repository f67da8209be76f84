-- A block is a run of draws whose unused values are then written to outputs. A draw that the builder
-- refuses is dropped.
local dice = require "kit.dice"
local draft = require "kit.draft"
local operands = require "kit.operands"
local tuning = require "kit.tuning"

local chance, pick, copy, text, zeros = dice.chance, dice.pick, dice.copy, dice.text, dice.zeros
local scope, say, new_tensor = draft.scope, draft.say, draft.new_tensor
local surround = operands.surround
local retile, retune = tuning.retile, tuning.retune

local blocks = { draws = {} }

local function write_out(entry)
  local value = scope[entry.name]
  local whole, offsets = value.shape, zeros(value.shape)
  if chance(0.4) then whole, offsets = surround(value.shape) end
  if draft.counter then
    whole[1] = whole[1] + (draft.counter.trips - 1) * value:dim(0)
    offsets[1] = ("%d + %s * %d"):format(offsets[1], draft.counter.name, value:dim(0))
  end
  retile(value)
  say("assemble(%s, %s, %s)", entry.name, text(offsets), new_tensor("output", value.dtype, whole))
end

function blocks.block(step_count)
  local first = #draft.pool + 1
  for _ = 1, step_count do
    local lines, counter, indent, pool = #draft.body, draft.counter, draft.indent, copy(draft.pool)
    local ok, result = pcall(function()
      retune()
      return pick(blocks.draws)()
    end)
    if ok then
      draft.pool[#draft.pool + 1] = result
    else
      draft.body = { table.unpack(draft.body, 1, lines) }
      draft.counter, draft.indent, draft.pool = counter, indent, pool
    end
    if draft.name_count > 110 then break end -- Lua allows 200 locals
  end
  for i = first, #draft.pool do
    if not draft.pool[i].used or chance(0.15) then write_out(draft.pool[i]) end
  end
  draft.pool = { table.unpack(draft.pool, 1, first - 1) }
end

return blocks
