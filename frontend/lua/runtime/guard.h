// The guard holds a script to a budget of memory and of steps. It stops mistakes, and is no sandbox
// for hostile code.
#pragma once

#include "frontend/lua/runtime/script.h"

enum {
    MAX_SCRIPT_BYTES = GIB,
    MAX_SCRIPT_STEPS = 400000000, // a step is one Lua instruction, or as much work in C
};

// Returns an empty Lua state that spends the script's budget.
lua_State *guard_new_state(Script *script);

// Counts work done in C against the budget, and throws once that is spent.
void script_charge(lua_State *lua, int64_t steps);

bool budget_is_spent(const Budget *budget);

// Says which limit was passed, and returns false.
bool budget_refuse(const Budget *budget, Diag *diag);
