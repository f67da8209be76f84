-- These changes to the standard library make a kernel's runs repeat exactly, and let the guard stop
-- a loop that spends its time inside library calls.

local priced, key_before, key_after, seed = ...

-- A kernel may use these names for its own globals.
local error, getmetatable, rawget, type = error, getmetatable, rawget, type
local raw_load, raw_next, raw_setmetatable, raw_collect = load, next, setmetatable, collectgarbage
local math_type, min, randomseed = math.type, math.min, math.randomseed

---This merge sort is stable. Lua's own picks pivots by the clock, so equal items would move about.
---@param list any[]
---@param before? fun(a: any, b: any): boolean
local function sort(list, before)
  local count, width, left = #list, 1, {}
  while width < count do
    for first = 1, count - width, 2 * width do
      for i = 1, width do
        left[i] = list[first + i - 1]
      end
      local i, right, last = 1, first + width, min(first + 2 * width - 1, count)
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

---@param map table
---@return any[]
local function sorted_keys(map)
  local keys = {}
  for key in raw_next, map do
    keys[#keys + 1] = key
  end
  sort(keys, key_before)
  return keys
end

---@param map table
---@return function, any, any
function pairs(map)
  local meta = getmetatable(map)
  if type(meta) == "table" and rawget(meta, "__pairs") then
    return meta.__pairs(map)
  elseif type(map) ~= "table" then
    error("pairs needs a table, not " .. type(map), 0)
  end
  local keys, visited = sorted_keys(map), 0
  return function()
    repeat
      visited = visited + 1
    until keys[visited] == nil or rawget(map, keys[visited]) ~= nil
    return keys[visited], rawget(map, keys[visited])
  end, map, nil
end

-- Searching a table for each next key finds keys added on the way, but takes quadratic time. So a
-- script may search this many keys. A walk that needs more sorts its keys once, and links them.
local searches_left = 1 << 24
local links_of, no_links = raw_setmetatable({}, { __mode = "k" }), {}

---@param map table
---@param previous any
---@return any key, any value
function next(map, previous)
  local links, key, count = links_of[map] or no_links, previous
  repeat
    key = links[key]
  until key == nil or rawget(map, key) ~= nil
  if key == nil then
    key, count = key_after(map, previous)
    links_of[map], searches_left = nil, searches_left - count
    if previous ~= nil and key ~= nil and count * count > searches_left then
      local keys = sorted_keys(map)
      links_of[map] = {}
      for i = 2, #keys do
        links_of[map][keys[i - 1]] = keys[i]
      end
    end
  end
  return key, rawget(map, key)
end

---A finalizer would run at a moment that varies, and with the guard switched off.
---@param object table
---@param meta? table
---@return table
function setmetatable(object, meta)
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then
    error("kernels cannot have __gc finalizers", 0)
  end
  return raw_setmetatable(object, meta)
end

---@param chunk string|function
---@param name? string
---@return function?, string?
function load(chunk, name, _, ...)
  return raw_load(chunk, name, "t", ...)
end
dofile, loadfile, string.dump = nil, nil, nil

---@param chosen? number
function math.randomseed(chosen, ...)
  return randomseed(math_type(chosen) and chosen or seed, ...)
end

-- A search that is told where to start is walking along its text, and does not read all of it.
for _, name in ipairs { "find", "match", "gmatch", "gsub" } do
  string[name] = priced(string[name], function(text, _, start)
    return type(text) == "string" and (name == "gsub" or not start) and #text // 8 or 0
  end)
end
table.insert = priced(table.insert, function(list, position, item)
  return item ~= nil and type(list) == "table" and math_type(position) and #list - position or 0
end)
table.remove = priced(table.remove, function(list, position)
  return type(list) == "table" and math_type(position) and #list - position or 0
end)
collectgarbage = priced(collectgarbage, function(action)
  return action == "count" and 0 or 8 * raw_collect("count")
end)

-- Each coroutine counts its own instructions, and a short one ends before they are added up.
for _, name in ipairs { "create", "wrap" } do
  coroutine[name] = priced(coroutine[name], function()
    return 1
  end)
end

randomseed(seed)
return math.random, randomseed
