// How Lua spells the ops of control and tuning.
#pragma once

#include <lua.h>

// A loop is an iterator for Lua's own `for`.
int spell_loop(lua_State *lua);
int spell_submit(lua_State *lua);
int spell_label(lua_State *lua);

// A tile may be a list, or its extents one by one.
int spell_cube_tile(lua_State *lua);
int spell_vec_tile(lua_State *lua);

// An option may be given a whole merge map at once.
int spell_option(lua_State *lua);
