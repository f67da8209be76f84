// A kernel's `launches` function lists a sequence through the table that this file gives it.
#pragma once

#include "frontend/sequence/sequence.h"

#include <lua.h>

// Set the first three, and `layer` to NO_INDEX. It must outlive the Lua state.
typedef struct {
    Sequence *sequence;
    Program *outline;
    bool has_values;

    uint32_t layer;
    Map buffer_index; // It finds the outline's tensors by name.
    Operator op;      // It is the one being read.
} Listing;

void push_listing(lua_State *lua, Listing *listing);

// Leaves the sequence and the outline to their owner.
void listing_free(Listing *listing);
