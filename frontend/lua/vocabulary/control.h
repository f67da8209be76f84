// This part of the vocabulary holds loop, submit, label, the tiles and option.
#pragma once

#include <lua.h>

void open_control_vocabulary(lua_State *lua);
