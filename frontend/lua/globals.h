// A kernel's globals follow two rules that plain Lua's do not.
//
// Reading one that was never assigned is an error, since a misspelt name would otherwise fail far
// from its cause.
//
// A name that joins the language cannot disturb a kernel that has its own use for it. Such an
// addition is kept out of _G, and is found only while the kernel has not assigned that name.
// Bundled modules always see the addition.
#pragma once

#include <lua.h>

// Call it once all the language's globals are defined.
void watch_globals(lua_State *lua);
