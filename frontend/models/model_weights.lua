-- A model's weights on one rank. With values, untimed launches make them from the checkpoint's
-- tensors, as a server does when it loads one: they join, quantise and transpose them.
local Weights = {}
Weights.__index = Weights

---@class Part some rows of a matrix
---@field [1] string the checkpoint's name for it, without ".weight"
---@field [2] integer how many of its rows this rank has

---@class Matrix
---@field matrix Value
---@field scale? Value for int8, one for each of the result's columns

---@param shared Shared
---@return table
function Weights.new(shared)
  return setmetatable({ sequence = shared.sequence, dtype = shared.p.dtype, made = {} }, Weights)
end

---@param name string
---@param dtype string
---@param shape integer[]
---@param spec? table more fields of the buffer
---@return Value
function Weights:buffer(name, dtype, shape, spec)
  spec = spec or {}
  spec.name, spec.dtype, spec.shape = name, dtype, shape
  local id = self.sequence.buffer(spec)
  return { id = id, rows = shape[#shape - 1] or 1, cols = shape[#shape], dtype = dtype }
end

--- A tensor of the checkpoint. Without one, a matrix is drawn so as to keep results near 1, and a
--- vector from around 1.
---@param name string
---@param shape integer[]
---@param spec? {dtype?: string, use?: string}
---@return Value
function Weights:checkpoint(name, shape, spec)
  spec = spec or {}
  local reach = math.sqrt(3 / shape[#shape])
  return self:buffer(name, spec.dtype or self.dtype, shape, {
    use = spec.use, loaded = self.sequence.has_values,
    range = #shape > 1 and { -reach, reach } or { 0.5, 1.5 },
  })
end

--- A tensor that the device holds just as the checkpoint does.
---@param name string
---@param shape integer[]
---@param dtype? string
---@return Value
function Weights:loaded(name, shape, dtype)
  return self:checkpoint(name, shape, { dtype = dtype, use = "weights" })
end

--- A tensor that the device holds in another form. `fill` writes it, once, if values are wanted.
---@param name string
---@param dtype string
---@param shape integer[]
---@param fill? fun(value: Value)
---@return Value
function Weights:derived(name, dtype, shape, fill)
  local value = self:buffer(name, dtype, shape, { use = "weights" })
  if fill and self.sequence.has_values and not self.made[name] then
    self.made[name] = true
    fill(value)
  end
  return value
end

---@param kernel_name string
---@param settings table
---@param tensors table<string, {[1]: Value, [2]: integer?}>
function Weights:prepare(kernel_name, settings, tensors)
  local places = {}
  for name, place in pairs(tensors) do
    places[name] = { place[1].id, place[2] or 0 }
  end
  self.sequence.launch {
    name = "load", kernel = kernel_name, settings = settings, tensors = places, untimed = true,
  }
end

---@param dtype string
---@param rows integer
---@param cols integer
---@return Value
function Weights:scratch(dtype, rows, cols)
  return self:buffer(("scratch.%s.%dx%d"):format(dtype, rows, cols), dtype, { rows, cols })
end

--- Lays tensors of the checkpoint end to end in `into`. They are matrices of `cols`, or else vectors.
---@param parts Part[]
---@param suffix string
---@param cols? integer
---@param into Value
function Weights:join(parts, suffix, cols, into)
  local first = 0
  for _, part in ipairs(parts) do
    local count = part[2] * (cols or 1)
    self:prepare("elementwise",
      { op = "copy", rows = 1, cols = count, dtype = self.dtype, out_dtype = into.dtype },
      { x = { self:checkpoint(part[1] .. suffix, { part[2], cols }) }, out = { into, first } })
    first = first + count
  end
end

---@param parts Part[]
---@return integer
function Weights.rows_of(parts)
  local rows = 0
  for _, part in ipairs(parts) do
    rows = rows + part[2]
  end
  return rows
end

--- The parts' matrices one under another, [n, k], as a checkpoint holds them.
---@param name string
---@param parts Part[]
---@param k integer
---@return Value
function Weights:stacked(name, parts, k)
  if #parts == 1 then
    return self:loaded(parts[1][1] .. ".weight", { parts[1][2], k })
  end
  return self:derived(name .. ".weight", self.dtype, { Weights.rows_of(parts), k }, function(value)
    self:join(parts, ".weight", k, value)
  end)
end

---@param name string
---@param parts Part[]
---@param dtype string
---@return Value
function Weights:bias(name, parts, dtype)
  return self:derived(name .. ".joined_bias", dtype, { Weights.rows_of(parts) }, function(value)
    self:join(parts, ".bias", nil, value)
  end)
end

--- `count` transposed matrices, [count, k, n], of which `parts_of` names each. If `quant`, each of
--- the n columns is scaled to fill int8.
---@param name string
---@param count integer
---@param parts_of fun(index: integer): Part[] from 0
---@param k integer
---@param quant boolean
---@return Matrix
function Weights:transposed(name, count, parts_of, k, quant)
  local n, dtype = Weights.rows_of(parts_of(0)), quant and "int8" or self.dtype
  local scale = quant and self:derived(name .. ".scale", "fp32", { count, n }) or nil
  local matrix = self:derived(name .. ".transposed", dtype, { count, k, n }, function(value)
    for index = 0, count - 1 do
      local rows = self:scratch(self.dtype, n, k)
      self:join(parts_of(index), ".weight", k, rows)
      if scale then
        local narrow = self:scratch("int8", n, k)
        self:prepare("dynamic_quant", { rows = n, cols = k, dtype = self.dtype },
          { x = { rows }, out = { narrow }, scale = { scale, index * n } })
        rows = narrow
      end
      self:prepare("transpose", { shape = { n, k }, perm = { 1, 0 }, dtype = dtype },
        { x = { rows }, out = { value, index * k * n } })
    end
  end)
  return { matrix = matrix, scale = scale }
end

return Weights
