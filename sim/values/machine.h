// A machine is the state of one value pass, which its host threads share.
#pragma once

#include "sim/values/core.h"
#include "sim/values/forwarding.h"
#include "sim/values/options.h"
#include "sim/values/undefined/tracker.h"

typedef struct {
    const Program *program;
    const ValuesOptions *options;
    InstrFunction *execute;
    uint32_t *task_order;
    uint32_t **instr_order; // Each routine has one, which is NULL for the list's own.
    Forwarding forwarding;
    uint8_t **gm; // Each tensor has an entry.
    int32_t core_count, cores_per_worker;
    Core *cores;    // Each host thread has one for each part of a fused task.
    Watch *watches; // Each host thread has one.
    const RowLog *rows;
    Tracker *tracker; // It is NULL if nothing can be undefined.
    size_t next_read_back;
    Diag *diag;                 // Only the windows' hook writes to it while tasks may run.
    bool is_stale;              // A value that was read back has changed, so no more tasks run.
    atomic_uint fault_position; // No task after this one need run.
} Machine;

static inline bool machine_is_cancelled(const Machine *machine)
{
    return machine->options->cancel && atomic_load(machine->options->cancel);
}
