// A function of Lua numbers alone gives a number, so that x * rsqrt(p.d) means what it says.
#pragma once

#include "frontend/lua/vocabulary/calls.h"

// Returns the op's Lua function, if the op has a meaning on numbers, and otherwise NULL.
lua_CFunction spelling_with_numbers(const OpInfo *op);
