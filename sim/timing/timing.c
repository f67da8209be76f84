#include "sim/timing/timing.h"

#include "isa/cost/cost.h"
#include "sim/timing/aicpu.h"
#include "sim/timing/pipe.h"
#include "sim/timing/static_launch.h"
#include "sim/timing/tally.h"
#include "sim/timing/tasks.h"

#include <assert.h>

enum {
    EVENTS_PER_GLANCE = 16 * 1024, // at the cancel flag and the progress bar
    MIN_PATH_GARBAGE = 32 * 1024,  // nodes that may pile up between two collections
};

void engine_schedule(Engine *engine, int64_t cycle, EventKind kind, uint32_t subject)
{
    assert(cycle >= engine->now);
    heap_push(&engine->events, cycle, (uint32_t)kind << EVENT_SUBJECT_BITS | subject);
}

static void engine_start(Engine *engine)
{
    const Chip *chip = engine->chip;
    engine->overlaps = (Overlaps){.plans = engine->plans, .chip = chip};
    engine->core_count = (uint32_t)(chip->cores[CORE_CUBE] + chip->cores[CORE_VECTOR]);
    engine->cores = MEM_NEW(Core, engine->core_count);
    paths_init(&engine->paths, engine->options->keep_tasks);
    tally_begin(engine);
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_init(&engine->cores[core], core, &engine->result->cores.items[core]);
    tasks_init(engine);
    if (engine->program->scheduler == SCHED_STATIC)
        static_launch(engine);
    else
        engine->aicpu = aicpu_new(engine);
    engine_schedule(engine, 0, EVENT_PREFETCH, 0);
}

static void engine_free(Engine *engine)
{
    aicpu_free(engine->aicpu);
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_free(engine, &engine->cores[core]);
    free(engine->cores);
    tasks_free(engine);
    overlaps_free(&engine->overlaps);
    paths_free(&engine->paths);
    VEC_FREE(&engine->events);
}

static void continue_transfer(Engine *engine, uint32_t subject)
{
    Core *core = &engine->cores[subject / PIPE_COUNT];
    if (pipe_send_chunk(engine, core, subject % PIPE_COUNT))
        core_advance(engine, core);
}

static void continue_prefetch(Engine *engine)
{
    const int64_t next_cycle = memory_prefetch(engine->memory, engine->now);
    if (next_cycle >= 0)
        engine_schedule(engine, next_cycle, EVENT_PREFETCH, 0);
}

static void handle_event(Engine *engine, HeapItem event, IndexVec *scratch)
{
    const uint32_t subject = event.index & ((1U << EVENT_SUBJECT_BITS) - 1);
    engine->now = event.key;
    switch ((EventKind)(event.index >> EVENT_SUBJECT_BITS)) {
    case EVENT_CHUNK:
        continue_transfer(engine, subject);
        break;
    case EVENT_PREFETCH:
        continue_prefetch(engine);
        break;
    case EVENT_THREAD:
        aicpu_run_thread(engine->aicpu, subject);
        break;
    case EVENT_RELEASE:
        if (engine->aicpu)
            aicpu_show_release(engine->aicpu, subject);
        else
            static_release(engine, subject, scratch);
        break;
    case EVENT_WINDOW:
        if (engine->aicpu)
            aicpu_open_window(engine->aicpu);
        else
            static_open_window(engine, scratch);
        break;
    }
}

// Returns the number of nodes at which to do it again: enough to pay for visiting every stamp.
static size_t collect_paths(Engine *engine)
{
    tasks_hold_stamps(engine);
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_hold_stamps(engine, &engine->cores[core]);
    paths_collect(&engine->paths);
    return 4 * engine->paths.nodes.count + engine->releases.count + MIN_PATH_GARBAGE;
}

// The verifier rules out all but a wait that holds up a full queue, which depends on the chip.
static bool report_deadlock(const Engine *engine, Diag *diag)
{
    const Program *program = engine->program;
    for (const Core *core = engine->cores; core < engine->cores + engine->core_count; core++) {
        for (const PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
            const QueueEntry *head = unit->count > 0 ? &unit->queue[unit->head] : NULL;
            if (!head || head->step->kind != STEP_WAIT_FLAG)
                continue;
            const Instr *wait = &task_routine(engine, head->task->task)->instrs[head->step->instr];
            diag_fault(diag, program_site_at(program, wait->site), "deadlock",
                       "%s of %s core %u waits for flag %u from %s in task %u, and no set_flag can "
                       "reach it",
                       pipe_names[wait->to_pipe], core_kind_names[core->result->kind],
                       core->result->index, wait->id, pipe_names[wait->pipe], head->task->task);
            if (unit->count == unit->depth)
                diag_append(diag, "; the %u places of its queue are full, which stops all issue",
                            unit->depth);
            return false;
        }
    }
    uint32_t task = 0;
    while (task + 1 < program->tasks.count && engine->tasks[task].waiting == 0)
        task++;
    return diag_fault(diag, program_site_at(program, program->tasks.items[task].site), "deadlock",
                      "task %u waits for a task that cannot start until it has ended", task);
}

static bool run_events(Engine *engine, Diag *diag)
{
    const size_t task_count = engine->program->tasks.count;
    const atomic_bool *cancel = engine->options->cancel;
    size_t collect_at = MIN_PATH_GARBAGE;
    IndexVec scratch = {0};
    bool interrupted = false;
    for (uint64_t n = 0; engine->tasks_ended < task_count && engine->events.count > 0; n++) {
        if (n % EVENTS_PER_GLANCE == 0) {
            interrupted = cancel && atomic_load(cancel);
            if (interrupted)
                break;
            diag_progress(diag, "timing", engine->tasks_ended, task_count);
        }
        handle_event(engine, heap_pop(&engine->events), &scratch);
        if (engine->paths.nodes.count >= collect_at)
            collect_at = collect_paths(engine);
    }
    VEC_FREE(&scratch);
    if (interrupted)
        return diag_invalid(diag, NO_SITE, "interrupted");
    diag_progress(diag, "timing", engine->tasks_ended, task_count);
    return engine->tasks_ended == task_count || report_deadlock(engine, diag);
}

// The kernel is complete once its tasks have ended, HBM has served them, and that is reported.
static Stamp completion(Engine *engine)
{
    const Stamp drained = stamp_until(&engine->paths, engine->window_edge,
                                      memory_drained_cycle(engine->memory), blame_run(PATH_HBM));
    return stamp_after(&engine->paths, drained, chip_finish_cycles(engine->chip),
                       blame_run(PATH_LAUNCH));
}

// Takes a copy of an engine that has not started. Without a result, the run only warms L2.
static bool run_once(Engine engine, Diag *diag)
{
    const TimingOptions unrecorded = {.cancel = engine.options->cancel};
    SimResult discarded = {0};
    const bool measured = engine.result != NULL;
    if (!measured) {
        engine.options = &unrecorded;
        engine.result = &discarded;
    }
    engine_start(&engine);
    const bool ok = run_events(&engine, diag);
    if (ok && measured)
        tally_finish(&engine, completion(&engine));
    else
        sim_result_free(engine.result);
    engine_free(&engine);
    return ok;
}

bool timing_simulate(const Program *program, const TimingOptions *options, SimResult *result,
                     Diag *diag)
{
    *result = (SimResult){0};
    Plan *plans = MEM_NEW(Plan, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++)
        plan_routine(&plans[i], &program->routines.items[i], &program->chip);
    Engine engine = {.program = program,
                     .chip = &program->chip,
                     .options = options,
                     .plans = plans,
                     .memory = memory_new(program)};

    bool ok = !options->warm_l2 || run_once(engine, diag);
    if (ok) {
        if (options->warm_l2)
            memory_restart(engine.memory);
        engine.result = result;
        ok = run_once(engine, diag);
    }

    memory_free(engine.memory);
    for (size_t i = 0; i < program->routines.count; i++)
        plan_free(&plans[i]);
    free(plans);
    return ok;
}
