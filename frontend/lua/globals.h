// A misspelt global would read as nil in Lua, and fail far from its cause.
#pragma once

#include <lua.h>

// Makes reading an undefined global an error that suggests the nearest name.
void watch_globals(lua_State *lua);
