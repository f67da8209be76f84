// Every error that leaves a script cites one line of the user's own code.
#pragma once

#include <lua.h>

// This message handler starts the message with "FILE:LINE: ", and adds any hint.
int script_place_error(lua_State *lua);
