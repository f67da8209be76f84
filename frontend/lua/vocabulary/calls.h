// Makes a Lua function's arguments into a call of an op, by the op's row in the table, and pushes
// what the call gives. An op that Lua spells in a way of its own rewrites the stack in between.
#pragma once

#include "frontend/graph/call.h"

#include <lua.h>

// Returns the op that the running function stands for.
const OpInfo *own_op(lua_State *lua);

// Pushes `function` as the Lua function of an op.
void push_op_function(lua_State *lua, const OpInfo *op, lua_CFunction function);

// Replaces the arguments from `first` on with a list of them.
void gather_into_list(lua_State *lua, int first);

// Gives each parameter a slot of the stack, named ones included, with nil for what was left out.
void spread_arguments(lua_State *lua, const OpInfo *op);

// Returns the slot that spread_arguments gave a parameter.
int argument_slot(const OpInfo *op, const char *name);

// Reads the slots. The call borrows from the stack.
void read_call(lua_State *lua, const OpInfo *op, Call *call);

// Throws the call's error, if it has one.
Results make_call(lua_State *lua, const Call *call);

// Reads the slots, makes the call, and pushes its results. Returns how many there are.
int finish_op(lua_State *lua, const OpInfo *op);

// The whole of an op that has no spelling of its own.
int plain_op(lua_State *lua);
