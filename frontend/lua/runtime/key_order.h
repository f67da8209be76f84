// Lua visits a table's keys in an order that varies between runs. Kernels get a fixed one: numbers,
// strings and booleans, each ascending, and then at most one key of any other type.
#pragma once

#include <lua.h>

// key_before(a, b) tells whether one key comes before another.
int key_before(lua_State *lua);

// key_after(table, previous) returns the first key after `previous`, and the number of keys.
int key_after(lua_State *lua);
