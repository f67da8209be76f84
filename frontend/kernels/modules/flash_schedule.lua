-- The schedule of `attention`: its own or the vendor library's, with whatever the parameters state.
local auto = require "flash_auto"
local library = require "library_attention"
local ops = require "ops"
local tiling = require "tiling"
local work = require "flash_work"

local flash_schedule = {}

---@class Schedule: Cut
---@field runs Run[]
---@field depth integer steps by which the scores may run ahead
---@field drains? boolean but not past the end of a span
---@field streams? boolean keys and values pass L2 by
---@field stages table<string, Stage> tiles by label

--- Asks the planner for a schedule. Whatever the parameters state wins.
---@param p table
---@param chip table
---@return Schedule
function flash_schedule.choose(p, chip)
  local planner = tiling.is_library(p) and library.planner(p, p.input_layout) or auto
  local schedule = planner.cut(p, chip)
  if p.q_block ~= "auto" then
    schedule.tokens, schedule.heads = work.fold(p, ops.count_or(p, "q_block", 0))
  end
  schedule.keys = math.min(ops.count_or(p, "kv_block", schedule.keys), p.longest)
  schedule.depth = ops.count_or(p, "depth", schedule.depth)
  local items = work.list_items(p, schedule)
  schedule.runs = p.kv_splits == "auto" and planner.deal(p, chip, schedule, items)
    or work.split_each(items, schedule.keys, ops.count_or(p, "kv_splits", 1))
  schedule.stages = planner.stages(p, chip, schedule)
  return schedule
end

return flash_schedule
