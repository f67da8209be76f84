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
    uint32_t task;
    Blame issue_blame; // Its micro-ops' blames have the same owner.
    const DecodedRoutine *code;
    Placement placement;
    uint32_t uops_left; // It counts those that have yet to end, plus 1 until all are issued.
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
    int64_t queue_cycles;
    struct {
        int64_t barrier_cycles;
        int64_t own_cycles;   // Its own instructions held it: loops, and waits for flags.
        int64_t cross_cycles; // It waited for other cores.
        int64_t resume_cycle; // It last waited for a task until then.
    } rare;
} IssueStalls;

typedef struct {
    const MicroOp *uop;
    RunningTask *task;
    Stamp stamp;        // It says when the entry came into the queue and, later, when it left.
    IssueStalls stalls; // They count up to its issue.
} QueueEntry;

// A loop or an indexed move goes through a queue in parcels. One with no shape moves nothing.
typedef struct {
    GmMove move;
    bool is_first, is_last;
} Parcel;

typedef struct {
    // The ring is made when a task first needs it. It has one place more than `depth`, so the last
    // entry to have left is always there.
    QueueEntry *queue, *queue_end;
    QueueEntry *head, *tail;
    uint32_t depth, count;
    bool transferring;
    Stamp free; // Its next instruction may start then.
    Stamp done; // All that it has started will have ended then, and never before `free`.
    int64_t accounted_cycle; // The cycles before it have been given a PipeState.
    int64_t *state_cycles;   // They are in the core's result, by PipeState.

    Parcel *parcels;            // Each entry has one, which only UOP_LOOP and UOP_ROWS use.
    int64_t first_parcel_cycle; // The instruction that is going through in parcels started then.

    // While `transferring`, `free` is the transfer's start.
    const MicroOp *transfer_uop;
    RunningTask *transfer_task;
    bool transfer_is_last; // It ends its instruction.
    GmTransfer transfer;

    InstrPlace raiser;    // It ended the latest cross_wait.
    InstrStalls recorded; // The timeline has given so many cycles to its instructions.
} PipeUnit;

// These are the sets of one flag that have yet to be waited for, oldest first. There can be
// several, because pipes run ahead, and because each task has flags of its own.
typedef struct {
    Stamp oldest;
    size_t count;
    VEC(Stamp) others;
} FlagSets;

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
    IssueStalls stalls;
    RunningTask *issuing; // It is NULL between tasks.
    const MicroOp *next_uop;
    const PipeUnit *full_unit; // Issue last stopped for want of room here, unless this is NULL.
    uint32_t awake_pipes;      // A pipe without its bit here cannot get anywhere.
    uint32_t started_count;
    uint32_t upper_halves; // Each space has a bit for the half that is next in turn.
    RunningTask *running;  // It is a ring of RUNNING_RING, made with the first task.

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

// Makes what the core needs to run a routine. That waits until now, since many cores never get
// work.
void core_prepare(const Engine *engine, Core *core, const DecodedRoutine *code);

// Sets when the core can first issue.
void core_launch(Engine *engine, Core *core, int64_t cycle);

// The scalar unit and the pipes report that a part of the task is over at `end`.
ALWAYS_INLINE void core_retire_uop(Engine *engine, RunningTask *task, Stamp end)
{
    stamp_raise(&task->end, end);
    if (__builtin_expect(--task->uops_left == 0, false))
        tasks_report(engine, task->task, 0, task->end);
}

ALWAYS_INLINE QueueEntry *queue_next(const PipeUnit *unit, QueueEntry *entry)
{
    return entry + 1 == unit->queue_end ? unit->queue : entry + 1;
}

ALWAYS_INLINE QueueEntry *queue_last_left(const PipeUnit *unit)
{
    return (unit->head == unit->queue ? unit->queue_end : unit->head) - 1;
}

// Issues a micro-op into a queue that will have room. `scalar` moves on to when it has.
ALWAYS_INLINE void core_enqueue(Core *core, PipeUnit *unit, const MicroOp *uop, Stamp *scalar)
{
    QueueEntry *entry = unit->tail, *oldest = queue_next(unit, entry);
    if (oldest->stamp.cycle > scalar->cycle) { // It has yet to leave.
        core->stalls.queue_cycles += oldest->stamp.cycle - scalar->cycle;
        *scalar = stamp_at(&oldest->stamp);
    }
    entry->uop = uop;
    entry->task = core->issuing;
    entry->stamp = stamp_at(scalar);
    entry->stalls.queue_cycles = core->stalls.queue_cycles;
    entry->stalls.rare = core->stalls.rare;
    unit->tail = oldest;
    if (unit->count++ == 0)
        core->awake_pipes |= 1U << uop->pipe;
}

// Adds to the timeline.
void core_record_span(Engine *engine, const RunningTask *task, const MicroOp *uop,
                      int64_t start_cycle, int64_t end_cycle);

// Does the same, and gives the instruction the stalls that its pipe has counted since the one
// before.
__attribute__((cold)) void core_record_instr(Engine *engine, PipeUnit *unit,
                                             const RunningTask *task, const MicroOp *uop,
                                             int64_t start_cycle, int64_t end_cycle);

// Returns the first task of its list that has not started, or NO_INDEX.
static inline uint32_t core_next_task(const Engine *engine, const Core *core)
{
    return core->last_started == NO_INDEX ? core->first_task
                                          : engine->tasks[core->last_started].next_on_core;
}

ALWAYS_INLINE Blame blame_uop(const RunningTask *task, const MicroOp *uop, PathCause cause)
{
    return blame_of(task->issue_blame.owner, uop->site, cause, uop->pipe);
}
