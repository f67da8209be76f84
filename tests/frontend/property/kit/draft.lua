-- The kernel that is being written. Each statement is run as it is said, so that the next one can
-- see its shape.
local dice = require "kit.dice"

local MAX_ELEMENTS, chance, pick, is_float = dice.MAX_ELEMENTS, dice.chance, dice.pick, dice.is_float
local text, elements = dice.text, dice.elements

local scope = setmetatable({}, { __index = _G }) -- It holds the generated kernel's variables.
local draft = {
  scope = scope,
  head = {},     -- The declarations go here,
  body = {},     -- and the statements here.
  pool = {},     -- Its entries are { name, exact, used }; `exact` marks integers within int8's range.
  stores = {},   -- It names the tensors that hold data everywhere and may be rewritten.
  counter = nil, -- Inside a loop it is { name, trips }, with the variable counting from 0.
  indent = "    ",
  name_count = 0,
}

function draft.fresh(prefix)
  draft.name_count = draft.name_count + 1
  return prefix .. draft.name_count
end

function draft.say(format, ...)
  local line = format:format(...)
  assert(load(line:gsub("^local ", ""), "=statement", "t", scope))()
  draft.body[#draft.body + 1] = draft.indent .. line
end

function draft.declare(prefix, format, ...)
  local name = draft.fresh(prefix)
  local call = format:format(...):gsub("NAME", name)
  scope[name] = load("return " .. call, "=declaration", "t", scope)()
  draft.head[#draft.head + 1] = ("    local %s = %s"):format(name, call)
  return name
end

function draft.define(exact, format, ...)
  local name = draft.fresh("v")
  draft.say("local %s = %s", name, format:format(...))
  assert(elements(scope[name].shape) <= 2 * MAX_ELEMENTS, "too large")
  return { name = name, exact = exact or scope[name].dtype == "int8" }
end

function draft.storage(shape, dtype)
  local layout = #shape >= 2 and not dtype:find("64") and chance(0.2) and pick { "nz", "nz", "pa_nz" }
  local cache = chance(0.1) and pick { "bypass", "prefetch" }
  return (layout and ('layout = "%s", '):format(layout) or "")
    .. (cache and ('cache = "%s", '):format(cache) or "")
end

function draft.new_tensor(role, dtype, shape, exact)
  local init = ""
  if role ~= "output" then
    init = exact and is_float(dtype) and "init = function() return math.random(-9, 9) end"
      or is_float(dtype) and "init = {uniform = {-4, 4}}"
      or ("init = {uniform = {%d, %d}}"):format(dice.span(dtype, 127))
  end
  return draft.declare(role:sub(1, 1), '%s("NAME", "%s", %s, {%s%s})', role, dtype, text(shape),
    draft.storage(shape, dtype), init)
end

return draft
