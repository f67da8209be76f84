-- Flash attention on [batch, length, heads, dim], scheduled by hand as fused tasks.
--
-- An item is a block of one head's queries, and a step takes it through a block of keys. A cube core keeps
-- the queries in L1, and each of its vector cores keeps its share of the running sums in UB. A step passes
-- three blocks through GM, each under a cross-core flag:
--
--   cube: scores = q·kT --SCORES--> vector: weights = exp(scores - max) --WEIGHTS-->
--   cube: product = weights·v --PRODUCT--> vector: sums = sums * rescale + product
--
-- The first two stages run depth - 1 steps ahead of the last two, across items too, so each block has
-- `depth` slots in GM. No flag need say that a slot is free: before a core writes one again, it has waited
-- for a block that was made from what the slot held.
local ops = require "ops"
local rings = require "rings"

local GROUP_MODE = 2                     -- between a cube core and its vector cores
local SCORES, WEIGHTS, PRODUCT = 0, 1, 2 -- the cross-core counters
local MOST_SETS = 15                     -- that one of them holds
local TILE = 128                         -- an mmad has at most this m, k and n
local CHUNK = 8192                       -- the vector unit takes so many scores at a time
local ITEMS_PER_TASK = 256               -- each takes three of a task's arguments

---@class Range
---@field first integer
---@field count integer

--- Cuts 0..total into ranges of `size`, and a shorter last one.
---@param total integer
---@param size integer
---@return Range[]
local function cut(total, size)
  local ranges = {}
  for first = 0, total - 1, size do
    ranges[#ranges + 1] = { first = first, count = math.min(size, total - first) }
  end
  return ranges
end

--- Does the same, but leaves no row alone: an mmad of one row reads its operand in another order.
---@param total integer
---@param size integer at least 32
---@return Range[]
local function cut_rows(total, size)
  local ranges = cut(total, size)
  local last, before = ranges[#ranges], ranges[#ranges - 1]
  if before and last.count == 1 then
    before.count, last.first, last.count = before.count - 16, last.first - 16, 17
  end
  return ranges
end

--- Some rows of a matrix.
---@param x Region
---@param rows Range
---@return Region
local function rows_of(x, rows)
  return slice(x, { rows.count, x.shape[2] }, { rows.first, 0 })
end

--- A packed matrix at the start of a buffer.
---@param x Region
---@param rows integer
---@param cols integer
---@return Region
local function packed(x, rows, cols)
  return overlay(x, x.dtype, { rows, cols })
end

---@class Step
---@field item integer from 1
---@field keys Range
---@field slot integer of the blocks in GM, from 0
---@field is_first boolean of its item
---@field is_last boolean

--- Calls `early` for each step of so many items, and `late` for it depth - 1 steps afterwards.
---@param p table
---@param items integer
---@param early fun(step: Step)
---@param late fun(step: Step)
local function pipeline(p, items, early, late)
  local steps, blocks = {}, cut(p.kv_len, p.kv_block)
  for item = 1, items do
    for index, keys in ipairs(blocks) do
      steps[#steps + 1] = {
        item = item, keys = keys, slot = #steps % p.depth, is_first = index == 1, is_last = index == #blocks,
      }
    end
  end
  for turn = 1, #steps + p.depth - 1 do
    if steps[turn] then early(steps[turn]) end
    if turn >= p.depth then late(steps[turn - p.depth + 1]) end
  end
end

--- Part of a step's slot among a group's blocks, which are [depth * q_block, columns].
---@param p table
---@param blocks Region
---@param step Step
---@param rows Range
---@param cols Range
---@return Region
local function in_slot(p, blocks, step, rows, cols)
  return slice(blocks, { rows.count, cols.count }, { step.slot * p.q_block + rows.first, cols.first })
end

--- The cube core's routine. After the group's blocks come each item's queries, keys and values.
---@param p table
---@param scores Region
---@param weights Region
---@param products Region
---@param ... Region
local function multiply(p, scores, weights, products, ...)
  local operands, features = { ... }, { first = 0, count = p.dim }
  local function tile(name, space, dtype)
    return function(number) return buffer(name .. number, space, dtype, { TILE, TILE }) end
  end
  local queries = rings.open(2, "MTE2", "MTE1", 0, function(number)
    return buffer("q" .. number, "l1", p.dtype, { p.q_block, p.dim })
  end)
  local pieces = rings.open(4, "MTE2", "MTE1", 2, function(number)
    return {
      kv = buffer("kv" .. number, "l1", p.dtype, { TILE, p.dim }),
      weights = buffer("weights" .. number, "l1", p.dtype, { p.q_block, TILE }),
    }
  end)
  local lefts = rings.open(2, "MTE1", "M", 0, tile("left", "l0a", p.dtype))
  local rights = rings.open(2, "MTE1", "M", 2, tile("right", "l0b", p.dtype))
  local sums = rings.open(2, "M", "FIX", 0, tile("sums", "l0c", "fp32"))

  local function to_l0(ring, source, transpose)
    local slot, rows, cols = rings.claim(ring), source.shape[1], source.shape[2]
    slot.matrix = packed(slot.buffer, transpose and cols or rows, transpose and rows or cols)
    move(slot.matrix, source, { transpose = transpose })
    rings.pass(slot)
    return slot
  end

  local function product(sum, source, right, accumulate)
    local left = to_l0(lefts, source, false)
    local m, n = source.shape[1], right.matrix.shape[2]
    sum.matrix = packed(sum.buffer, m, n)
    if accumulate and ops.ceil_div(m, 16) * ops.ceil_div(n, 16) < 10 then barrier "M" end
    mmad(sum.matrix, left.matrix, right.matrix, { accumulate = accumulate })
    rings.release(left)
  end

  local function store(sum, destination)
    rings.pass(sum)
    move(destination, sum.matrix)
    rings.release(sum)
  end

  -- Starts a piece of a step's keys or values on its way into L1.
  local function load_piece(source, step, keys)
    local slot = rings.claim(pieces)
    slot.kv = packed(slot.buffer.kv, keys.count, p.dim)
    move(slot.kv, rows_of(source, { first = step.keys.first + keys.first, count = keys.count }))
    return slot
  end

  local resident -- the slot of the queries
  local function make_scores(step)
    local q, k = operands[3 * step.item - 2], operands[3 * step.item - 1]
    if step.is_first then
      resident = rings.claim(queries)
      resident.matrix = packed(resident.buffer, q.shape[1], p.dim)
      move(resident.matrix, q)
      rings.pass(resident)
    end
    for _, keys in ipairs(cut(step.keys.count, TILE)) do
      local piece = load_piece(k, step, keys)
      rings.pass(piece)
      local right = to_l0(rights, piece.kv, true)
      rings.release(piece)
      for _, rows in ipairs(cut_rows(q.shape[1], TILE)) do
        local sum = rings.claim(sums)
        product(sum, rows_of(resident.matrix, rows), right, false)
        store(sum, in_slot(p, scores, step, rows, keys))
      end
      rings.release(right)
    end
    cross_set(GROUP_MODE, "FIX", SCORES)
    if step.is_last then rings.release(resident) end
  end

  local function make_product(step)
    local height, v = operands[3 * step.item - 2].shape[1], operands[3 * step.item]
    local tiles, held = cut_rows(height, TILE), {}
    cross_wait(WEIGHTS)
    for _, keys in ipairs(cut(step.keys.count, TILE)) do
      local piece = load_piece(v, step, keys)
      local own = packed(piece.buffer.weights, height, keys.count)
      move(own, in_slot(p, weights, step, { first = 0, count = height }, keys))
      rings.pass(piece)
      local right = to_l0(rights, piece.kv, false)
      for index, rows in ipairs(tiles) do
        held[index] = held[index] or rings.claim(sums)
        product(held[index], rows_of(own, rows), right, keys.first > 0)
      end
      rings.release(piece)
      rings.release(right)
    end
    for index, rows in ipairs(tiles) do
      store(held[index], in_slot(p, products, step, rows, features))
    end
    cross_set(GROUP_MODE, "FIX", PRODUCT)
  end

  pipeline(p, #operands // 3, make_scores, make_product)
  rings.close(queries, pieces, lefts, rights, sums)
end

--- Runs a vector instruction once those before it have ended.
---@param instruction function
---@param ... Region|number
local function next_op(instruction, ...)
  barrier "V"
  instruction(...)
end

--- A row of numbers, seen as a column that a matrix can repeat.
---@param row Region [1, count]
---@return Region
local function as_column(row)
  return overlay(row, "fp32", { row.shape[2], 1 }, { strides = { 4, 4 } })
end

--- A vector core's routine. It takes the upper or the lower half of each item, whose outputs come last.
---@param p table
---@param is_lower boolean
---@param scores Region
---@param weights Region
---@param products Region
---@param ... Region
local function normalise(p, is_lower, scores, weights, products, ...)
  local outputs, most_rows, features = { ... }, p.q_block // 2, { first = 0, count = p.dim }
  local loads = rings.open(2, "MTE2", "V", 0, function(number)
    return buffer("in" .. number, "ub", "fp32", { CHUNK })
  end)
  local stores = rings.open(2, "V", "MTE3", 0, function(number)
    return buffer("out" .. number, "ub", p.dtype, { CHUNK })
  end)
  local sums = buffer("sums", "ub", "fp32", { most_rows, p.dim })
  local function numbers(name, copies) -- with one for each row, in each copy
    local all = buffer(name, "ub", "fp32", { copies, most_rows })
    return function(rows, copy) return slice(all, { 1, rows.count }, { copy or 0, rows.first }) end
  end
  local old_max, new_max, total = numbers("old_max", 1), numbers("new_max", 1), numbers("total", 1)
  local rescale, step_total = numbers("rescale", p.depth), numbers("step_total", p.depth)

  -- Returns this core's rows of a step's item, and chunks of them. A chunk starts at a multiple of 8, so
  -- that its numbers start on a block of UB.
  local function share(step, cols)
    local height = outputs[step.item].shape[1]
    local first = is_lower and (height + 1) // 2 or 0
    local own = { first = 0, count = is_lower and height // 2 or (height + 1) // 2 }
    local chunks = cut(own.count, CHUNK // ops.round_up(cols, 16) // 8 * 8)
    for _, chunk in ipairs(chunks) do
      chunk.in_item = { first = first + chunk.first, count = chunk.count }
    end
    return own, chunks
  end

  local function load(source)
    local slot = rings.claim(loads)
    local x = packed(slot.buffer, source.shape[1], source.shape[2])
    move(x, source)
    rings.pass(slot)
    return slot, x
  end

  local function store(destination, x)
    local slot = rings.claim(stores)
    local narrow = packed(slot.buffer, x.shape[1], x.shape[2])
    vcast(narrow, x)
    rings.pass(slot)
    move(destination, narrow)
    rings.release(slot)
  end

  local function make_weights(step)
    local keys = { first = 0, count = step.keys.count }
    local own, chunks = share(step, keys.count)
    cross_wait(SCORES)
    for _, rows in ipairs(chunks) do
      local slot, x = load(in_slot(p, scores, step, rows.in_item, keys))
      local max = new_max(rows)
      vmul(x, x, 1 / math.sqrt(p.dim))
      next_op(vamax, as_column(max), x)
      if not step.is_first then next_op(vmax, max, max, old_max(rows)) end
      next_op(vsub, x, x, as_column(max))
      next_op(vexp, x, x)
      next_op(vsum, as_column(step_total(rows, step.slot)), x)
      store(in_slot(p, weights, step, rows.in_item, keys), x)
      rings.release(slot)
    end
    cross_set(GROUP_MODE, "MTE3", WEIGHTS)
    if not step.is_first then
      vsub(rescale(own, step.slot), old_max(own), new_max(own))
      next_op(vexp, rescale(own, step.slot), rescale(own, step.slot))
    end
    if not step.is_last then vcopy(old_max(own), new_max(own)) end
  end

  local function add_product(step)
    local own, chunks = share(step, p.dim)
    if step.is_first then
      next_op(vcopy, total(own), step_total(own, step.slot))
    else
      next_op(vmadd, total(own), total(own), rescale(own, step.slot), step_total(own, step.slot))
      vmul(rows_of(sums, own), rows_of(sums, own), as_column(rescale(own, step.slot)))
    end
    cross_wait(PRODUCT)
    for _, rows in ipairs(chunks) do
      local slot, x = load(in_slot(p, products, step, rows.in_item, features))
      local sum = rows_of(sums, rows)
      if step.is_first then vcopy(sum, x) else next_op(vadd, sum, sum, x) end
      rings.release(slot)
      if step.is_last then
        next_op(vdiv, sum, sum, as_column(total(rows)))
        barrier "V"
        store(rows_of(outputs[step.item], rows.in_item), sum)
      end
    end
  end

  pipeline(p, #outputs, make_weights, add_product)
  rings.close(loads, stores)
end

--- Replaces each "auto" by its value, and refuses what the schedule cannot do.
---@param p table
---@param chip table
local function settle(p, chip)
  ops.ensure_counts(p, "batch", "q_heads", "q_len", "kv_len", "dim", "q_block", "kv_block", "depth")
  ops.ensure_choice(p, "dtype", { "fp16", "bf16" })
  p.kv_heads = ops.count_or(p, "kv_heads", p.q_heads)
  p.cores = ops.count_or(p, "cores", math.max(math.min(chip.cores.cube, chip.cores.vector // 2), 1))
  ops.ensure(p.q_heads % p.kv_heads == 0, "q_heads must be a multiple of kv_heads")
  ops.ensure(p.q_len >= 2, "q_len must be 2 or more, a row for each vector core; `attention` can decode")
  ops.ensure(p.depth <= MOST_SETS, "depth must be at most %d, which a cross-core counter holds", MOST_SETS)
  ops.ensure(p.dim <= TILE, "dim must be at most %d", TILE)
  ops.ensure(p.q_block % 32 == 0 and p.q_block <= 2 * TILE,
    "q_block must be a multiple of 32, up to %d", 2 * TILE)
  ops.ensure(p.kv_block <= CHUNK // 8, "kv_block must be at most %d", CHUNK // 8)
end

--- Calls `visit` with each head of the queries, and the head of the keys that it attends to.
---@param p table
---@param visit fun(batch: integer, head: integer, kv_head: integer)
local function each_head(p, visit)
  local sharing = p.q_heads // ops.count_or(p, "kv_heads", p.q_heads)
  for batch = 0, p.batch - 1 do
    for head = 0, p.q_heads - 1 do
      visit(batch, head, head // sharing)
    end
  end
end

--- Some rows of one head, as a matrix.
---@param x Tensor [batch, length, heads, dim]
---@param batch integer
---@param head integer
---@param rows Range
---@return Region
local function head_rows(x, batch, head, rows)
  local heads, dim, element_bytes = x.shape[3], x.shape[4], 2
  return overlay(slice(x, { 1, rows.count, 1, dim }, { batch, rows.first, head, 0 }), x.dtype,
    { rows.count, dim }, { strides = { heads * dim * element_bytes, element_bytes } })
end

--- Lists the items, each with its part of the four tensors.
---@param p table
---@return table<string, Region>[]
local function declare_items(p)
  local q_shape, kv_shape = { p.batch, p.q_len, p.q_heads, p.dim }, { p.batch, p.kv_len, p.kv_heads, p.dim }
  local q = input("q", p.dtype, q_shape, { init = ops.spread(1.5) })
  local k = input("k", p.dtype, kv_shape, { init = ops.spread(1) })
  local v = input("v", p.dtype, kv_shape, { init = ops.spread(1) })
  local out = output("out", p.dtype, q_shape)
  local items, keys = {}, { first = 0, count = p.kv_len }
  each_head(p, function(batch, head, kv_head)
    for _, rows in ipairs(cut_rows(p.q_len, p.q_block)) do
      items[#items + 1] = {
        q = head_rows(q, batch, head, rows), out = head_rows(out, batch, head, rows),
        k = head_rows(k, batch, kv_head, keys), v = head_rows(v, batch, kv_head, keys),
      }
    end
  end)
  return items
end

return kernel {
  sched = "static",
  params = {
    batch = 1, q_heads = 8, q_len = 1024, kv_len = 1024, dim = 128,
    kv_heads = "auto", -- q_heads
    dtype = "fp16",
    cores = "auto",    -- every cube core, each with two vector cores
    q_block = 192,     -- queries per item
    kv_block = 512,    -- keys per step
    depth = 3,         -- steps under way at once
  },
  cases = {
    tiny = { q_heads = 1, q_len = 64, kv_len = 96, dim = 32, q_block = 32, kv_block = 32, cores = 1 },
    ragged = {
      batch = 2, q_heads = 2, kv_heads = 1, q_len = 129, kv_len = 301, dim = 72,
      q_block = 128, kv_block = 200, cores = 3,
    },
    long = { q_heads = 12, q_len = 2048, kv_len = 2048, q_block = 256, kv_block = 1024 },
  },
  space = { q_block = { 64, 128, 192, 256 }, kv_block = { 128, 256, 512, 1024 }, depth = { 1, 2, 3, 4 } },
  build = function(p, chip)
    settle(p, chip)
    local items = declare_items(p)
    local groups, height = math.min(p.cores, #items), p.depth * p.q_block
    local scores = tensor("fp32", { groups * height, p.kv_block })
    local weights = tensor(p.dtype, { groups * height, p.kv_block })
    local products = tensor("fp32", { groups * height, p.dim })
    local cube = routine("multiply", "cube", function(...) multiply(p, ...) end)
    local vector = routine("normalise", "vector", function(...) normalise(p, ...) end)

    -- The groups take the items in turn, so that they read the same keys at about the same time.
    local latest = {}
    for _, batch in ipairs(cut(#items, groups * ITEMS_PER_TASK)) do
      for core = 0, math.min(groups, batch.count) - 1 do
        local own = { first = core * height, count = height }
        local blocks = { rows_of(scores, own), rows_of(weights, own), rows_of(products, own) }
        local operands, outputs = { table.unpack(blocks) }, blocks
        for index = batch.first + core + 1, batch.first + batch.count, groups do
          local item = items[index]
          table.move({ item.q, item.k, item.v }, 1, 3, #operands + 1, operands)
          outputs[#outputs + 1] = item.out
        end
        latest[core] = fuse(function()
          label "multiply"
          task(cube, operands, { core = core })
          label "normalise"
          task(vector, { false, table.unpack(outputs) }, { core = 2 * core })
          task(vector, { true, table.unpack(outputs) }, { core = 2 * core + 1 })
        end, { after = latest[core] })
      end
    end
  end,
  reference = function(p, _, t)
    local function matrix(x, batch, head)
      return reshape(view(x, { 1, x.shape[2], 1, p.dim }, { batch, 0, head, 0 }), { -1, p.dim })
    end
    each_head(p, function(batch, head, kv_head)
      local scores = matmul(matrix(t.q, batch, head), matrix(t.k, batch, kv_head), "fp32", { trans_b = true })
      local weights = ops.softmax(scores / math.sqrt(p.dim))
      local out = matmul(weights, cast(matrix(t.v, batch, kv_head), "fp32"), "fp32")
      assemble(reshape(cast(out, p.dtype), { 1, p.q_len, 1, p.dim }), { batch, 0, head, 0 }, t.out)
    end)
  end,
}
