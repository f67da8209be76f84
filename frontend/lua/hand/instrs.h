// Each row of the opcode table has a Lua function. It checks only that the operands' shapes agree;
// the rest is the verifier's to judge.
#pragma once

#include <lua.h>

void open_instruction_vocabulary(lua_State *lua);
