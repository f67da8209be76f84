// A cube or vector core has a scalar unit that issues into a finite queue for each pipe.
//
// The scalar unit and each pipe keep their own time, and each runs ahead until it needs something
// that is not yet known: a flag, room in a queue, an earlier task's access, or the memory system.
#pragma once

#include "sim/timing/data_cache.h"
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
    int64_t own_cycles;   // Its own instructions held it: loops, and waits for flags.
    int64_t cross_cycles; // It waited for other cores.
} IssueStalls;

typedef struct {
    const MicroOp *uop;
    RunningTask *task;
    Stamp stamp;          // It says when the entry came into the queue and, later, when it left.
    int64_t resume_cycle; // The scalar unit had last waited for a task until then.
    IssueStalls stalls;   // They count up to its issue.
} QueueEntry;

// A loop or an indexed move goes through a queue in parcels. One with no bytes moves nothing.
typedef struct {
    GmPart part;
    bool is_first, is_last;
} Parcel;

typedef struct {
    QueueEntry *queue; // It is a ring.
    Parcel *parcels;   // Each entry has one, which only UOP_LOOP and UOP_ROWS use.
    uint32_t depth, head, tail, count;
    Stamp free; // Its next instruction may start then.
    Stamp done; // All that it has started will have ended then, and never before `free`.
    int64_t accounted_cycle; // The cycles before it have been given a PipeState.
    IssueStalls stalls;      // They are those of the last entry to leave the queue.

    int64_t first_parcel_cycle; // The instruction that is going through in parcels started then.

    // While `transferring`, `free` is the transfer's start.
    bool transferring;
    const MicroOp *transfer_uop;
    RunningTask *transfer_task;
    bool transfer_is_last; // It ends its instruction.
    MemoryWait transfer_wait;
    GmTransfer transfer;

    InstrPlace raiser;    // It ended the latest cross_wait.
    InstrStalls recorded; // The timeline has given so many cycles to its instructions.
} PipeUnit;

// These are the sets of one flag that have yet to be waited for, oldest first. There can be
// several, because pipes run ahead, and because each task has flags of its own.
typedef VEC(Stamp) FlagSets;

// The phases of one step of a loop lie between those that open and close the instruction.
typedef enum {
    LOOP_OPEN,
    LOOP_FIRST_ACCESS,
    LOOP_SECOND_ACCESS,
    LOOP_BRANCH,
    LOOP_SEND,
    LOOP_CLOSE,
    LOOP_OVER
} LoopPhase;

// This is how far the scalar unit has got with an instruction of its own.
typedef struct {
    LoopPhase phase;
    int64_t step;
    bool has_sent;
} LoopState;

// The instruction cache holds so many lines of a routine.
typedef struct {
    uint32_t routine, lines;
} CachedCode;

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

    LoopState loop;
    DataCache cache;

    // Only a core that an AICPU feeds uses these.
    uint32_t cache_window; // The data cache holds records of this window, or it is NO_INDEX.
    VEC(CachedCode) code;  // The routine that ran last comes first.
    const CodeStep *next_step;
    uint32_t absent_lines, fetched_lines; // They count lines of the code of the task being issued.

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

// Issues a micro-op into its queue, once that has room. Returns false if it is not yet known when.
static inline bool core_enqueue(Core *core, const MicroOp *uop)
{
    PipeUnit *unit = &core->pipes[uop->pipe];
    if (unit->count == unit->depth)
        return false;
    QueueEntry *entry = &unit->queue[unit->tail];
    if (entry->stamp.cycle > core->scalar.cycle) { // Its last holder has yet to leave.
        core->stalls.queue_cycles += entry->stamp.cycle - core->scalar.cycle;
        core->scalar = entry->stamp;
    }
    *entry = (QueueEntry){uop, core->issuing, core->scalar, core->resume_cycle, core->stalls};
    unit->tail = unit->tail + 1 == unit->depth ? 0 : unit->tail + 1;
    unit->count++;
    core->issuing->uops_left++;
    return true;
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
