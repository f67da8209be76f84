// A script runs the kernel's file, and the modules that it requires.
#pragma once

#include "frontend/lua/runtime/script.h"

enum { MAX_KERNEL_FILE_BYTES = MIB };

// Defines `require`, which looks beside the kernel's file first, and then among bundled modules.
void open_require(lua_State *lua);

// Pushes the table in which bundled modules look for a global before they look in _G.
void push_bundled_environment(lua_State *lua);

// Runs the script's first source, and pushes what it returns.
void run_kernel_file(lua_State *lua);
