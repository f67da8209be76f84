-- Rings of buffers for schedules written by hand, with the flags that pass each slot from the pipe that
-- fills it to the pipe that uses it, and back.
local rings = {}

---@class Ring
---@field slots table[] from 0
---@field count integer
---@field filler string a pipe
---@field user string another
---@field first_id integer the flag of slot 0, in both directions
---@field turns integer so many slots have been claimed

---@class Slot
---@field buffer any
---@field ring Ring
---@field id integer

--- Makes a ring of what `make` returns for each slot's number.
---@param count integer
---@param filler string
---@param user string
---@param first_id integer
---@param make fun(number: integer): any
---@return Ring
function rings.open(count, filler, user, first_id, make)
  local ring = { slots = {}, count = count, filler = filler, user = user, first_id = first_id, turns = 0 }
  for number = 0, count - 1 do
    ring.slots[number] = make(number)
  end
  return ring
end

--- Gives the next slot to the filling pipe, once the other has released it.
---@param ring Ring
---@return Slot
function rings.claim(ring)
  local number = ring.turns % ring.count
  if ring.turns >= ring.count then wait_flag(ring.user, ring.filler, ring.first_id + number) end
  ring.turns = ring.turns + 1
  return { buffer = ring.slots[number], ring = ring, id = ring.first_id + number }
end

--- Makes the using pipe wait until the slot is full.
---@param slot Slot
function rings.pass(slot)
  set_flag(slot.ring.filler, slot.ring.user, slot.id)
  wait_flag(slot.ring.filler, slot.ring.user, slot.id)
end

---@param slot Slot
function rings.release(slot)
  set_flag(slot.ring.user, slot.ring.filler, slot.id)
end

--- Takes each slot's last release, since no flag may outlive its routine.
---@param ... Ring
function rings.close(...)
  for _, ring in ipairs { ... } do
    for number = 0, math.min(ring.turns, ring.count) - 1 do
      wait_flag(ring.user, ring.filler, ring.first_id + number)
    end
  end
end

return rings
