-- Two small tasks for each row, the second after the first. `first` names the first one's label.
return kernel {
  params = { rows = 8, first = "double", scale = 2 },
  build = function(p)
    local x = input("x", "fp32", { p.rows, 64 })
    local between = output("between", "fp32", { p.rows, 64 })
    local out = output("out", "fp32", { p.rows, 64 })
    for row in loop(0, p.rows) do
      label(p.first)
      assemble(view(x, { 1, 64 }, { row, 0 }) * p.scale, { row, 0 }, between)
    end
    for row in loop(0, p.rows) do
      label "exp"
      assemble(exp(view(between, { 1, 64 }, { row, 0 })), { row, 0 }, out)
    end
  end,
}
