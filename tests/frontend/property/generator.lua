-- Prints a random kernel, chosen by the run's seed, and on its first line the settings to run it
-- with. Whatever is summed in an order that tiles decide holds small integers, so that results can
-- be compared bit for bit.
--
-- Each family of ops is a module in draws/ that returns a list of draws; one that is listed twice is
-- twice as likely. A draw writes a few statements with kit/, and may return a value for the pool.
local dice = require "kit.dice"
local draft = require "kit.draft"
local tuning = require "kit.tuning"
local blocks = require "kit.blocks"

local FAMILIES = {
  "elementwise",
  "reductions",
  "rows",
  "shapes",
  "products",
  "stores",
  "indexed",
  "loops",
  "formulas",
  "rearranging",
  "padding",
}

for _, family in ipairs(FAMILIES) do
  for _, draw in ipairs(require("draws." .. family)) do table.insert(blocks.draws, draw) end
end

return kernel {
  params = { most_steps = 16 },
  build = function(p)
    print("-- " .. tuning.settings())
    if dice.chance(0.6) then -- A few kinds of draw, repeated, meet in ways that an even mix rarely gives.
      blocks.draws = dice.map({ 1, 2, 3, 4 }, function() return dice.pick(blocks.draws) end)
    end
    blocks.block(math.min(math.random(16), p.most_steps))
    print("return kernel { build = function()")
    for _, line in ipairs(draft.head) do print(line) end
    for _, line in ipairs(draft.body) do print(line) end
    print("end }")
  end,
}
