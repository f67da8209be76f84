// These read the arguments of functions that kernels call. Each throws an error that says what was
// expected and what arrived; `what` names the argument there, as in "view's shape".
#pragma once

#include "base/tensor/tensor.h"
#include "frontend/lua/runtime/script.h"

// Returns words for a message, such as nil, 4, "abc" or a tensor.
ShortText describe_arg(lua_State *lua, int index);
_Noreturn void arg_refuse(lua_State *lua, int index, const char *what, const char *expected);

// An integer may be written 512.0.
int64_t arg_integer(lua_State *lua, int index, const char *what);
int64_t arg_optional_integer(lua_State *lua, int index, const char *what, int64_t fallback);
double arg_number(lua_State *lua, int index, const char *what);
bool arg_boolean(lua_State *lua, int index, const char *what); // nil is false
const char *arg_string(lua_State *lua, int index, const char *what);

// Returns the position of a string among `names`, in any case.
size_t arg_choice(lua_State *lua, int index, const char *what, const char *const *names,
                  size_t count);
DType arg_dtype(lua_State *lua, int index, const char *what);

// Reads a list of at most `capacity` integers, and returns how many.
size_t arg_integers(lua_State *lua, int index, const char *what, int64_t *items, size_t capacity);

// Reads a shape, or a list of offsets.
Shape arg_shape(lua_State *lua, int index, const char *what);

// Checks that the argument is nil, or a table with no keys but `keys`. Then pushes the value of
// each key in order, nil where absent, and returns the stack index of the first.
int arg_fields(lua_State *lua, int index, const char *what, const char *const *keys, size_t count);

// Refuses surplus arguments, and makes the absent ones nil.
void arg_count(lua_State *lua, const char *function, int most);

// Offers the table's string keys in sorted order.
void suggest_keys(lua_State *lua, int index, Suggestion *suggestion);

// Pushes the table's string keys, sorted, as a userdata array. The table keeps the strings alive.
const char **push_sorted_keys(lua_State *lua, int index, size_t *count);

// Does the same for a table whose keys must all be strings. nil has none, and pushes nothing.
const char **push_names(lua_State *lua, int table, const char *what, size_t *count);
