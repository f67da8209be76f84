// What a tensor answers to in Lua besides the operators of the op table: its fields, and a hint
// for each operator that it lacks.
#pragma once

#include <lua.h>

// Pushes the metatable of tensors.
void push_value_metatable(lua_State *lua);
