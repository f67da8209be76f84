// These functions find orders in which a program's tasks, and a routine's instructions, can run one
// at a time.
#pragma once

#include "isa/program.h"

// Lists every task after its dependencies, after earlier windows and, under SCHED_STATIC, after the
// tasks before it on its core. That is the list's own order wherever it can be. The caller frees
// it. Returns NULL, with a fault, if tasks wait for each other in a cycle.
uint32_t *program_task_order(const Program *program, Diag *diag);

// A wait_flag may be listed before its set_flag, and then the list is not an order in which the
// instructions can run. This returns one that is, for the caller to free, or NULL if the list's own
// will do. The routine must be free of deadlock.
uint32_t *routine_run_order(const Routine *routine);

// A standstill says where a deadlocked routine stops. Each entry is an instruction, or NO_INDEX.
typedef struct {
    uint32_t waiting[PIPE_COUNT]; // This wait_flag holds each pipe.
    uint32_t unissued;            // It is a barrier of all pipes, or finds its queue full.
    uint32_t holder;              // Or else the scalar unit cannot get past this one.
} Standstill;

// Issues a routine's instructions into queues of the given depths (NULL for endless ones), and runs
// each as soon as it can. Fills `order` if all of them run, and else `standstill`. A cross_wait
// passes at once, so what precedes it in `order` is all that can run without it.
bool routine_play(const Routine *routine, const int64_t *queue_depth, uint32_t *order,
                  Standstill *standstill);

// Tells whether the scalar unit issues nothing more until this wait has passed.
static inline bool instr_is_scalar_wait(const Instr *instr)
{
    return instr->op == OP_CROSS_WAIT || (instr->op == OP_WAIT_FLAG && instr->to_pipe == PIPE_S);
}

// Numbers the flags that a routine uses from 0 to below routine_flag_count.
size_t routine_flag_count(const Routine *routine);

static inline size_t instr_flag(const Instr *instr)
{
    return ((size_t)instr->id * PIPE_COUNT + instr->pipe) * PIPE_COUNT + instr->to_pipe;
}

static inline bool instr_uses_flag(const Instr *instr)
{
    return instr->op == OP_SET_FLAG || instr->op == OP_WAIT_FLAG;
}
