// Lua holds a builder's Value as a userdata, and a shape as a list.
#pragma once

#include "frontend/graph/builder.h"

#include <lua.h>

// A tensor or an op's result; NULL if the argument is neither.
const Value *arg_value_or_null(lua_State *lua, int index);
Value arg_value(lua_State *lua, int index, const char *what);
Value arg_operand(lua_State *lua, int index, const char *what); // or a number

// A Lua integer keeps all its digits.
Number arg_exact_number(lua_State *lua, int index, const char *what);

#define VALUE_METATABLE "tensor"

// Pushes the result of a builder call, or throws its error. Returns 1.
int push_value(lua_State *lua, Value value);
void push_shape(lua_State *lua, const Shape *shape);
