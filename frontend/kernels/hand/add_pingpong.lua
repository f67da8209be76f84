-- out = x + y, scheduled by hand on the vector cores with one buffer or two.
-- Each core takes a contiguous share of the elements, a tile at a time. With two buffers, one
-- tile's loads overlap the sum and the store of the tile before.
local ops = require "ops"

--- Adds one core's share. Flag `id` of each pair of pipes guards the buffers of that number.
---@param x Region
---@param y Region
---@param out Region
---@param tile integer
---@param copies integer
local function add_share(x, y, out, tile, copies)
  local slots = {}
  for id = 0, copies - 1 do
    slots[id] = {
      x = buffer("x" .. id, "ub", x.dtype, { tile }),
      y = buffer("y" .. id, "ub", x.dtype, { tile }),
      out = buffer("out" .. id, "ub", x.dtype, { tile }),
    }
  end

  local trips = ops.ceil_div(out.shape[1], tile)
  for trip = 0, trips - 1 do
    local id = trip % copies
    local used_before, used_again = trip >= copies, trip + copies < trips
    local offset = { trip * tile }
    local target = slice(out, { tile }, offset)
    local shape = target.shape -- the last tile is short
    local a, b, total = slice(slots[id].x, shape), slice(slots[id].y, shape), slice(slots[id].out, shape)

    if used_before then wait_flag("V", "MTE2", id) end
    move(a, slice(x, shape, offset))
    move(b, slice(y, shape, offset))
    set_flag("MTE2", "V", id)

    wait_flag("MTE2", "V", id)
    if used_before then wait_flag("MTE3", "V", id) end
    vadd(total, a, b)
    if used_again then set_flag("V", "MTE2", id) end
    set_flag("V", "MTE3", id)

    wait_flag("V", "MTE3", id)
    move(target, total)
    if used_again then set_flag("MTE3", "V", id) end
  end
end

return kernel {
  sched = "static",
  params = {
    rows = 1024, cols = 1024,
    dtype = "fp16",
    cores = "auto", -- every vector core
    tile = 4096,    -- elements
    buffers = 2,
  },
  space = { tile = { 1024, 2048, 4096, 8192, 16256, 16384 }, buffers = { 1, 2 } },
  build = function(p, chip)
    p.cores = ops.count_or(p, "cores", chip.cores.vector)
    ops.ensure_counts(p, "rows", "cols", "tile")
    ops.ensure_choice(p, "dtype", { "fp16", "fp32", "int32" })
    ops.ensure_choice(p, "buffers", { 1, 2 })

    local shape, elements = { p.rows, p.cols }, p.rows * p.cols
    local x = overlay(input("x", p.dtype, shape), p.dtype, { elements })
    local y = overlay(input("y", p.dtype, shape), p.dtype, { elements })
    local out = overlay(output("out", p.dtype, shape), p.dtype, { elements })

    label "add"
    local add = routine("add", "vector", add_share)
    local share = { ops.ceil_div(elements, p.cores * 256) * 256 } -- cores share no cache line
    for core = 0, (elements - 1) // share[1] do
      local at = { core * share[1] }
      task(add, { slice(x, share, at), slice(y, share, at), slice(out, share, at), p.tile, p.buffers },
        { core = core })
    end
  end,
  reference = function(_, _, tensors)
    assemble(tensors.x + tensors.y, { 0, 0 }, tensors.out)
  end,
}
