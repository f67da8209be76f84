-- A kernel as a user would write one: a gated projection, sixteen tokens at a time.
local ops = require "ops"

local WIDTH, INNER, STEP = 72, 104, 16

return kernel {
  params = { tokens = 45 },
  build = function(p)
    local x = input("x", "fp16", { p.tokens, WIDTH })
    local w_gate = input("w_gate", "fp16", { WIDTH, INNER }, { layout = "nz" })
    local w_up = input("w_up", "fp16", { WIDTH, INNER }, { cache = "bypass" })
    local y = output("y", "fp16", { p.tokens, INNER })

    cube_tile { STEP, 64, 64 }
    vec_tile { 8, 64 }
    for first in loop(0, p.tokens, STEP) do
      local tokens = view(x, { STEP, WIDTH }, { first, 0 })
      local gated = ops.silu(matmul(tokens, w_gate, "fp32")) * matmul(tokens, w_up, "fp32")
      assemble(cast(gated, "fp16"), { first, 0 }, y)
    end
  end,
}
