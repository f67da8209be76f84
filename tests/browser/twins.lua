-- Two labels that do the same work on different data, so that their dots on the roofline overlap.
return kernel {
  sched = "static",
  build = function()
    for _, name in ipairs { "left", "right" } do
      label(name)
      local a, b = input(name .. "_a", "fp16", { 512, 512 }), input(name .. "_b", "fp16", { 512, 512 })
      cube_tile { 128, 128, 128 }
      assemble(matmul(a, b), { 0, 0 }, output(name, "fp16", { 512, 512 }))
      submit()
    end
  end,
}
