#include "sim/timing/timing.h"

#include "isa/cost/cost.h"
#include "sim/timing/aicpu.h"
#include "sim/timing/counters.h"
#include "sim/timing/issue.h"
#include "sim/timing/limit.h"
#include "sim/timing/static_scheduler.h"
#include "sim/timing/tally.h"
#include "sim/timing/tasks.h"
#include "sim/timing/transfer.h"

#include <inttypes.h>

// A glance reads the cancel flag and reports progress.
enum { EVENTS_PER_GLANCE = 16 * 1024 };

static void engine_start(Engine *engine)
{
    const Chip *chip = engine->chip;
    engine->overlaps = (Overlaps){.routines = engine->routines, .chip = chip};
    engine->core_count = (uint32_t)(chip->cores[CORE_CUBE] + chip->cores[CORE_VECTOR]);
    engine->cores = MEM_NEW(Core, engine->core_count);
    engine->finish_cycles = chip_finish_cycles(chip);
    paths_init(&engine->paths);
    tally_begin(engine);
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_init(&engine->cores[core], core, &engine->result->cores.items[core]);
    tasks_init(engine);
    engine->counters = counters_new();
    engine->limit = limit_new(engine);
    if (engine->program->scheduler == SCHED_STATIC)
        static_start(engine);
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
    counters_free(engine->counters);
    limit_free(engine->limit);
    overlaps_free(&engine->overlaps);
    paths_free(&engine->paths);
    VEC_FREE(&engine->events);
}

static void continue_transfer(Engine *engine, uint32_t subject)
{
    Core *core = &engine->cores[subject / PIPE_COUNT];
    if (transfer_send_chunk(engine, core, subject % PIPE_COUNT))
        core_advance(engine, core);
}

static void continue_prefetch(Engine *engine)
{
    const int64_t next_cycle = memory_prefetch(engine->memory, engine->now);
    if (next_cycle >= 0)
        engine_schedule(engine, next_cycle, EVENT_PREFETCH, 0);
}

static void handle_next_event(Engine *engine, IndexVec *scratch)
{
    const HeapItem event = {engine->events.items->key, engine->events.items->index};
    const uint32_t subject = event.index & ((1U << EVENT_SUBJECT_BITS) - 1);
    engine->now = event.key;
    engine->is_top_spent = true;
    switch ((EventKind)(event.index >> EVENT_SUBJECT_BITS)) {
    case EVENT_CHUNK:
        continue_transfer(engine, subject);
        break;
    case EVENT_COUNTER:
        core_advance(engine, &engine->cores[subject]);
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
    case EVENT_START:
        aicpu_show_start(engine->aicpu, subject);
        break;
    case EVENT_WINDOW:
        if (engine->aicpu)
            aicpu_open_window(engine->aicpu);
        else
            static_open_window(engine, scratch);
        break;
    }
    if (engine->is_top_spent)
        heap_pop(&engine->events);
    engine->is_top_spent = false;
}

static void collect_paths(Engine *engine)
{
    tasks_hold_stamps(engine);
    counters_hold_stamps(engine);
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_hold_stamps(engine, &engine->cores[core]);
    paths_collect(&engine->paths, engine->releases.count + engine->program->tasks.count);
}

// The verifier rules out all but a wait that holds up a full queue, which depends on the chip.
static bool report_deadlock(const Engine *engine, Diag *diag)
{
    const Program *program = engine->program;
    for (const Core *core = engine->cores; core < engine->cores + engine->core_count; core++) {
        for (const PipeUnit *unit = core->pipes; unit < core->pipes + PIPE_COUNT; unit++) {
            const QueueEntry *head = unit->count > 0 ? unit->head : NULL;
            if (!head || head->uop->kind != UOP_WAIT_FLAG)
                continue;
            const Instr *wait = &task_routine(engine, head->task->task)->instrs[head->uop->instr];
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

static bool exceeds_limit(const Engine *engine)
{
    return engine->limit &&
           engine->least_end_cycle + engine->finish_cycles > engine->options->limit_cycles;
}

static bool run_events(Engine *engine, Diag *diag)
{
    const size_t task_count = engine->program->tasks.count;
    const atomic_bool *cancel = engine->options->cancel;
    IndexVec scratch = {0};
    bool interrupted = false;
    for (uint64_t n = 0; engine->tasks_ended < task_count && engine->events.count > 0; n++) {
        if (n % EVENTS_PER_GLANCE == 0) {
            interrupted = cancel && atomic_load(cancel);
            if (interrupted)
                break;
            diag_progress(diag, "timing", engine->tasks_ended, task_count);
        }
        handle_next_event(engine, &scratch);
        if (exceeds_limit(engine))
            break;
        if (engine->paths.nodes.count >= engine->paths.due_count)
            collect_paths(engine);
    }
    VEC_FREE(&scratch);
    if (interrupted)
        return diag_invalid(diag, NO_SITE, "interrupted");
    diag_progress(diag, "timing", engine->tasks_ended, task_count);
    return engine->tasks_ended == task_count || exceeds_limit(engine) ||
           report_deadlock(engine, diag);
}

// The kernel is complete once its tasks have ended, HBM has served them, and that is reported.
static Stamp completion(Engine *engine)
{
    const Stamp drained = stamp_until(&engine->paths, engine->window_edge,
                                      memory_drained_cycle(engine->memory), blame_run(PATH_HBM));
    engine_ends_after(engine, drained.cycle);
    return stamp_after(&engine->paths, drained, engine->finish_cycles, blame_run(PATH_LAUNCH));
}

bool timing_simulate(const DecodedProgram *decoded, MemorySystem *memory,
                     const TimingOptions *options, SimResult *result, Diag *diag)
{
    Engine engine = {.program = decoded->program,
                     .chip = &decoded->program->chip,
                     .options = options,
                     .result = result,
                     .memory = memory,
                     .routines = decoded->routines,
                     .footprints = decoded->footprints,
                     .flag_count = decoded->flag_count,
                     .paths = {.by_task = options->keep_tasks,
                               .is_skipped = options->skips_path,
                               .reach_cycles = decoded->longest_lead_cycles}};
    engine_start(&engine);
    bool ok = run_events(&engine, diag);
    const Stamp end = completion(&engine);
    const bool is_too_long = ok && exceeds_limit(&engine);
    if (is_too_long)
        ok = diag_invalid(diag, NO_SITE, "'%s' takes more than %" PRId64 " cycles",
                          engine.program->name, options->limit_cycles);
    MemoryStats stats = memory_end_launch(memory);
    if (ok)
        tally_finish(&engine, end, &stats);
    else
        sim_result_free(result);
    memory_stats_free(&stats);
    result->exceeds_limit = is_too_long;
    engine_free(&engine);
    return ok;
}
