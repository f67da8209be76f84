-- A test of dependency resolution: many independent products feed one addition.
local ops = require "ops"

return kernel {
  params = { m = 64, k = 128, n = 128, count = 64, closed_form = false },
  cases = {
    base = { closed_form = true },
    random = { closed_form = false },
    tiny = { m = 16, k = 16, n = 16, count = 2 },
    ragged = { m = 70, k = 144, n = 80, count = 5 },
  },
  build = function(p)
    ops.ensure_counts(p, "m", "k", "n", "count")
    -- With the closed form's data and the default sizes, output[:, c] = 256 * (c // 128) + 3.
    local init = p.closed_form and { a = 2, b = function(_, c) return c // 128 end, c = 3 }
      or { a = ops.spread(1), b = ops.spread(1 / math.sqrt(p.k)), c = ops.spread(1) }
    local a = input("input_a", "bf16", { p.m, p.k }, { init = init.a })
    local b = input("input_b", "bf16", { p.n, p.k * p.count }, { init = init.b })
    local c = input("input_c", "fp32", { p.m, p.n * p.count }, { init = init.c })
    local out = output("output", "fp32", c.shape, { eps = 0.001, tol = p.closed_form and 0 or 1e-5 })

    cube_tile { 64, 128, 128 }
    vec_tile { 64, 128 }
    option("mg_copyin_upper_bound", 100 * 1024 * 1024)
    option("sg_pg_lower_bound", 1024)
    option("sg_parallel_num", 2)
    option("cube_l1_reuse", { [-1] = 32 })
    option("vec_nbuffer", { [-1] = 16 })
    option("copyout_resolve_coalescing", 10)

    for _ in loop(0, 1) do
      label "product"
      local products = {}
      for j = 0, p.count - 1 do -- a plain loop, so all of them lie in this one instance
        local slice = view(b, { p.n, p.k }, { 0, j * p.k })
        products[j + 1] = matmul(a, slice, "fp32", { trans_b = true })
      end
      label "add"
      assemble(c + cat(products, -1), { 0, 0 }, out)
    end
  end,
}
