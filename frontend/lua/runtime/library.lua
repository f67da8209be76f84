-- Mends the standard library for kernels: work done inside C functions, where no instruction is
-- counted, is charged to the budget first, and nothing depends on addresses or the clock.

---@type fun(steps: number), fun(): boolean, integer
local charge, spent, seed = ...

local error, rawget, select, type = error, rawget, select, type
local raw_next, getmetatable, math_type = next, getmetatable, math.type
local sub = string.sub

---@param value any
---@return integer
local function bytes(value)
  return type(value) == "string" and #value or 0
end

---@param value any
---@return number as a float, which cannot wrap
local function number(value)
  return (tonumber(value) or 0) + 0.0
end

---Makes each call of library[name] cost what `price` says of its arguments.
---@param library table
---@param name string
---@param price fun(...): number
local function priced(library, name, price)
  local original = library[name]
  library[name] = function(...)
    charge(price(...))
    return original(...)
  end
end

-- Strings

---The most steps that backtracking can take: the repeats share out the subject in every way.
---@param subject any
---@param pattern any
---@return number
local function match_price(subject, pattern)
  local length, size = bytes(subject) + 1, bytes(pattern)
  local choices, ways, at = 1, 1.0, 1 -- where to start is the first choice
  while at < size do -- a repeat that ends the pattern never backtracks
    local char = sub(pattern, at, at)
    if char == "*" or char == "+" or char == "-" or sub(pattern, at, at + 1) == "%b" then
      choices = choices + 1
    elseif char == "?" then
      ways = ways * 2
    end
    at = at + (char == "%" and 2 or 1)
  end
  for choice = 1, choices do
    ways = ways * (length + choice - 1) / choice
  end
  return ways * (size + 1) / 8
end

for _, name in ipairs { "match", "gmatch", "gsub" } do
  priced(string, name, match_price)
end
priced(string, "find", function(subject, pattern, _, plain)
  return plain and bytes(subject) * (1 + bytes(pattern) / 64) or match_price(subject, pattern)
end)
priced(string, "rep", function(text, count) -- what it allocates is charged anyway
  return text == "" and number(count) or 0
end)
for _, name in ipairs { "len", "offset", "codepoint", "codes" } do
  priced(utf8, name, bytes)
end
for _, name in ipairs { "byte", "pack", "packsize", "unpack" } do
  priced(string, name, bytes)
end
string.dump = nil

-- Tables

---@param list any
---@return number
local function length_of(list)
  return type(list) == "table" and number(#list) or 0
end

priced(table, "move", function(_, first, last)
  return number(last) - number(first)
end)
priced(table, "concat", function(list, _, first, last)
  return (last and number(last) or length_of(list)) - number(first)
end)
priced(table, "unpack", function(list, first, last)
  return (last and number(last) or length_of(list)) - number(first)
end)
priced(table, "insert", function(list, position, ...)
  return select("#", ...) > 0 and length_of(list) - number(position) or 0
end)
priced(table, "remove", function(list, position)
  return position and length_of(list) - number(position) or 0
end)
priced(_G, "collectgarbage", function()
  return 1e7
end)

---A stable merge sort. Lua's own picks pivots by the clock, so equal items would move about.
---@param list any[]
---@param before? fun(a: any, b: any): boolean
local function sort(list, before)
  local count, width, left = #list, 1, {}
  while width < count do
    for first = 1, count - width, 2 * width do
      for i = 1, width do
        left[i] = list[first + i - 1]
      end
      local i, right, last = 1, first + width, math.min(first + 2 * width - 1, count)
      for place = first, last do
        local a, b = left[i], list[right]
        if i > width then
          break
        elseif right <= last and (before and before(b, a) or not before and b < a) then
          list[place], right = b, right + 1
        else
          list[place], i = a, i + 1
        end
      end
    end
    width = 2 * width
  end
end
table.sort = sort

local type_order = { number = 1, string = 2, boolean = 3 }

---@param a any
---@param b any
---@return boolean
local function key_before(a, b)
  local a_order, b_order = type_order[type(a)] or 4, type_order[type(b)] or 4
  if a_order ~= b_order then
    return a_order < b_order
  elseif a_order == 4 and a ~= b then
    error("keys that are tables, functions or tensors have no repeatable order; keep a list", 0)
  end
  return a_order < 3 and a < b or a_order == 3 and b and not a
end

---@param map table
---@param previous any
---@return any key, any value
function next(map, previous)
  local least
  for key in raw_next, map do
    if (previous == nil or key_before(previous, key)) and (least == nil or key_before(key, least)) then
      least = key
    end
  end
  return least, rawget(map, least)
end

---Numbers in ascending order, then strings.
---@param map table
---@return function, any, any
function pairs(map)
  local meta = getmetatable(map)
  if type(meta) == "table" and rawget(meta, "__pairs") then
    return meta.__pairs(map)
  elseif type(map) ~= "table" then
    error("pairs needs a table, not " .. type(map), 0)
  end
  local keys, visited = {}, 0
  for key in raw_next, map do
    keys[#keys + 1] = key
  end
  sort(keys, key_before)
  return function()
    repeat
      visited = visited + 1
    until keys[visited] == nil or rawget(map, keys[visited]) ~= nil
    return keys[visited], rawget(map, keys[visited])
  end, map, nil
end

-- Code that would run with the instruction count switched off

local raw_setmetatable, raw_xpcall, raw_load = setmetatable, xpcall, load

---@param object table
---@param meta? table
---@return table
function setmetatable(object, meta)
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then
    error("kernels cannot have __gc finalizers", 0)
  end
  return raw_setmetatable(object, meta)
end

---@param body function
---@param handler fun(message: any): any
---@return boolean, any ...
function xpcall(body, handler, ...)
  return raw_xpcall(body, function(message)
    return spent() and message or handler(message)
  end, ...)
end

priced(coroutine, "close", function()
  return 0
end)

---@param thread thread
---@param ok boolean
---@return any ...
local function resumed(thread, ok, ...)
  if not ok then
    coroutine.close(thread)
    error((...), 0)
  end
  return ...
end

---@param body function
---@return function
function coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...)
    return resumed(thread, coroutine.resume(thread, ...))
  end
end

-- Files, and the clock

dofile, loadfile = nil, nil

---Text only, since a binary chunk can corrupt the interpreter.
---@param chunk string|function
---@param name? string
---@return function?, string?
function load(chunk, name, _, ...)
  charge(bytes(chunk) * 8)
  return raw_load(chunk, name, "t", ...)
end

local randomseed = math.randomseed

---@param chosen? number
function math.randomseed(chosen, ...)
  return randomseed(math_type(chosen) and chosen or seed, ...)
end

randomseed(seed)
return math.random, randomseed
