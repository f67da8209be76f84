// Kernels get Lua's standard library, less what reaches outside or varies between runs.
#pragma once

#include <lua.h>

#define LIBRARY_FILE "library.lua"

// Standard Lua has these globals, and kernels do not.
enum { WITHHELD_GLOBAL_COUNT = 6 };
extern const char *const withheld_globals[WITHHELD_GLOBAL_COUNT];

void open_library(lua_State *lua);

// Skipping some code must not change the random numbers of what follows it: take a mark before it,
// and resume from that after it, whether or not it ran.
lua_Integer script_mark_random(lua_State *lua);
void script_resume_random(lua_State *lua, lua_Integer mark);
