// A script is one run of a kernel's file. This header lets C code find its line and throw errors.
//
// Lua reports errors by longjmp. So a function that calls Lua holds no allocation of its own:
// whatever it needs belongs to Lua, or to a record that outlives script_run.
#pragma once

#include "base/arith.h"
#include "frontend/lua/runtime/sources.h"

#include <lauxlib.h>
#include <lua.h>

typedef struct {
    int64_t steps;
    size_t bytes;
    size_t refused_bytes; // is above 0 if an allocation failed for good
    bool host_refused;    // tells whether the host failed it, rather than the limit
    Site spent_at;        // has a line once the budget has run out
} Budget;

typedef struct {
    // The caller sets these before script_open.
    KernelSources *sources;      // starts with the kernel; `require` adds each module
    Arena *arena;                // holds what is added to `sources`
    const KernelSources *loaded; // `require` prefers these to files
    bool from_store;             // `require` uses `loaded` alone
    bool quiet;                  // print() says nothing
    uint64_t seed;

    lua_State *lua;
    Budget budget;
    Site definition;   // cites the kernel's file, and its call of kernel{} once that is made
    Diag error;        // holds a message until script_raise throws it
    bool raised_fault; // the last error thrown was a fault
    uint32_t printed_lines;
    Text module_text; // holds a module's file while it is read
} Script;

static inline Script *script_of(lua_State *lua)
{
    return *(Script **)lua_getextraspace(lua);
}

// Returns the innermost line of the user's code; a bundled module cites its caller. The file name
// is Lua's, and lasts while that code runs.
Site script_site(lua_State *lua);

// Throws script->error.
_Noreturn void script_raise(lua_State *lua);

// Throws script->error unless `ok`.
static inline void script_require(lua_State *lua, bool ok)
{
    if (!ok)
        script_raise(lua);
}

// Throws a message at script_site.
_Noreturn void script_fail(lua_State *lua, const char *format, ...) PRINTF_LIKE(2, 3);
