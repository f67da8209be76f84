// Instruction-level Lua: kernels that list their own routines and tasks. See
// docs/hand-schedules.md.
#pragma once

#include "base/map.h"
#include "isa/program.h"

#include <lua.h>

// The routine whose function is running.
typedef struct {
    uint32_t serial; // 0 if there is none
    CoreKind core_kind;
    uint32_t signal_count;
    VEC(Instr) instrs;
    VEC(NamedBuffer) buffers;
} OpenRoutine;

// Zero-initialise it.
typedef struct {
    Program
        *program; // made by the first instruction-level call, so it marks a hand-scheduled kernel
    uint32_t serials; // counts routine objects and their traces
    OpenRoutine open;
    Map traces;   // a routine object and the shapes of its arguments, to a routine of the program
    Map contents; // a hash of its instructions, likewise
    Text key;
    VEC(Argument) args;
    VEC(Dependency) deps;
    uint64_t submits_seen;               // Build.submit_count at the last task
    uint32_t next_core[CORE_KIND_COUNT]; // for tasks that name none under the static scheduler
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
