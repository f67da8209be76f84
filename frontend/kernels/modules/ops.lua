-- Pieces shared between kernels: `local ops = require "ops"`.
--
-- Everything here is written in the kernel language, so it costs what its primitives cost. Unless
-- a function says otherwise, it takes and returns fp32 and works along the last axis.
local ops = {}

-- Checking a request ------------------------------------------------------------------------------

--- Refuses the run, with a formatted message, unless `condition` holds.
---@param condition any
---@param message string
---@param ... any
function ops.ensure(condition, message, ...)
  if not condition then
    error(message:format(...), 0)
  end
end

--- Each named parameter must be a whole number of at least 1.
---@param p table the kernel's parameters
---@param ... string
function ops.ensure_counts(p, ...)
  for _, name in ipairs { ... } do
    local value = p[name]
    local is_count = type(value) == "number" and value >= 1 and value % 1 == 0
    ops.ensure(is_count, "%s is %s; it must be a whole number, 1 or more", name, value)
  end
end

--- The named parameter must be one of `choices`.
---@param p table
---@param name string
---@param choices string[]
function ops.ensure_choice(p, name, choices)
  for _, choice in ipairs(choices) do
    if p[name] == choice then
      return
    end
  end
  ops.ensure(false, "%s is '%s'; it must be one of %s", name, p[name], table.concat(choices, ", "))
end

--- A count that may be left at "auto", which then means `default`.
---@param p table
---@param name string
---@param default integer
---@return integer
function ops.count_or(p, name, default)
  if p[name] == "auto" then
    return default
  end
  ops.ensure_counts(p, name)
  return math.tointeger(p[name])
end

-- Sizes, tiles and generated inputs ---------------------------------------------------------------

ops.FLOATS = { "fp16", "bf16", "fp32" }
ops.BYTES = {
  fp16 = 2, bf16 = 2, fp32 = 4, int8 = 1, int16 = 2, int32 = 4, int64 = 8,
  uint8 = 1, uint16 = 2, uint32 = 4, uint64 = 8, bool = 1,
}

---@param value integer
---@param unit integer
---@return integer
function ops.ceil_div(value, unit)
  return (value + unit - 1) // unit
end

---@param value integer
---@param unit integer
---@return integer
function ops.round_up(value, unit)
  return ops.ceil_div(value, unit) * unit
end

---@class Stage how one step of a shared piece is labelled and tiled
---@field label? string
---@field cube? table
---@field vec? integer[]

--- Starts a step. Whatever `stage` leaves out stays as it was.
---@param name string the label, unless the stage gives another
---@param stage? Stage
function ops.stage(name, stage)
  stage = stage or {}
  label(stage.label or name)
  if stage.cube then
    cube_tile(stage.cube)
  end
  if stage.vec then
    vec_tile(stage.vec)
  end
end

--- Sets the vector tile to one row. Rows too few for the cores, shorter than a cache line or too
--- long for UB are left to the compiler.
---@param rows integer
---@param cols integer
---@param dtype string
---@param chip table
function ops.tile_by_row(rows, cols, dtype, chip)
  local fills_line = cols * ops.BYTES[dtype] >= chip.l2.line_bytes
  local fits = cols * 4 * ops.BYTES.fp32 <= chip.buffers.ub_kib * 1024 -- in, out, two temporaries
  if rows > chip.cores.vector and fills_line and fits then
    vec_tile { 1, cols }
  end
end

local INT8_SIGMA = 127 / math.sqrt(3)

--- An `init` with zero mean and standard deviation `sigma`; int8 takes its whole range instead.
---@param sigma number
---@param dtype? string
---@return table
function ops.spread(sigma, dtype)
  local bound = dtype == "int8" and 127 or sigma * math.sqrt(3)
  return { uniform = { -bound, bound } }
end

--- An `init` for gains: positive, and scattered about `value`.
---@param value number
---@return table
function ops.around(value)
  return { uniform = { 0.5 * value, 1.5 * value } }
end

--- An `init` for the scales that bring a full-range int8 tensor to standard deviation `sigma`.
---@param sigma number
---@return table
function ops.int8_scales(sigma)
  return ops.around(sigma / INT8_SIGMA)
end

--- An `init` from a list parameter: a value per element, or one for all, or none for `default`.
---@param p table
---@param name string
---@param count integer
---@param default integer
---@return fun(i: integer): integer
function ops.listed(p, name, count, default)
  local list = p[name] == "auto" and {} or p[name]
  return function(i)
    ops.ensure(#list <= 1 or #list == count, "%s lists %d values; give %d, or one for all",
      name, #list, count)
    return list[i + 1] or list[1] or default
  end
end

--- The numbers 0 to count - 1, in an order that the run's seed decides.
---@param count integer
---@return integer[]
function ops.shuffled(count)
  local list = {}
  for i = 1, count do
    local j = math.random(i)
    list[i] = list[j]
    list[j] = i - 1
  end
  return list
end

-- Activations -------------------------------------------------------------------------------------

--- c[1] + c[2]*x + c[3]*x^2 + ..., by Horner's rule.
---@param x Tensor
---@param c number[]
---@return Tensor
local function polynomial(x, c)
  local result = c[#c]
  for i = #c - 1, 1, -1 do
    result = result * x + c[i]
  end
  return result
end

---@param x Tensor
---@return Tensor
function ops.sigmoid(x)
  return 1 / (1 + exp(-x))
end

---@param x Tensor
---@return Tensor
function ops.silu(x)
  return x / (1 + exp(-x))
end

--- Computed in fp32, as is erf: near 0 both subtract numbers that are nearly equal.
---@param x Tensor
---@return Tensor
function ops.tanh(x)
  return cast(2 / (1 + exp(cast(x, "fp32") * -2)) - 1, x.dtype)
end

--- Within 1e-6, by formula 7.1.26 of Abramowitz and Stegun.
---@param x Tensor
---@return Tensor
function ops.erf(x)
  local wide = cast(x, "fp32")
  local t = 1 / (1 + abs(wide) * 0.3275911)
  local tail = t * polynomial(t, { 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429 })
  local magnitude = 1 - tail * exp(-(wide * wide))
  return cast(where(lt(wide, 0), -magnitude, magnitude), x.dtype)
end

--- x/2 * (1 + tanh(u)) with u = sqrt(2/pi) * (x + 0.044715 x^3), which is x * sigmoid(2u).
---@param x Tensor
---@return Tensor
function ops.gelu_tanh(x)
  local slope = -2 * math.sqrt(2 / math.pi)
  return x / (1 + exp(x * polynomial(x * x, { slope, slope * 0.044715 })))
end

local GELU_LOGIT = { -1.59501575, -0.0740113112, 0.000703036528 } -- a minimax fit, negated

--- x/2 * (1 + erf(x / sqrt(2))) within 3e-5, at half the cost of going through ops.erf: the logit
--- of the normal distribution is nearly an odd polynomial. Beyond |x| = 7 the result is x or 0.
---@param x Tensor
---@return Tensor
function ops.gelu_erf(x)
  return x / (1 + exp(x * polynomial(minimum(x * x, 49), GELU_LOGIT)))
end

-- Rows --------------------------------------------------------------------------------------------

---@param x Tensor
---@param axis? integer the last by default
---@return Tensor
function ops.softmax(x, axis)
  local weights = exp(x - amax(x, axis))
  return weights / sum(weights, axis)
end

--- x over its root mean square, times `gamma` if given. Both may be of any float type.
--- The mean covers the valid part of a short row.
---@param x Tensor
---@param eps? number 1e-6 by default
---@param gamma? Tensor
---@return Tensor
function ops.rms_norm(x, eps, gamma)
  x = cast(x, "fp32")
  local length = math.max(x.valid[#x.valid], 1)
  local normal = x * (1 / sqrt(sum(x * x * (1 / length)) + (eps or 1e-6)))
  return gamma and normal * cast(gamma, "fp32") or normal
end

--- Rotary embedding that reads adjacent pairs and writes halves. The arguments may be of any float
--- type, and `cos` and `sin` broadcast against `x`.
---@param x Tensor
---@param cos Tensor
---@param sin Tensor
---@param tile? integer[] the vector tile for `x`, from which that of its pairs follows
---@return Tensor
function ops.rope(x, cos, sin, tile)
  local half = x:dim(-1) // 2
  ops.ensure(x:dim(-1) == 2 * half, "rope rotates pairs, but the last axis is %d long", x:dim(-1))

  -- `shape` with its last extent replaced by the others given.
  local function ending(shape, ...)
    return table.move({ ... }, 1, select("#", ...), #shape, { table.unpack(shape) })
  end
  local function retile(...)
    if tile then
      vec_tile(ending(tile, ...))
    end
  end

  retile(2 * half)
  local paired = reshape(cast(x, "fp32"), ending(x.shape, half, 2))
  retile(half, 2)
  local halves = reshape(transpose(paired, -2, -1), x.shape)
  retile(2 * half)
  local origin = {}
  for axis = 1, #x.shape do
    origin[axis] = 0
  end
  local first = view(halves, ending(x.shape, half), origin)
  local second = view(halves, ending(x.shape, half), ending(origin, half))
  return halves * cast(cos, "fp32") + cat({ -second, first }, -1) * cast(sin, "fp32")
end

-- Dynamic int8 ------------------------------------------------------------------------------------

-- 127 over this is still finite, so a row of zeros quantises to zeros and not to NaN.
local SMALLEST_PEAK = 1e-36

--- Scales each row of x (any float type), times `smooth` if given, to fill int8.
---@param x Tensor
---@param smooth? Tensor
---@return Tensor quantised int8
---@return Tensor scale one column, which undoes the scaling
function ops.quantize(x, smooth)
  local y = cast(x, "fp32")
  if smooth then
    y = y * cast(smooth, "fp32")
  end
  local peak = amax(abs(y))
  local gain = 127 / maximum(peak, SMALLEST_PEAK)
  -- The vector unit has no cast from fp32 to int8; these three round once between them.
  local whole = cast(cast(y * gain, "int32", { mode = "rint" }), "fp16", { mode = "round" })
  return cast(whole, "int8", { mode = "trunc", saturate = true }), peak / 127
end

---@class Weight
---@field matrix Tensor [k, n] or [batch, k, n]
---@field scale? Tensor per column, if the matrix is int8
---@field smooth? Tensor per row of an int8 matrix; multiplies the activations

--- Declares a weight's inputs, generated so that a product keeps its operand's size.
---@param names { matrix: string, scale: string, smooth: string }
---@param dtype string of the matrix, unless it is quantised
---@param shape integer[]
---@param options { quant?: boolean, smooth?: boolean, nz?: boolean, cache?: string }
---@return Weight
function ops.weight(names, dtype, shape, options)
  local k, n = shape[#shape - 1], shape[#shape]
  local sigma = 1 / math.sqrt(k)
  dtype = options.quant and "int8" or dtype
  local weight = {
    matrix = input(names.matrix, dtype, shape, {
      layout = options.nz and "nz" or "nd", cache = options.cache, init = ops.spread(sigma, dtype),
    }),
  }
  if options.quant then
    weight.scale = input(names.scale, "fp32", #shape == 3 and { shape[1], 1, n } or { 1, n }, {
      cache = options.cache == "bypass" and "bypass" or nil, init = ops.int8_scales(sigma),
    })
    weight.smooth = options.smooth and input(names.smooth, "fp32", { 1, k }, { init = ops.around(1) })
  elseif options.smooth then
    print(("%s is not used: smoothing is a step of quantising, and %s is not quantised"):format(names.smooth,
      names.matrix))
  end
  return weight
end

--- x·weight in x's type. With an int8 weight, x is quantised row by row on the way in.
--- The steps are the stages NAME_quant, NAME and NAME_dequant.
---@param x Tensor
---@param weight Weight
---@param name string
---@param stages table<string, Stage>
---@return Tensor
function ops.linear(x, weight, name, stages)
  if not weight.scale then
    ops.stage(name, stages[name])
    return matmul(x, weight.matrix, x.dtype)
  end
  ops.stage(name .. "_quant", stages[name .. "_quant"])
  local quantised, scale = ops.quantize(x, weight.smooth)
  ops.stage(name, stages[name])
  local product = matmul(quantised, weight.matrix, "int32")
  ops.stage(name .. "_dequant", stages[name .. "_dequant"])
  return cast(cast(product, "fp32") * scale * weight.scale, x.dtype)
end

-- Online softmax ----------------------------------------------------------------------------------
--
--   local weights, block = ops.softmax_block(scores, "fp16")
--   block.out = matmul(weights, values, "fp32")
--   seen = ops.softmax_merge(seen, block)       -- `seen` starts as nil
--   ...
--   local result = seen.out / seen.sum

--- What to add to a score to hide it. With -inf, a wholly hidden block would give NaN.
ops.MASKED = -1e30

---@class Attended attention over some of the keys, not yet normalised
---@field max Tensor each row's highest score
---@field sum Tensor each row's sum of exp(score - max)
---@field out Tensor those weights times the values
---@field fade? Tensor if `max` and `sum` cover the earlier keys too, what their `out` is worth now

--- The weights of one block of keys. The caller multiplies them by the values, into `block.out`.
--- Given `seen`, they are measured from the highest score so far, which makes the merge cheaper
--- but has each block wait for the one before.
---@param scores Tensor
---@param dtype string of the weights
---@param seen? Attended
---@return Tensor weights
---@return Attended block
function ops.softmax_block(scores, dtype, seen)
  local max = seen and maximum(seen.max, amax(scores)) or amax(scores)
  local weights = exp(scores - max)
  local block = { max = max, sum = sum(weights) }
  if seen then
    block.fade = exp(seen.max - max)
    block.sum = block.fade * seen.sum + block.sum
  end
  return cast(weights, dtype), block
end

--- Attention over the keys of both.
---@param seen? Attended
---@param block Attended
---@return Attended
function ops.softmax_merge(seen, block)
  if not seen then
    return block
  elseif block.fade then
    return { max = block.max, sum = block.sum, out = block.fade * seen.out + block.out }
  end
  local max = maximum(seen.max, block.max)
  local old, new = exp(seen.max - max), exp(block.max - max)
  return {
    max = max,
    sum = old * seen.sum + new * block.sum,
    out = old * seen.out + new * block.out,
  }
end

-- The output projection of latent attention -------------------------------------------------------

--- Expands each head by `w_uv`, then mixes the heads by `w_o`, all in `dtype`. Its stages are
--- transpose_in, transpose_out, and those of ops.linear for uv and o.
---@param x Tensor [tokens, heads, latent], of any float type
---@param dtype string
---@param w_uv Weight
---@param w_o Weight
---@param stages table<string, Stage>
---@return Tensor [tokens, hidden]
function ops.output_projection(x, dtype, w_uv, w_o, stages)
  ops.stage("transpose_in", stages.transpose_in)
  local by_head = transpose(cast(x, dtype), 0, 1)
  local values = ops.linear(by_head, w_uv, "uv", stages)
  ops.stage("transpose_out", stages.transpose_out)
  local by_token = reshape(transpose(values, 0, 1), { x:dim(0), w_o.matrix:dim(0) })
  return ops.linear(by_token, w_o, "o", stages)
end

return ops
