-- A step takes some new tokens of each sequence through a model, on one rank. Its methods launch
-- operators. A value that has the same name in each layer has the same buffer, as it would under a
-- caching allocator.
local ops = require "ops"
local Weights = require "model_weights"

---@class Value a matrix in a buffer
---@field id integer
---@field rows integer
---@field cols integer
---@field dtype string

---@class Shared
---@field p table the run's parameters
---@field c table the configuration
---@field sequence table
---@field weights table

---@class Step: Shared
---@field batch integer this rank's sequences
---@field context integer tokens that each has cached
---@field tokens integer new tokens of each
---@field rows integer new tokens in all
---@field layer integer
---@field residual Value
---@field is_timed boolean
local Step = {}
Step.__index = Step

---@param shared Shared
---@param context integer
---@param tokens integer
---@param untimed_name? string
---@return Step
function Step.new(shared, context, tokens, untimed_name)
  local p = shared.p
  -- Where the experts span more ranks than a matrix does, groups of tp ranks share out the batch.
  local batch = p.batch // math.max(1, p.ep // p.tp)
  return setmetatable({
    p = p, c = shared.c, sequence = shared.sequence, weights = shared.weights,
    batch = batch, context = context, tokens = tokens, rows = batch * tokens,
    is_timed = not untimed_name, lead = untimed_name and untimed_name .. "." or "", constants = {},
  }, Step)
end

--- The checkpoint's name for something in this layer.
---@param name string
---@return string
function Step:named(name)
  return ("model.layers.%d.%s"):format(self.layer, name)
end

--- This rank's share of something that the ranks of `tp` divide.
---@param key string of the configuration
---@return integer
function Step:share(key)
  ops.ensure(self.c[key] % self.p.tp == 0, "tp is %d, which does not divide %s, %d", self.p.tp, key,
    self.c[key])
  return self.c[key] // self.p.tp
end

---@param name string
---@param cols integer
---@param options? {rows?: integer, dtype?: string} by default the step's
---@return Value
function Step:value(name, cols, options)
  options = options or {}
  return self.weights:buffer(self.lead .. name, options.dtype or self.p.dtype,
    { options.rows or self.rows, cols })
end

--- The same elements in rows of `cols`.
---@param x Value
---@param cols integer
---@return Value
function Step.reshaped(x, cols)
  return { id = x.id, rows = x.rows * x.cols // cols, cols = cols, dtype = x.dtype }
end

--- What the host works out for a step. Floats are only filled if values are wanted.
---@param name string
---@param dtype string
---@param shape integer[]
---@param element fun(index: integer): number row-major, from 0
---@return Value
function Step:constant(name, dtype, shape, element)
  if not self.constants[name] then
    local data
    if not self.sequence.is_count and (self.sequence.has_values or dtype:find "int") then
      data = {}
      for index = 0, shape[1] * (shape[2] or 1) - 1 do
        data[index + 1] = element(index)
      end
    end
    self.constants[name] = self.weights:buffer(self.lead .. name, dtype, shape, { data = data })
  end
  return self.constants[name]
end

---@param name string of the operator, in reports
---@param kernel_name string
---@param settings table
---@param tensors table<string, Value> by the kernel's names
---@param untimed? boolean
function Step:launch(name, kernel_name, settings, tensors, untimed)
  local places = {}
  for tensor_name, value in pairs(tensors) do
    places[tensor_name] = { value.id }
  end
  settings.tiling = self.p.tiling
  self.sequence.launch {
    name = name, kernel = kernel_name, settings = settings, tensors = places,
    untimed = untimed or not self.is_timed,
  }
end

---@param name string
---@param kind "all_reduce"|"all_gather"|"reduce_scatter"|"all_to_all"
---@param ranks integer
---@param x Value
function Step:collective(name, kind, ranks, x)
  self.sequence.collective {
    name = name .. "." .. kind, kind = kind, ranks = ranks, bytes = x.rows * x.cols * ops.BYTES[x.dtype],
  }
end

--- x times the parts' matrices, side by side.
---@param name string
---@param x Value
---@param parts Part[] named within the layer
---@param options? {bias?: boolean, plain?: boolean, dtype?: string} `plain` is never quantised
---@return Value
function Step:linear(name, x, parts, options)
  options = options or {}
  local named = {}
  for i, part in ipairs(parts) do
    named[i] = { self:named(part[1]), part[2] }
  end
  local joined, dtype = self:named(name), self.p.dtype
  local out = self:value(name, Weights.rows_of(parts), { rows = x.rows, dtype = options.dtype })
  local settings = { m = x.rows, n = out.cols, k = x.cols, dtype = dtype, bias = options.bias or nil }
  if self.p.quant == "w8a8" and not options.plain then
    local w = self.weights:transposed(joined, 1, function() return named end, x.cols, true)
    local bias = options.bias and self.weights:bias(joined, named, dtype) or nil
    self:launch(name, "w8a8_linear", settings,
      { x = x, w = w.matrix, w_scale = w.scale, bias = bias, out = out })
  else
    local bias_dtype = dtype == "fp16" and "fp16" or "fp32"
    local bias = options.bias and self.weights:bias(joined, named, bias_dtype) or nil
    settings.b_layout, settings.out_dtype = "col", options.dtype
    self:launch(name, "matmul", settings,
      { a = x, b = self.weights:stacked(joined, named, x.cols), bias = bias, c = out })
  end
  return out
end

--- Cuts each row into parts of these widths.
---@param name string
---@param x Value
---@param widths integer[]
---@return Value ...
function Step:split(name, x, widths)
  local parts, tensors = {}, { x = x }
  for i, width in ipairs(widths) do
    parts[i] = self:value(("%s.%d"):format(name, i - 1), width, x)
    tensors["out" .. i - 1] = parts[i]
  end
  self:launch(name, "split", { rows = x.rows, widths = widths, dtype = x.dtype }, tensors)
  return table.unpack(parts)
end

--- Picks `count` rows of x.
---@param name string
---@param x Value
---@param index Value
---@param count integer
---@return Value
function Step:gather(name, x, index, count)
  local out = self:value(name, x.cols, { rows = count })
  self:launch(name, "embedding", { table_rows = x.rows, cols = x.cols, tokens = count, dtype = x.dtype },
    { table = x, index = index, out = out })
  return out
end

---@param name string
---@param x Value
---@param gamma string the checkpoint's name for it
---@param eps? number
---@return Value
function Step:norm(name, x, gamma, eps)
  local out = self:value(name, x.cols, x)
  self:launch(name, "rmsnorm",
    { rows = x.rows, cols = x.cols, eps = eps or self.c.rms_norm_eps, dtype = x.dtype },
    { x = x, gamma = self.weights:loaded(gamma, { x.cols }), out = out })
  return out
end

--- Adds x to the residual, and gives the sum normalised.
---@param name string
---@param x Value
---@param gamma string the checkpoint's name for it
---@return Value
function Step:add_norm(name, x, gamma)
  local residual, out = self:value(name .. ".residual", x.cols), self:value(name, x.cols)
  self:launch(name, "add_rmsnorm",
    { rows = x.rows, cols = x.cols, eps = self.c.rms_norm_eps, dtype = x.dtype },
    { x1 = x, x2 = self.residual, gamma = self.weights:loaded(gamma, { x.cols }), z = residual, y = out })
  self.residual = residual
  return out
end

return Step
