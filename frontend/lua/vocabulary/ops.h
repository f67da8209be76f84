// This part of the vocabulary holds the ops, and a tensor's fields and operators.
#pragma once

#include <lua.h>

void open_op_vocabulary(lua_State *lua);
