-- c = a·b, scheduled by hand on a grid of cube cores, with L1 and L0 double-buffered.
-- c is cut into grid_m x grid_n blocks, which are dealt to the cores in turn. A core makes one tile
-- of its block at a time, and K streams through it twice over: from GM to L1 in chunks, and from L1
-- to L0 in steps.
local ops = require "ops"

local LEAST_CHAINED = 10 -- mmads onto fewer fractals than this need a barrier between them

--- One operand's way through L1.
---@class Stream
---@field source Region its whole extent along K, in GM
---@field k_axis integer 1 or 2
---@field chunk integer how much of K one L1 buffer holds
---@field chunks integer
---@field slots Region[] from 0
---@field first_id integer the flag of slot 0

--- The part of a matrix that lies `count` along K from `first`.
---@param x Region
---@param k_axis integer
---@param first integer
---@param count integer
---@return Region
local function along_k(x, k_axis, first, count)
  local shape, offsets = x.shape, { 0, 0 }
  shape[k_axis], offsets[k_axis] = count, first
  return slice(x, shape, offsets)
end

---@param name string
---@param space string
---@param dtype string
---@param shape integer[]
---@param copies integer
---@return Region[] slots from 0
local function copies_of(name, space, dtype, shape, copies)
  local slots = {}
  for slot = 0, copies - 1 do
    slots[slot] = buffer(name .. slot, space, dtype, shape)
  end
  return slots
end

---@param name string
---@param source Region
---@param k_axis integer
---@param chunk integer
---@param copies integer
---@param first_id integer
---@return Stream
local function open_stream(name, source, k_axis, chunk, copies, first_id)
  return {
    source = source, k_axis = k_axis, chunk = chunk, first_id = first_id,
    chunks = ops.ceil_div(source.shape[k_axis], chunk),
    slots = copies_of(name, "l1", source.dtype, along_k(source, k_axis, 0, chunk).shape, copies),
  }
end

--- Starts loading a chunk into L1, once MTE1 has emptied its slot.
---@param stream Stream
---@param index integer
---@param copies integer
local function load_chunk(stream, index, copies)
  if index >= stream.chunks then return end
  local id = stream.first_id + index % copies
  local part = along_k(stream.source, stream.k_axis, index * stream.chunk, stream.chunk)
  if index >= copies then wait_flag("MTE1", "MTE2", id) end
  move(slice(stream.slots[index % copies], part.shape), part)
  set_flag("MTE2", "MTE1", id)
end

--- Fills `l0` with the step that starts at `k`. A chunk's last step frees its slot for another.
---@param stream Stream
---@param l0 Region
---@param k integer
---@param count integer
---@param transpose boolean
---@param copies integer
local function load_step(stream, l0, k, count, transpose, copies)
  local index, within = k // stream.chunk, k % stream.chunk
  local id = stream.first_id + index % copies
  if within == 0 then wait_flag("MTE2", "MTE1", id) end
  move(l0, along_k(stream.slots[index % copies], stream.k_axis, within, count), { transpose = transpose })
  if within + count == stream.chunk and index + copies < stream.chunks then
    set_flag("MTE1", "MTE2", id)
    load_chunk(stream, index + copies, copies)
  end
end

--- The instructions for one tile of c.
---@param p table
---@param a Region [m, K]
---@param b Region [K, n], or [n, K] if stored by columns
---@param c Region [m, n]
local function make_tile(p, a, b, c)
  local m, n, copies = c.shape[1], c.shape[2], p.buffers
  local by_columns = p.b_layout == "col"
  local left = open_stream("a_l1_", a, 2, p.l1_k, copies, 0)
  local right = open_stream("b_l1_", b, by_columns and 2 or 1, p.l1_kb, copies, copies)
  local l0a = copies_of("a_l0_", "l0a", p.dtype, { m, p.l0_k }, copies)
  local l0b = copies_of("b_l0_", "l0b", p.dtype, { p.l0_k, n }, copies)
  local sums = buffer("sums", "l0c", p.dtype == "int8" and "int32" or "fp32", c.shape)
  local chains = ops.ceil_div(m, 16) * ops.ceil_div(n, 16) >= LEAST_CHAINED

  for index = 0, copies - 1 do
    load_chunk(left, index, copies)
    load_chunk(right, index, copies)
  end
  local steps = ops.ceil_div(p.k, p.l0_k)
  for step = 0, steps - 1 do
    local id, k = step % copies, step * p.l0_k
    local count = math.min(p.l0_k, p.k - k)
    -- A short last step is packed afresh, since mmad takes no strides.
    local a_step, b_step = overlay(l0a[id], p.dtype, { m, count }), overlay(l0b[id], p.dtype, { count, n })

    if step >= copies then wait_flag("M", "MTE1", id) end
    load_step(left, a_step, k, count, false, copies)
    load_step(right, b_step, k, count, by_columns, copies)
    set_flag("MTE1", "M", id)

    wait_flag("MTE1", "M", id)
    if step > 0 and not chains and copies > 1 then barrier "M" end
    mmad(sums, a_step, b_step, { accumulate = step > 0, padded = m == 1 })
    if step + copies < steps then set_flag("M", "MTE1", id) end
  end
  set_flag("M", "FIX", 0)
  wait_flag("M", "FIX", 0)
  move(c, sums)
end

--- Replaces each "auto" by its value, and refuses what the schedule cannot do.
---@param p table
---@param chip table
local function settle(p, chip)
  ops.ensure_counts(p, "m", "n", "grid_m", "tile_m", "tile_n")
  ops.ensure_choice(p, "dtype", { "fp16", "bf16", "fp32", "int8" })
  ops.ensure_choice(p, "b_layout", { "row", "col", "nz" })
  ops.ensure_choice(p, "buffers", { 1, 2 })
  local strip = 32 // ops.BYTES[p.dtype]
  p.cores = ops.count_or(p, "cores", chip.cores.cube)
  p.l0_k = ops.count_or(p, "l0_k", 4 * strip)
  p.grid_n = ops.count_or(p, "grid_n", math.max(p.cores // p.grid_m, 1))
  p.l1_k = ops.count_or(p, "l1_k", 4 * p.l0_k)
  p.l1_kb = ops.count_or(p, "l1_kb", p.l1_k)
  ops.ensure(math.type(p.k) == "integer" and p.k >= 0, "k must be a whole number, 0 or more")
  ops.ensure(p.l0_k % strip == 0, "l0_k must be a multiple of %d", strip)
  ops.ensure(p.l1_k % p.l0_k == 0 and p.l1_kb % p.l0_k == 0, "l1_k and l1_kb must be multiples of l0_k")
  ops.ensure(p.b_layout ~= "nz" or p.tile_n % strip == 0, "tile_n must be a multiple of %d", strip)
end

return kernel {
  sched = "static",
  params = {
    m = 1024, n = 1536, k = 1024,
    dtype = "fp16",
    b_layout = "row",            -- row, col (stored transposed) or nz
    cores = "auto",              -- every cube core
    grid_m = 4, grid_n = "auto", -- by default, a block for each core
    tile_m = 128, tile_n = 256,
    l0_k = "auto",               -- a step: 128 bytes
    l1_k = "auto",               -- a chunk of a: four steps
    l1_kb = "auto",              -- a chunk of b: as l1_k
    buffers = 2,
  },
  space = {
    grid_m = { 1, 2, 4, 6, 8, 12 }, tile_m = { 64, 128, 256 }, tile_n = { 64, 128, 256 },
    l1_k = { 128, 256, 512 }, l1_kb = { 128, 256, 512 },
  },
  build = function(p, chip)
    settle(p, chip)
    local k = math.max(p.k, 1) -- a tensor cannot be empty
    local by_columns = p.b_layout == "col"
    local a = input("a", p.dtype, { p.m, k }, { init = ops.spread(1, p.dtype) })
    local b = input("b", p.dtype, by_columns and { p.n, k } or { k, p.n }, {
      layout = p.b_layout == "nz" and "nz" or "nd", init = ops.spread(1 / math.sqrt(k), p.dtype),
    })
    local c = output("c", p.dtype == "int8" and "int32" or p.dtype, { p.m, p.n })

    label "gemm"
    local tile = routine("tile", "cube", function(...) make_tile(p, ...) end)
    if p.k == 0 then return end -- c starts as zeros
    local tiles_m, tiles_n = ops.ceil_div(p.m, p.tile_m), ops.ceil_div(p.n, p.tile_n)
    local block_m, block_n = ops.ceil_div(tiles_m, p.grid_m), ops.ceil_div(tiles_n, p.grid_n)
    local blocks_across = ops.ceil_div(tiles_n, block_n)
    for i = 0, tiles_m - 1 do
      for j = 0, tiles_n - 1 do
        local row, col = i * p.tile_m, j * p.tile_n
        task(tile, {
          slice(a, { p.tile_m, k }, { row, 0 }),
          by_columns and slice(b, { p.tile_n, k }, { col, 0 }) or slice(b, { k, p.tile_n }, { 0, col }),
          slice(c, { p.tile_m, p.tile_n }, { row, col }),
        }, { core = (i // block_m * blocks_across + j // block_n) % p.cores })
      end
    end
  end,
  reference = function(p, _, tensors)
    local c = tensors.c
    assemble(p.k == 0 and full(c.shape, 0, c.dtype)
      or matmul(tensors.a, tensors.b, c.dtype, { trans_b = p.b_layout == "col" }), { 0, 0 }, c)
  end,
}
