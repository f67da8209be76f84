// A cube or vector core has a scalar unit that issues into a finite queue for each pipe.
//
// The scalar unit and each pipe keep their own time, and each runs ahead until it needs something
// that is not yet known: a flag, room in a queue, an earlier task's access, or the memory system.
#pragma once

#include "sim/timing/tasks.h"

enum {
    // Under the static scheduler, a task may start while this many before it are unfinished.
    OVERLAPPED_TASKS = 3,
    // This is enough to keep a task's marks until every task that may wait for them has ended.
    RUNNING_RING = 2 * (OVERLAPPED_TASKS + 1),
};

typedef struct {
    Stamp stamp;
    uint32_t uops_left;
} SignalState;

// This task has started.
typedef struct {
    uint32_t task, owner; // `owner` is as in Blame.
    const DecodedRoutine *code;
    Placement placement;
    uint32_t uops_left; // It counts those in the queues, plus 1 until all are issued.
    Stamp end;          // It is the latest end so far.
    VEC(Stamp) marks;   // The cycle is negative until it is known.
    VEC(SignalState) signals;
    uint32_t earlier_count;
    struct {
        const Stamp *marks;
        MarkWaits waits; // These are still to come.
    } earlier[OVERLAPPED_TASKS];
} RunningTask;

// The scalar unit has been held up for this long, in all.
typedef struct {
    int64_t queue_cycles, barrier_cycles;
} IssueStalls;

typedef struct {
    const MicroOp *uop;
    RunningTask *task;
    Stamp stamp;          // It says when the entry came into the queue and, later, when it left.
    int64_t resume_cycle; // The scalar unit had last waited for a task until then.
    IssueStalls stalls;   // They count up to its issue.
} QueueEntry;

typedef struct {
    QueueEntry *queue; // It is a ring.
    uint32_t depth, head, tail, count;
    Stamp free; // Its next instruction may start then.
    Stamp done; // All that it has started will have ended then, and never before `free`.
    int64_t accounted_cycle; // The cycles before it have been given a PipeState.
    IssueStalls stalls;      // They are those of the last entry to leave the queue.

    // While `transferring`, `free` is the transfer's start.
    bool transferring;
    const MicroOp *transfer_uop;
    RunningTask *transfer_task;
    MemoryWait transfer_wait;
    GmTransfer transfer;
} PipeUnit;

// These are the sets of one flag that have yet to be waited for, oldest first. There can be
// several, because pipes run ahead, and because each task has flags of its own.
typedef VEC(Stamp) FlagSets;

typedef struct Core {
    uint32_t index;
    CoreResult *result;
    int64_t launch_cycle;
    uint32_t first_task, last_task, last_started; // They are in its list, or are NO_INDEX.

    Stamp scalar;
    int64_t resume_cycle;
    IssueStalls stalls;
    RunningTask *issuing; // It is NULL between tasks.
    uint32_t next_uop;
    uint32_t started_count;
    uint32_t upper_halves; // Each space has a bit for the half that is next in turn.
    RunningTask running[RUNNING_RING];

    PipeUnit pipes[PIPE_COUNT];
    FlagSets *flags; // MicroOp.id indexes them.
} Core;

void core_init(Core *core, uint32_t index, CoreResult *result);
void core_free(const Engine *engine, Core *core);
void core_hold_stamps(Engine *engine, Core *core);

// Appends a task to the core's list. It starts in its turn, once it is ready.
void core_assign(Engine *engine, Core *core, uint32_t task);

// Sets when the core can first issue.
void core_launch(Engine *engine, Core *core, int64_t cycle);

// The scalar unit and the pipes report that a part of the task is over at `end`.
static inline void core_retire_uop(Engine *engine, RunningTask *task, Stamp end)
{
    task->end = stamp_later(task->end, end);
    if (--task->uops_left == 0)
        tasks_report(engine, task->task, 0, task->end);
}

// Adds to the timeline.
void core_record_span(Engine *engine, const RunningTask *task, const MicroOp *uop,
                      int64_t start_cycle, int64_t end_cycle);

// Returns the first task of its list that has not started, or NO_INDEX.
static inline uint32_t core_next_task(const Engine *engine, const Core *core)
{
    return core->last_started == NO_INDEX ? core->first_task
                                          : engine->tasks[core->last_started].next_on_core;
}

static inline Blame blame_uop(const RunningTask *task, const MicroOp *uop, PathCause cause)
{
    return (Blame){task->owner, uop->site, (uint16_t)cause, (uint16_t)uop->pipe};
}
