// These functions make a script's Lua state, run code in it and free it.
#pragma once

#include "frontend/lua/runtime/script.h"

// `script` must not move until it is closed. Its notices go to the listeners of `listeners`.
void script_open(Script *script, const Diag *listeners);
void script_close(Script *script);

// Calls `body` with `context` as its one argument. Any error goes to `diag`, with its place.
bool script_run(Script *script, lua_CFunction body, void *context, Diag *diag);
