// How Lua spells the ops that declare tensors and read their elements.
#pragma once

#include <lua.h>

// Serves input, output, inout, tensor and constant.
int spell_declaration(lua_State *lua);

// Serves at and at_within, whose indices are written one by one.
int spell_element(lua_State *lua);
