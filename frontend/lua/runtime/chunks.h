// Turns Lua text into a function. The bundled files were compiled by the build, and need no
// parsing.
#pragma once

#include <lua.h>

// Pushes the function, or throws. `name` is =FILE or @FILE; see script_site.
void push_compiled(lua_State *lua, const char *text, const char *name);
