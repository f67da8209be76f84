// This part of the vocabulary holds the functions that make tensors and read integers.
#pragma once

#include <lua.h>

void open_tensor_vocabulary(lua_State *lua);
