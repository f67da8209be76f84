// A kernel's build receives `chip`: chip.name, and chip.SECTION.KEY for each figure.
#pragma once

#include <lua.h>

// Pushes that table, which is read-only.
void push_chip(lua_State *lua);
