// The vocabulary works on one builder at a time: that of `build`, then that of `reference`.
#pragma once

#include "frontend/graph/builder.h"

#include <lua.h>

enum { BUILD_SERIAL = 1 }; // the serial of the builder that `build` uses

typedef struct {
    const char *name;            // the kernel's
    const BuildRequest *request; // NULL while the kernel is loaded
    Builder *builder;            // NULL outside `build` and `reference`
    uint32_t serial;             // counts the builders so far
    uint64_t submit_count;       // a hand schedule ends its stitch window when this changes
} Build;

// `build` must outlive the Lua state.
void build_attach(lua_State *lua, Build *build);
Build *build_of(lua_State *lua);

// Returns the builder, with its site set to the calling line. Throws outside `build` and
// `reference`.
Builder *active_builder(lua_State *lua);
