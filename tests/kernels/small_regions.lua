-- The library's split of K within cores, on regions far smaller than its own rules would choose.
local library_matmul = require "library_matmul"
local split = require "library_split_k"

return kernel {
  sched = "static",
  params = {
    batch = 1, m = 1, n = 1, k = 1, dtype = "fp16", out_dtype = "fp16",
    a_layout = "row", b_layout = "row", dequant = "none", bias = false,
  },
  build = function(p, chip)
    local was_asked = false
    split.within_cores = function(product)
      was_asked = true
      return { region = { m = 144, n = 256 }, held = { m = 128, n = 128, k = split.block(product).k } }
    end
    local trans_a, trans_b = p.a_layout == "col", p.b_layout == "col"
    local a = input("a", p.dtype, trans_a and { p.k, p.m } or { p.m, p.k })
    local b = input("b", p.dtype, trans_b and { p.n, p.k } or { p.k, p.n })
    local options = { trans_a = trans_a, trans_b = trans_b }
    options.bias = p.bias and input("bias", p.dtype, { 1, p.n }) or nil
    local c = library_matmul.product(a, b, p.out_dtype, options, chip)
    assert(was_asked)
    assemble(c, { 0, 0 }, output("c", p.out_dtype, c.shape))
  end,
}
