// A task while it is being written: instructions whose GM addresses are still absolute.
#pragma once

#include "frontend/lower/loops.h"
#include "frontend/lower/lowering.h"

// A task's arguments. Each starts at the lowest byte that the task uses through it, so that tasks
// which differ only in where they work come out as the same routine.
typedef struct {
    VEC(Argument) list;
    Map index;
} Arguments;

// The argument for node `id`'s storage, which is used at `offset_bytes`. Uses under different
// `role`s get arguments of their own.
uint32_t argument_for(Arguments *args, const Lowering *lw, NodeId id, uint32_t role,
                      int64_t offset_bytes);
void arguments_free(Arguments *args);

// What decides a routine's instructions, as words. Equal keys share one routine.
typedef VEC(int64_t) RoutineKey;

// NO_INDEX if no routine has this key yet.
uint32_t find_routine(const Lowering *lw, const RoutineKey *key);

// Makes a routine of placed instructions: orders them, and adds flags, barriers and signals. `lead`
// is the op whose label and options it takes. The spill area is the argument after `args`.
uint32_t add_routine(Lowering *lw, const RoutineKey *key, const LoweredValue *lead,
                     InstrVec *instrs, const Arguments *args, RoutineFacts facts);

void add_task(Lowering *lw, uint32_t routine, const LoweredValue *lead, Arguments *args);

// Fails if one task has grown past MAX_TASK_INSTRS.
bool check_task_length(const Lowering *lw, int64_t instr_count, const LoweredValue *lead);

bool emit_vector_tasks(Lowering *lw, const Group *group);
bool emit_cube_tasks(Lowering *lw, const Group *group);
