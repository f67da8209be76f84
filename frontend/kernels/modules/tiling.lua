-- The parameter `tiling`, which every bundled operator takes.
--
-- `auto` is the fastest schedule that the compiler finds. `library` is the one that the vendor's
-- operator library would choose, by the rules in the modules named library_*.
local ops = require "ops"

local tiling = {}

local A2_BUFFERS_KIB = { l1_kib = 512, l0a_kib = 64, l0b_kib = 64, l0c_kib = 128 }

--- An operator's `params`, with `tiling` added.
---@param params table
---@return table
function tiling.params(params)
  params.tiling = "auto"
  return params
end

--- Refuses a word that names neither. An operator with only one schedule needs no more than this.
---@param p table the kernel's parameters
function tiling.check(p)
  ops.ensure_choice(p, "tiling", { "auto", "library" })
end

--- Whether the run asks for the vendor's schedule.
---@param p table the kernel's parameters
---@return boolean
function tiling.is_library(p)
  tiling.check(p)
  return p.tiling == "library"
end

--- Whether the cube's buffers are as large as the vendor's rules assume.
---@param chip table
---@return boolean
function tiling.has_a2_buffers(chip)
  for name, kib in pairs(A2_BUFFERS_KIB) do
    if chip.buffers[name] < kib then
      return false
    end
  end
  return true
end

return tiling
