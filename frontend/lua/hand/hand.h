// A kernel that is scheduled by hand lists its own routines and tasks. See
// docs/hand-schedules.md.
#pragma once

#include "base/map.h"
#include "isa/program.h"

#include <lua.h>

// A routine is open while its function runs.
typedef struct {
    uint32_t serial; // is 0 if none is open
    CoreKind core_kind;
    uint32_t signal_count;
    VEC(Instr) instrs;
    VEC(NamedBuffer) buffers;
} OpenRoutine;

// Zero-initialise it.
typedef struct {
    Program *program; // stays NULL unless the kernel is scheduled by hand
    uint32_t serials; // counts routine objects and their traces
    OpenRoutine open;
    Map traces;   // finds a routine by its object and the forms of its arguments
    Map contents; // finds a routine by a hash of its instructions
    Text key;     // this, `args` and `deps` describe the task being made
    VEC(Argument) args;
    VEC(Dependency) deps;
    bool is_fusing;                      // then `deps` are those of every part
    uint64_t submits_seen;               // holds Build.submit_count as of the last task
    uint32_t next_core[CORE_KIND_COUNT]; // serves static tasks that name no core
} Hand;

// `hand` must outlive the Lua state.
void hand_attach(lua_State *lua, Hand *hand);
Hand *hand_of(lua_State *lua);

// Marks the kernel as scheduled by hand, if it is not yet.
void hand_begin(lua_State *lua);

// Begins the schedule if need be, and returns it. Throws outside `build`.
Hand *active_hand(lua_State *lua);

// Throws, naming `function`, unless a routine's function is running.
OpenRoutine *open_routine(lua_State *lua, const char *function);

void hand_free(Hand *hand);
