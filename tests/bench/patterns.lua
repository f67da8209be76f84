-- Kernels whose work is proportional to n, each of a form that invites the compiler or the verifier to
-- compare everything with everything. `./dev bench scaling` runs each at two sizes.
local WIDTH = 64
local patterns = {}

local function row(x, i) return view(x, { 1, WIDTH }, { i, 0 }) end
local function rows_in(n) return input("x", "fp32", { n, WIDTH }) end
local function rows_out(n) return output("y", "fp32", { n, WIDTH }) end

-- This visits every number below n once, far from its neighbours, if 7919 does not divide n.
local function shuffled(i, n) return i * 7919 % n end

function patterns.gather(n)
  local x, y = rows_in(n), rows_out(n)
  for i = 0, n - 1 do assemble(row(x, shuffled(i, n)), { i, 0 }, y) end
end

function patterns.gather_in_loop(n)
  local x, y = rows_in(n), rows_out(n)
  for i in loop(0, n) do assemble(row(x, shuffled(i, n)), { i, 0 }, y) end
end

function patterns.scatter(n)
  local x, y = rows_in(n), rows_out(n)
  for i = 0, n - 1 do assemble(row(x, i), { shuffled(i, n), 0 }, y) end
end

function patterns.views_then_write(n)
  local t, y = inout("t", "fp32", { n, WIDTH }), rows_out(n)
  local views = {}
  for i = 0, n - 1 do views[i] = row(t, i) end
  assemble(rows_in(n), { 0, 0 }, t)
  for i = 0, n - 1 do assemble(views[i], { i, 0 }, y) end
end

function patterns.update_in_place(n)
  local t = inout("t", "fp32", { n, WIDTH })
  for i = 0, n - 1 do assemble(row(t, i) + 1, { i, 0 }, t) end
end

function patterns.adds_then_reads(n)
  local x, y, total = rows_in(n), rows_out(n), output("total", "fp32", { 1, WIDTH })
  for i in loop(0, n) do assemble(exp(row(x, i)), { 0, 0 }, total, { add = true }) end
  for i in loop(0, n) do assemble(row(x, i) / total, { i, 0 }, y) end
end

function patterns.reads_then_adds(n)
  local x, y, total = rows_in(n), rows_out(n), inout("total", "fp32", { 1, WIDTH })
  for i in loop(0, n) do assemble(row(x, i) * total, { i, 0 }, y) end
  for i in loop(0, n) do assemble(exp(row(x, i)), { 0, 0 }, total, { add = true }) end
end

-- Returns a table, and a function that copies the row of it that index i names to row i of y.
local function table_and_lookup(n)
  local t, y = inout("t", "fp32", { n, WIDTH }), rows_out(n)
  local slots = input("slots", "int32", { n }, { init = function(i) return i // 2 end })
  return t, function(i) assemble(index_select(t, 0, view(slots, { 1 }, { i })), { i, 0 }, y) end
end

function patterns.writes_and_lookups(n)
  local x, t, look_up = rows_in(n), table_and_lookup(n)
  for i in loop(0, n) do
    assemble(row(x, i), { i, 0 }, t)
    look_up(i)
  end
end

function patterns.puts_and_lookups(n)
  local x, t, look_up = rows_in(n), table_and_lookup(n)
  local places = input("places", "int32", { n }, { init = function(i) return i end })
  for i in loop(0, n) do
    index_put(t, { view(places, { 1 }, { i }) }, row(x, i))
    look_up(i)
  end
end

function patterns.adds_then_lookups(n)
  local x, t, look_up = rows_in(n), table_and_lookup(n)
  for i in loop(0, n) do assemble(row(x, i), { i, 0 }, t, { add = true }) end
  for i in loop(0, n) do look_up(i) end
end

local function cat_of_rows(n, f)
  local x, parts = rows_in(n), {}
  for i = 0, n - 1 do parts[i + 1] = f(row(x, shuffled(i, n))) end
  return cat(parts, 0)
end

local function same(x) return x end

function patterns.tiles_of_cat(n)
  vec_tile { 1, WIDTH }
  assemble(exp(cat_of_rows(n, same)), { 0, 0 }, rows_out(n))
end

function patterns.views_of_cat(n)
  local joined, y = cat_of_rows(n, same), rows_out(n)
  for i = 0, n - 1 do assemble(exp(row(joined, i)), { i, 0 }, y) end
end

function patterns.views_of_computed_cat(n)
  local joined, y = cat_of_rows(n, abs), rows_out(n)
  for i = 0, n - 1 do assemble(exp(row(joined, i)), { i, 0 }, y) end
end

function patterns.views_of_views(n)
  local rest, y = abs(rows_in(n + 1)), rows_out(n)
  for i = 0, n - 1 do
    assemble(exp(row(rest, 0)), { i, 0 }, y)
    rest = view(rest, { n - i, WIDTH }, { 1, 0 })
  end
end

function patterns.growing_cat(n)
  local x = rows_in(n)
  local joined = row(x, 0)
  for i = 1, n - 1 do joined = cat({ joined, row(x, i) }, 0) end
  assemble(exp(joined), { 0, 0 }, rows_out(n))
end

function patterns.running_sum(n)
  local x = rows_in(n)
  local total = row(x, 0)
  for i = 1, n - 1 do total = total + row(x, i) end
  assemble(total, { 0, 0 }, rows_out(1))
end

function patterns.shared_value(n)
  local x, y = rows_in(n), rows_out(n)
  local scale = exp(row(x, 0))
  for i = 0, n - 1 do assemble(row(x, i) * scale, { i, 0 }, y) end
end

function patterns.many_tensors(n)
  local x, y = rows_in(n), rows_out(n)
  for i in loop(0, n) do
    local staged = tensor("fp32", { 1, WIDTH })
    assemble(row(x, i), { 0, 0 }, staged)
    assemble(exp(staged), { i, 0 }, y)
  end
end

function patterns.submits(n)
  local x, y = rows_in(n), rows_out(n)
  for i = 0, n - 1 do
    assemble(exp(row(x, i)), { i, 0 }, y)
    submit()
  end
end

return kernel {
  params = { pattern = "gather", n = 1000 },
  build = function(p) patterns[p.pattern](p.n) end,
}
