-- Random tiles, options and chips, none of which may change a value.
local dice = require "kit.dice"
local draft = require "kit.draft"

local random = math.random
local chance, pick, map, text, elements = dice.chance, dice.pick, dice.map, dice.text, dice.elements
local say = draft.say

local function tile_for(value)
  local tile = map(value.shape, function(extent)
    return pick { extent, extent, extent + 5, (extent + 1) // 2, (extent + 2) // 3, math.min(extent, 16) }
  end)
  while elements(value.shape) / elements(tile) > 48 do
    local axis = random(#tile)
    tile[axis] = tile[axis] * 2
  end
  if #tile < 6 and chance(0.1) then table.insert(tile, 1, 3) end
  return text(tile)
end

local function retile(value)
  if chance(0.35) then say("vec_tile %s", chance(0.15) and '"auto"' or tile_for(value)) end
end

local function cube_tile_for(dtype)
  if chance(0.25) then return '"auto"' end
  local unit = dtype == "int8" and 32 or 16
  local l0 = { chance(0.15) and pick { 4, 7, 24 } or unit * random(3), unit * random(4), unit * random(4) }
  local parts = map(l0, function(extent)
    return chance(0.3) and text { extent, extent * random(2, 3) } or extent
  end)
  if chance(0.2) then parts[2] = text { l0[2], l0[2] * random(4), l0[2] * random(4) } end
  return text(parts)
end

local OPTIONS = {
  { "cube_l1_reuse", 0, 1, 2, 4, 32 }, { "cube_nbuffer", 0, 1, 2, 5 }, { "vec_nbuffer", 0, 1, 2, 16 },
  { "mg_copyin_upper_bound", 0, 4096, 1 << 20 }, { "sg_parallel_num", 1, 2, 20 },
  { "sg_pg_lower_bound", 0, 512, 100000 }, { "copyout_resolve_coalescing", 0, 1, 10 },
  { "stitch_function_max_num", 1, 2, 128 }, { "max_workspace_kb", 1, 16, 256 }, { "combine_axis", 0, 1 },
  { "vec_nbuffer_reach", 1, 2 }, { "scalar_reductions", 0, 1 },
}

local function retune()
  if chance(0.1) then say('label "%s"', pick { "one", "two", "three" }) end
  if chance(0.04) then say("submit()") end
  if chance(0.15) then
    say("scope(%d, {merge_parallel = %s, merge_outside = %s})", pick { -1, 1, 1, 2 },
      chance(0.2), chance(0.3))
  end
  if chance(0.25) then
    local choices = pick(OPTIONS)
    say('option("%s", %d)', choices[1], choices[random(2, #choices)])
  end
end

local function settings()
  local cubes = pick { 1, 2, 3, 24 }
  local list = {
    "sched=" .. pick { "static", "static", "fifo", "l2-affinity", "fair", "l2-affinity+fair" },
    "cores.cube=" .. cubes, "cores.vector=" .. pick { 2 * cubes, 2 * cubes, 1, 5 },
  }
  if chance(0.35) then list[#list + 1] = "buffers.ub_kib=" .. pick { 8, 16, 32 } end
  if chance(0.2) then
    list[#list + 1] = "buffers.l1_kib=32 buffers.l0a_kib=8 buffers.l0b_kib=8 buffers.l0c_kib=16"
  end
  if chance(0.2) then list[#list + 1] = "sync.flag_ids=" .. random(2, 3) end
  if chance(0.4) then list[#list + 1] = "opt.device_sched_parallelism=" .. pick { 2, 3, 8 } end
  return table.concat(list, " ")
end

return {
  retile = retile, cube_tile_for = cube_tile_for, retune = retune, settings = settings,
}
