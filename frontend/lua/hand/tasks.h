// Instruction-level Lua has routine and task. A routine's function runs once for each distinct form
// of its arguments, so a grid of thousands of equal tasks costs one trace.
#pragma once

#include <lua.h>

void open_task_vocabulary(lua_State *lua);
