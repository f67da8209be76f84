-- A contiguous copy of x with its axes in another order.
local ops = require "ops"
local tiling = require "tiling"

---@param p table
local function check(p)
  ops.ensure(type(p.shape) == "table" and #p.shape > 0, "shape must list the extents of x, as in 64x32x128")
  ops.ensure(type(p.perm) == "table", "perm must list axes, as in 1x0x2")
  local seen, distinct = {}, 0
  for _, axis in ipairs(p.perm) do
    if math.type(axis) == "integer" and p.shape[axis + 1] and not seen[axis] then
      seen[axis], distinct = true, distinct + 1
    end
  end
  ops.ensure(#p.perm == #p.shape and distinct == #p.shape,
    "shape has %d axes, so perm must list each of 0 to %d once", #p.shape, #p.shape - 1)
end

--- Gives the same copy with the fewest axes: none of length 1, and neighbours that stay neighbours as one.
---@param shape integer[]
---@param perm integer[]
---@return integer[] shape
---@return integer[] perm
local function coalesce(shape, perm)
  local place, places = {}, 0 -- in the result, of each axis that is longer than 1
  for _, axis in ipairs(perm) do
    if shape[axis + 1] > 1 then
      places = places + 1
      place[axis + 1] = places
    end
  end
  local extents, starts, order, previous = {}, {}, {}, nil
  for axis, extent in ipairs(shape) do
    if place[axis] and place[axis] - 1 == previous then
      extents[#extents] = extents[#extents] * extent
    elseif place[axis] then
      local count = #extents
      extents[count + 1], starts[count], order[count + 1] = extent, place[axis], count
    end
    previous = place[axis] or previous
  end
  table.sort(order, function(a, b) return starts[a] < starts[b] end)
  return places > 0 and extents or { 1 }, places > 0 and order or { 0 }
end

return kernel {
  sched = "static",
  params = tiling.params {
    shape = { 1024, 1024 },
    perm = { 1, 0 }, -- the axis of x that each axis of out is
    dtype = "fp16",
  },
  cases = {
    tiny = { shape = { 4, 16 } },
    ragged = { shape = { 3, 7, 13, 41 }, perm = { 2, 0, 3, 1 }, dtype = "int8" },
  },
  build = function(p)
    check(p)
    tiling.check(p)
    local x = input("x", p.dtype, p.shape)
    local extents, origin = {}, {}
    for i, axis in ipairs(p.perm) do
      extents[i], origin[i] = x:dim(axis), 0
    end

    label "transpose"
    local shape, perm = coalesce(x.shape, p.perm)
    assemble(reshape(permute(reshape(x, shape), perm), extents), origin, output("out", p.dtype, extents))
  end,
}
