-- Kernels see Lua 5.4 without files or processes, and the vocabulary of docs/kernels.md.
stds.kernel = {
  read_globals = {
    "kernel", "run_seed",
    "input", "output", "inout", "tensor", "constant", "full", "arange", "at", "at_within",
    "view", "reshape", "transpose", "cat", "expand", "assemble", "scatter", "matmul",
    "index_select", "gather", "scatter_elements", "one_hot", "index_add", "index_put",
    "maximum", "minimum", "abs", "exp", "ln", "sqrt", "rsqrt",
    "lt", "le", "gt", "ge", "eq", "ne", "where", "cast", "sum", "amax", "amin",
    "alias", "allow_undefined", "fill_padding",
    "topk", "sort", "argsort", "argmax", "argmin", "prod", "cumsum", "cumprod", "compact",
    "permute", "pad", "copy", "triu", "tril", "bitcast", "multiply_add",
    "round", "floor", "ceil", "trunc", "sign", "signbit", "copysign", "isfinite", "isnan",
    "reciprocal", "floor_div", "ceil_div", "remainder", "fmod", "gcd",
    "pow", "cbrt", "hypot", "exp2", "expm1", "log2", "log10", "log1p",
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc",
    "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "shift_left", "shift_right",
    "logical_not", "logical_and",
    "probe", "loop", "submit", "label", "cube_tile", "vec_tile", "option", "scope",
    "takes_tiling_data",
    -- docs/hand-schedules.md
    "routine", "task", "buffer", "slice", "overlay",
    "move", "indexed_move", "scopy", "mmad", "set_flag", "wait_flag", "barrier", "signal",
    "fuse", "cross_set", "cross_wait",
    "soffsets", "vlookup", "sgather", "sscatter",
    "vadd", "vsub", "vmul", "vdiv", "vmax", "vmin", "vand", "vabs", "vexp", "vln", "vsqrt", "vrsqrt",
    "vmadd", "vround", "vor", "vnot", "vshl", "vshr",
    "vlt", "vle", "vgt", "vge", "veq", "vne", "vselect", "vcast", "vcopy", "vfill", "viota",
    "vsum", "vamax", "vamin", "vgather", "vtranspose", "vundef",
    "vprod", "vargmax", "vargmin", "vsort32", "vmerge4", "vcompact", "scumsum", "scumprod",
  },
}
std = "lua54+kernel"
not_globals = { "io", "os", "debug", "package" }
max_line_length = 110

-- It replaces parts of the standard library.
files["frontend/lua/runtime/library.lua"] = {
  std = "lua54",
  globals = {
    "next", "pairs", "setmetatable", "collectgarbage", "load", "dofile", "loadfile",
    "string", "table", "coroutine", "math",
  },
}
