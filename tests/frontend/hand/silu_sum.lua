-- y = the sum over j of silu(q·k_jT). A cube core makes blocks of scores in a ring of two slots in GM, and
-- its two vector cores add them up. Fused, it keeps q in L1 and the sum in UB. Otherwise each step is a
-- task, which loads q and the sum again.
local ops = require "ops"
local SIZE, HALF = 128, 64
local FULL, FREE = 0, 1

local function flag(from, to)
  set_flag(from, to, 0)
  wait_flag(from, to, 0)
end

local function rows(x, first, count)
  return slice(x, { count, SIZE }, { first, 0 })
end

local multiply = routine("multiply", "cube", function(q, k, ring, is_fused)
  local function tile(name, space, dtype) return buffer(name, space, dtype, { SIZE, SIZE }) end
  local q1, k1 = tile("q1", "l1", "fp16"), tile("k1", "l1", "fp16")
  local a, b, c = tile("a", "l0a", "fp16"), tile("b", "l0b", "fp16"), tile("c", "l0c", "fp32")
  local steps = k.shape[1] // SIZE
  move(q1, q)
  for j = 0, steps - 1 do
    if j > 0 then flag("MTE1", "MTE2") end
    move(k1, rows(k, j * SIZE, SIZE))
    flag("MTE2", "MTE1")
    if j > 0 then flag("M", "MTE1") end
    move(a, q1)
    move(b, k1, { transpose = true })
    flag("MTE1", "M")
    if j > 0 then flag("FIX", "M") end
    mmad(c, a, b)
    flag("M", "FIX")
    if j >= 2 then cross_wait(FREE) end
    move(rows(ring, j % 2 * SIZE, SIZE), c)
    if is_fused then cross_set(2, "FIX", FULL) end
  end
end)

local add_up = routine("add_up", "vector", function(ring, y, steps, is_first, is_fused)
  local function tile(name) return buffer(name, "ub", "fp32", y.shape) end
  local total, t, blocks = tile("total"), tile("t"), { [0] = tile("x0"), tile("x1") }
  if is_first then vfill(total, 0) else move(total, y) end
  for j = 0, steps - 1 do
    local x = blocks[j % 2]
    if is_fused then cross_wait(FULL) end
    if j >= 2 then wait_flag("V", "MTE2", j % 2) end
    move(x, rows(ring, j % 2 * SIZE, HALF))
    set_flag("MTE2", "V", j % 2)
    wait_flag("MTE2", "V", j % 2)
    if not is_fused then signal "MTE2" end
    if j + 2 < steps then cross_set(2, "MTE2", FREE) end
    if j > 0 then barrier "V" end
    vmul(t, x, -1); barrier "V"; vexp(t, t); barrier "V"; vadd(t, t, 1); barrier "V"; vdiv(t, x, t)
    if j + 2 < steps then set_flag("V", "MTE2", j % 2) end
    barrier "V"
    vadd(total, total, t)
  end
  flag("V", "MTE3")
  move(y, total)
end)

local function as_one_task(p, core, q, k, ring, y)
  fuse(function()
    task(multiply, { q, k, ring, true }, { core = core })
    for h = 0, 1 do
      task(add_up, { rows(ring, h * HALF, SIZE + HALF), rows(y, h * HALF, HALF), p.steps, true, true },
        { core = 2 * core + h })
    end
  end)
end

local function step_by_step(p, core, q, k, ring, y)
  local added = {}
  for j = 0, p.steps - 1 do
    local slot = rows(ring, j % 2 * SIZE, SIZE)
    local made = task(multiply, { q, rows(k, j * SIZE, SIZE), slot, false },
      { core = core, after = j >= 2 and { { added[j - 2][0], 1 }, { added[j - 2][1], 1 } } or nil })
    added[j] = {}
    for h = 0, 1 do
      added[j][h] = task(add_up, { rows(slot, h * HALF, HALF), rows(y, h * HALF, HALF), 1, j == 0, false },
        { core = 2 * core + h, after = { made, j > 0 and added[j - 1][h] or nil } })
    end
  end
end

return kernel {
  sched = "static",
  params = { steps = 16, cores = 24, fused = true },
  build = function(p)
    local q, k = input("q", "fp16", { p.cores * SIZE, SIZE }), input("k", "fp16", { p.steps * SIZE, SIZE })
    local y, ring = output("y", "fp32", q.shape), tensor("fp32", { p.cores * 2 * SIZE, SIZE })
    local schedule = p.fused and as_one_task or step_by_step
    for core = 0, p.cores - 1 do
      schedule(p, core, rows(q, core * SIZE, SIZE), k, rows(ring, core * 2 * SIZE, 2 * SIZE),
        rows(y, core * SIZE, SIZE))
    end
  end,
  reference = function(p, _, t)
    local y = 0
    for j = 0, p.steps - 1 do
      y = y + ops.silu(matmul(t.q, view(t.k, { SIZE, SIZE }, { j * SIZE, 0 }), "fp32", { trans_b = true }))
    end
    assemble(y, { 0, 0 }, t.y)
  end,
}
