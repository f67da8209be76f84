-- The shared module's functions that no bundled kernel uses.
local ops = require "ops"

return kernel {
  params = { count = 64 },
  build = function(p)
    local x = input("x", "fp32", { p.count })
    assemble(ops.tanh(x), { 0 }, output("tanh_x", "fp32", x.shape))
    assemble(ops.erf(x), { 0 }, output("erf_x", "fp32", x.shape))
  end,
}
