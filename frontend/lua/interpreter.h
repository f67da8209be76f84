// An interpreter is a script with the whole kernel language in it. Loading and tracing each use
// one.
#pragma once

#include "frontend/lua/hand/hand.h"
#include "frontend/lua/runtime/script.h"
#include "frontend/lua/vocabulary/build.h"

// Set the caller's part of `script`, and the name and request of `build`. Leave the rest zero.
typedef struct {
    Script script;
    Build build;
    Hand hand;
} Interpreter;

// Receives the stack index of the table that the kernel's file returned. It may throw.
typedef void DefinitionReader(lua_State *lua, int definition, void *context);

// Runs the kernel's file and then `read`, and frees all that the interpreter holds.
bool interpret(Interpreter *interpreter, DefinitionReader *read, void *context, Diag *diag);
