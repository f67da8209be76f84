// Gives Lua a function or an operator for each row of the op table.
#pragma once

#include <lua.h>

void open_op_vocabulary(lua_State *lua);
