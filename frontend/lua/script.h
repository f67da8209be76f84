// One run of a kernel file: a guarded Lua state, and what the vocabulary works on.
//
// Lua reports errors by longjmp. So a function that calls Lua holds no allocation of its own:
// whatever it needs belongs to the Script, the builder or Lua.
#pragma once

#include "frontend/frontend.h"
#include "frontend/lua/literal.h"

#include <lauxlib.h>
#include <lua.h>

enum {
    MAX_KERNEL_FILE_BYTES = MIB,
    MAX_SCRIPT_BYTES = GIB,
    MAX_SCRIPT_STEPS = 400000000, // Lua instructions, and library work priced in them
};

#define GUARD_FILE "guard.lua"

typedef struct {
    int64_t steps;
    size_t bytes, longest_string_bytes;
    size_t refused_bytes; // an allocation that the limit refused, and that was not retried
} Budget;

typedef struct Hand Hand;

enum { BUILD_SERIAL = 1 }; // of the builder that `build` uses

typedef struct {
    lua_State *lua;
    Budget budget;
    Site spent_at;     // where the budget ran out
    Diag error;        // of the call in progress, until script_raise throws it
    bool raised_fault; // the last one thrown was a fault
    bool quiet;        // print() says nothing
    uint32_t printed_lines;
    uint64_t seed;

    // What `require` may use, and where it records what it used.
    KernelSources *sources;
    Arena *arena;
    const Kernel *kernel;

    Site definition;             // of the call to kernel{}
    Literal literal;             // scratch
    Text text;                   // scratch
    const BuildRequest *request; // NULL while loading
    Builder *builder;            // NULL outside `build` and `reference`
    uint32_t builder_serial;
    Program *program; // made by the first instruction-level call; marks a hand-scheduled kernel
    Hand *hand;       // made with it
    uint32_t hand_serials; // given so far to routine objects and their traces
} Script;

// guard.c

// `script` must not move until it is closed. Set `kernel`, `sources`, `arena` and `seed` first.
void script_open(Script *script, const Diag *listeners);
void script_close(Script *script);

// Calls `body` with `context` as its one argument. Any error goes to `diag`, with its place.
bool script_run(Script *script, lua_CFunction body, void *context, Diag *diag);

// Installs the standard library, less what could escape the budget or vary between runs.
void script_open_library(lua_State *lua);

// Counts work done in C against the budget.
void script_charge(lua_State *lua, int64_t steps);

// Skipping some code must not change the random numbers of what follows it: take a mark before it,
// and resume from that after it, whether or not it ran.
lua_Integer script_mark_random(lua_State *lua);
void script_resume_random(lua_State *lua, lua_Integer mark);

static inline Script *script_of(lua_State *lua)
{
    return *(Script **)lua_getextraspace(lua);
}

// errors.c

// The innermost line of the user's code; a bundled module cites its caller. The file name is
// Lua's, and lasts while that code runs.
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

// The message handler of script_run: gives every error one "FILE:LINE: " in the user's code.
int script_place_error(lua_State *lua);

// Makes reading an undefined global an error that suggests the nearest name.
void script_watch_globals(lua_State *lua);

// modules.c

// The name of a source without BUNDLED_PREFIX.
const char *source_file(const KernelSource *source);

// Copies a source into `arena`, unless `sources` has one of that name.
void sources_add(KernelSources *sources, Arena *arena, const char *name, const char *text);

// NULL if no bundled file has this name, given without its extension.
const char *bundled_text(const char *name);

// Opens the libraries and the vocabulary, runs the kernel's file, and pushes the table it returns.
void script_push_definition(lua_State *lua);

// The parts of the vocabulary.

void open_tensor_vocabulary(lua_State *lua);
void open_op_vocabulary(lua_State *lua);
void open_control_vocabulary(lua_State *lua);
void open_hand_vocabulary(lua_State *lua);

// Marks the kernel as scheduled by hand, if it is not yet.
void hand_begin(Script *script);

// What submit() means to a kernel that is scheduled by hand.
void hand_end_window(Script *script);
void hand_free(Hand *hand);

// Pushes the read-only table of a chip's figures.
void push_chip(lua_State *lua);
