// Whatever a micro-op does, it accounts for its pipe's cycles and it ends in the same way.
#pragma once

#include "sim/timing/core.h"

// An execution is a micro-op as it leaves the queue.
typedef struct {
    Engine *engine;
    Core *core;
    PipeUnit *unit;
    const MicroOp *uop;
    RunningTask *task;
} Execution;

// Gives `state` the cycles before `cycle` that no older instruction has claimed.
ALWAYS_INLINE void account(Execution x, PipeState state, int64_t cycle)
{
    if (cycle > x.unit->accounted_cycle) {
        x.unit->state_cycles[state] += cycle - x.unit->accounted_cycle;
        x.unit->accounted_cycle = cycle;
    }
}

// Gives it so many more, but none from `end_cycle` on.
ALWAYS_INLINE void account_some(Execution x, PipeState state, int64_t cycles, int64_t end_cycle)
{
    if (cycles > 0)
        account(x, state, min_i64(end_cycle, x.unit->accounted_cycle + cycles));
}

// The pipe was empty until the micro-op was issued: what was the scalar unit doing?
ALWAYS_INLINE void account_gap(Execution x, int64_t issue_cycle, const IssueStalls *stalls)
{
    if (issue_cycle > x.unit->accounted_cycle) {
        const IssueStalls *before = &queue_last_left(x.unit)->stalls;
        account(x, PIPE_STATE_IDLE, stalls->rare.resume_cycle);
        account_some(x, PIPE_STATE_CROSS, stalls->rare.cross_cycles - before->rare.cross_cycles,
                     issue_cycle);
        account_some(x, PIPE_STATE_FLAG + PIPE_S, stalls->rare.own_cycles - before->rare.own_cycles,
                     issue_cycle);
        account_some(x, PIPE_STATE_BARRIER,
                     stalls->rare.barrier_cycles - before->rare.barrier_cycles, issue_cycle);
        account_some(x, PIPE_STATE_QUEUE, stalls->queue_cycles - before->queue_cycles, issue_cycle);
        account(x, PIPE_STATE_IDLE, issue_cycle);
    }
}

ALWAYS_INLINE void finish(Execution x, int64_t start_cycle, Stamp end)
{
    stamp_raise(&x.unit->done, end);
    if (x.uop->mark != NO_INDEX)
        x.task->marks.items[x.uop->mark] = stamp_at(&x.unit->done);
    if (__builtin_expect(x.engine->options->timeline, false))
        core_record_instr(x.engine, x.unit, x.task, x.uop, start_cycle, end.cycle);
    core_retire_uop(x.engine, x.task, end);
}
