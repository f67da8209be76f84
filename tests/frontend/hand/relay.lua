-- Four vector cores exchange values, and then row numbers, in modes 1 and 0. A plain task comes after.
--   pairs[c] = x[c] + x[c's neighbour], and sums = the sum of pairs, added atomically
--   y[c] = table[the four ids that core 3 - c doubled], and z = sums + 1
local function flag(from, to)
  set_flag(from, to, 0)
  wait_flag(from, to, 0)
end

local function row(x, index)
  return slice(x, { 1, x.shape[2] }, { index, 0 })
end

local part = routine("part", "vector", function(core, x, copies, ids, doubled, table, sums, y)
  local own, other = buffer("own", "ub", "fp32", { 1, 8 }), buffer("other", "ub", "fp32", { 1, 8 })
  local numbers, chosen = buffer("numbers", "ub", "int32", { 1, 4 }), buffer("chosen", "ub", "fp32", y.shape)
  move(own, row(x, core))
  move(numbers, row(ids, core))
  flag("MTE2", "V")
  vadd(numbers, numbers, numbers)
  flag("V", "MTE3")
  move(row(copies, core), own)
  move(row(doubled, core), numbers)
  cross_set(1, "MTE3", 0)
  cross_set(0, "MTE3", 1)
  cross_wait(0)
  move(other, row(copies, core ~ 1))
  set_flag("MTE2", "V", 1)
  wait_flag("MTE2", "V", 1)
  vadd(own, own, other) -- the counter has ordered this after the store of `own`
  flag("V", "MTE3")
  move(sums, own, { atomic_add = true })
  cross_wait(1)
  indexed_move(chosen, table, row(doubled, 3 - core))
  flag("MTE2", "MTE3")
  move(y, chosen)
end)

local add_one = routine("add_one", "vector", function(sums, z)
  local own = buffer("own", "ub", "fp32", z.shape)
  move(own, sums)
  flag("MTE2", "V")
  vadd(own, own, 1)
  flag("V", "MTE3")
  move(z, own)
end)

return kernel {
  sched = "static",
  params = { first_id = 0, ordered = true },
  build = function(p)
    local x, table = input("x", "fp32", { 4, 8 }), input("table", "fp32", { 32, 8 })
    local ids = constant("int32", { 4, 4 }, function(core, col) return p.first_id + 4 * col + core end)
    local copies, doubled = tensor("fp32", { 4, 8 }), tensor("int32", { 4, 4 })
    local sums, y = output("sums", "fp32", { 1, 8 }), output("y", "fp32", { 16, 8 })
    local relay = fuse(function()
      for core = 0, 3 do
        task(part, { core, x, copies, ids, doubled, table, sums, slice(y, { 4, 8 }, { 4 * core, 0 }) },
          { core = core })
      end
    end)
    task(add_one, { sums, output("z", "fp32", { 1, 8 }) }, { core = 0, after = p.ordered and relay or nil })
  end,
  reference = function(_, _, t)
    assemble(sum(t.x, 0) * 2, { 0, 0 }, t.sums)
    assemble(sum(t.x, 0) * 2 + 1, { 0, 0 }, t.z)
    for i = 0, 15 do
      assemble(view(t.table, { 1, 8 }, { 2 * (4 * (i % 4) + 3 - i // 4), 0 }), { i, 0 }, t.y)
    end
  end,
}
