// The parts of one timing run share this state, and its queue of events.
//
// A core works out its own future as far as it can. Only what cores share goes through the queue,
// in order of time: chunks of GM transfers, the ends and signals of tasks, and scheduler actions.
#pragma once

#include "base/heap.h"
#include "sim/memory/memory.h"
#include "sim/timing/options.h"
#include "sim/timing/overlap.h"
#include "sim/timing/path.h"

#include <assert.h>

// Events of one cycle happen in this order, and then in order of their subject.
typedef enum {
    EVENT_RELEASE,  // A task's end or signal becomes known; the subject is a release.
    EVENT_START,    // A core shows its thread that it has taken up a task.
    EVENT_WINDOW,   // The next stitch window opens.
    EVENT_THREAD,   // A scheduler thread acts.
    EVENT_COUNTER,  // A cross-core counter of this core goes up.
    EVENT_CHUNK,    // A transfer goes on; the subject is core * PIPE_COUNT + pipe.
    EVENT_PREFETCH, // The prefetch goes on.
} EventKind;

enum { EVENT_SUBJECT_BITS = 29 };

typedef struct {
    Stamp ready; // It may still grow until `waiting` is 0.
    int64_t dispatch_cycle, start_cycle, end_cycle;
    uint32_t waiting;      // It counts the dependencies not yet met, plus 1 until its window opens.
    uint32_t last_dep;     // `ready` comes from this predecessor, unless that is NO_INDEX.
    uint32_t core;         // It is NO_INDEX until the task has one.
    uint32_t next_on_core; // It is NO_INDEX until another is given to that core.
    uint32_t first_release; // This is its end, and its signals follow.
} TaskState;

// A release is a task's end, or one of its signals.
typedef struct {
    Stamp stamp;
    uint32_t task;
    // Its waiters start here in Engine.waiters, and end at the next release's.
    uint32_t first_waiter;
} Release;

// A window holds the tasks from first_task up to end_task.
typedef struct {
    uint32_t first_task, end_task;
    int64_t instances;
    int64_t open_cycle;
    uint32_t unended;       // The scheduler has yet to learn of the ends of so many of its tasks.
    uint32_t width;         // It may open once that makes no more than so many open windows.
    bool is_parallel;       // It is an iteration of a parallel loop.
    bool follows_read_back; // What it holds depends on a result of the window before it.
} Window;

typedef struct {
    const Program *program;
    const Chip *chip;
    const TimingOptions *options;
    SimResult *result;
    MemorySystem *memory;           // It is borrowed.
    const DecodedRoutine *routines; // They are borrowed, and follow Program.routines.
    Footprints *footprints;         // They are borrowed too.
    uint32_t flag_count;

    int64_t now;
    Heap events;
    bool is_top_spent; // The first event is being handled, and the next new one takes its place.
    Paths paths;
    Overlaps overlaps;

    struct Core *cores; // The cube cores come first.
    uint32_t core_count;
    struct Aicpu *aicpu; // It is NULL under the static scheduler.
    struct Counters *counters;
    struct Limit *limit;
    int64_t least_end_cycle; // The last task is known to end no sooner.

    TaskState *tasks;
    VEC(Release) releases; // One more closes the last one's waiters.
    uint32_t *waiters;
    VEC(Window) windows;
    uint32_t oldest_window, next_window; // The windows from the first up to the second are open.
    uint32_t tasks_ended;                // The scheduler knows of so many ends.
    Stamp window_edge;     // It is the latest end in the open window, or the opening of the next.
    int64_t finish_cycles; // It takes this long to stop the kernel and report it complete.
} Engine;

static inline void engine_schedule(Engine *engine, int64_t cycle, EventKind kind, uint32_t subject)
{
    assert(cycle >= engine->now);
    const uint32_t event = (uint32_t)kind << EVENT_SUBJECT_BITS | subject;
    if (engine->is_top_spent)
        heap_replace_top(&engine->events, cycle, event);
    else
        heap_push(&engine->events, cycle, event);
    engine->is_top_spent = false;
}

static inline void engine_ends_after(Engine *engine, int64_t cycle)
{
    engine->least_end_cycle = max_i64(engine->least_end_cycle, cycle);
}

static inline const Routine *task_routine(const Engine *engine, uint32_t task)
{
    return program_routine(engine->program, &engine->program->tasks.items[task]);
}

// Places a shape so many bytes into one of a task's arguments.
static inline GmMove task_move(const Engine *engine, uint32_t task, DecodedMove move)
{
    const Program *program = engine->program;
    const Argument *arg = program_arg(program, &program->tasks.items[task], move.arg);
    return (GmMove){move.shape, arg->tensor, arg->offset_bytes + move.offset_bytes};
}

static inline uint32_t engine_core_index(const Engine *engine, CoreKind kind, uint32_t index)
{
    return kind == CORE_CUBE ? index : (uint32_t)engine->chip->cores[CORE_CUBE] + index;
}

// Blames a task as a whole for cycles of the critical path.
static inline Blame blame_task(const Engine *engine, uint32_t task, PathCause cause)
{
    const Task *stated = &engine->program->tasks.items[task];
    return blame_of(engine->paths.by_task ? task : stated->label, stated->site, cause, PIPE_ALL);
}

static inline Blame blame_run(PathCause cause)
{
    return blame_of(NO_INDEX, NO_INDEX, cause, PIPE_ALL);
}
