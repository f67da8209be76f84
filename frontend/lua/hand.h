// Instruction-level Lua: kernels that list their own routines and tasks. See
// docs/hand-schedules.md.
#pragma once

#include "frontend/lua/args.h"

// Some elements of a tensor or of a core's buffer.
typedef struct {
    Space space;
    DType dtype;
    bool nz;         // then the last two strides are of a row and of a strip
    uint32_t owner;  // the serial of the routine that it belongs to, or 0 outside any
    uint32_t source; // in GM: the routine's argument, or outside any the tensor
    int64_t address;
    Shape shape;
    int64_t stride_bytes[MAX_RANK];
} Region;

// The routine whose function is running.
typedef struct {
    uint32_t serial; // 0 if there is none
    CoreKind core_kind;
    uint32_t signal_count;
    VEC(Instr) instrs;
    VEC(NamedBuffer) buffers;
} OpenRoutine;

struct Hand {
    OpenRoutine open;
    Map traces;   // a routine object and the shapes of its arguments, to a routine of the program
    Map contents; // a hash of its instructions, likewise
    Text key;
    VEC(Argument) args;
    VEC(Dependency) deps;
    uint32_t window;
    uint32_t next_core[CORE_KIND_COUNT]; // for tasks that name none under the static scheduler
};

// hand_tasks.c

// The state, made by the first call. Throws outside `build`.
Hand *active_hand(lua_State *lua);

// Throws, naming `function`, unless a routine's function is running.
OpenRoutine *open_routine(lua_State *lua, const char *function);

// hand_regions.c

// A region, or the whole of a tensor. It must belong where it is used: in the open routine, or
// outside any.
Region arg_region(lua_State *lua, int index, const char *what);
void push_region(lua_State *lua, const Region *region);
void open_region_vocabulary(lua_State *lua);

// hand_instrs.c

void open_instruction_vocabulary(lua_State *lua);
