#include "sim/timing/tally.h"

#include "isa/cost/cost.h"
#include "isa/cost/scalar.h"
#include "sim/timing/core.h"

#include <assert.h>

void tally_begin(const Engine *engine)
{
    const Program *program = engine->program;
    SimResult *result = engine->result;
    VEC_OF_ZEROS(&result->cores, engine->core_count);
    VEC_OF_ZEROS(&result->labels, program->labels.count);
    VEC_OF_ZEROS(&result->tensors, program->tensors.count);
    if (engine->options->keep_tasks)
        VEC_OF_ZEROS(&result->tasks, program->tasks.count);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        for (uint32_t index = 0; index < engine->chip->cores[kind]; index++) {
            CoreResult *core = &result->cores.items[engine_core_index(engine, kind, index)];
            core->kind = kind;
            core->index = index;
        }
    }
}

// From `cycle` on, a core that has nothing to run is in `state`.
typedef struct {
    int64_t cycle;
    CoreState state;
} Spell;

typedef VEC(Spell) Spells;

// Lists why an AICPU has no task of this kind to offer, over the run.
static Spells list_spells(const Engine *engine, CoreKind kind)
{
    Spells spells = {0};
    VEC_PUSH(&spells, (Spell){0, CORE_STATE_NO_WORK});
    VEC_EACH (window, &engine->windows) {
        int64_t last_ready_cycle = -1;
        for (uint32_t task = window->first_task; task < window->end_task; task++)
            if (task_routine(engine, task)->core_kind == kind)
                last_ready_cycle = max_i64(last_ready_cycle, engine->tasks[task].ready.cycle);
        if (last_ready_cycle < 0)
            continue;
        VEC_LAST(&spells).state = CORE_STATE_STITCH;
        // Where windows overlap, this spell may begin before the last one does, and cancels it.
        VEC_PUSH(&spells, (Spell){window->open_cycle, CORE_STATE_DEPENDENCIES});
        VEC_PUSH(&spells, (Spell){last_ready_cycle, CORE_STATE_NO_WORK});
    }
    return spells;
}

// This clock walks along one core's time.
typedef struct {
    CoreResult *result;
    int64_t cycle;
    const Spells *spells;
    size_t spell;
    const Window *window;
} CoreClock;

// Returns the cycles that it gave to `state`.
static int64_t spend(CoreClock *clock, CoreState state, int64_t until_cycle)
{
    const int64_t cycles = max_i64(0, until_cycle - clock->cycle);
    clock->result->cycles[state] += cycles;
    clock->cycle += cycles;
    return cycles;
}

static void spend_spells(CoreClock *clock, int64_t until_cycle)
{
    const Spell *spells = clock->spells->items;
    for (; clock->spell + 1 < clock->spells->count; clock->spell++) {
        const int64_t end_cycle = spells[clock->spell + 1].cycle;
        if (end_cycle > until_cycle)
            break;
        spend(clock, spells[clock->spell].state, end_cycle);
    }
    spend(clock, spells[clock->spell].state, until_cycle);
}

static void spend_waiting_for(const Engine *engine, CoreClock *clock, uint32_t task)
{
    const TaskState *state = &engine->tasks[task];
    if (engine->aicpu) {
        spend_spells(clock, state->ready.cycle);
        spend(clock, CORE_STATE_DISPATCH, state->start_cycle);
        return;
    }
    assert(clock->window); // Every task lies in a window.
    while (task >= clock->window->end_task)
        clock->window++;
    spend(clock, CORE_STATE_STITCH, clock->window->open_cycle);
    spend(clock, CORE_STATE_DEPENDENCIES, state->start_cycle);
}

static Work work_less_skipped_rows(const Engine *engine, uint32_t task, const DecodedRoutine *code)
{
    const Chip *chip = engine->chip;
    const Routine *routine = task_routine(engine, task);
    Work work = code->work;
    int64_t *pipe_cycles = work.pipe_cycles[routine->core_kind];
    VEC_EACH (index, &code->skipping) {
        const Instr *move = &routine->instrs[*index];
        const ChosenRow *rows = row_log_at(engine->options->rows, engine->program, task, *index);
        int64_t skipped = 0;
        for (int64_t step = 0; step < indexed_move_rows(move); step++)
            skipped += rows[step].row == ROW_SKIPPED;
        const Instr row = indexed_move_row(move);
        pipe_cycles[instr_pipe(move)] -= skipped * instr_busy_cycles(chip, &row);
        pipe_cycles[PIPE_S] -=
            skipped * (scalar_load_cycles(chip, &move->src[2]) + chip->issue_cycles);
        if (move->dst.space == SPACE_L1)
            work.l1_load_bytes -= skipped * move->extent[DIM_COL] * dtype_bytes(move->dst.dtype);
    }
    return work;
}

// `counted_on` holds, by label, one more than the last core that was counted among its cores.
static void tally_task(const Engine *engine, CoreClock *clock, uint32_t task, uint32_t *counted_on)
{
    const Task *stated = &engine->program->tasks.items[task];
    const TaskState *state = &engine->tasks[task];
    const DecodedRoutine *code = &engine->routines[stated->routine];
    Work less_skipped;
    const Work *work = &code->work;
    if (code->skipping.count > 0) {
        less_skipped = work_less_skipped_rows(engine, task, code);
        work = &less_skipped;
    }
    const CoreKind kind = clock->result->kind;
    spend_waiting_for(engine, clock, task);
    const int64_t own_cycles = spend(clock, CORE_STATE_RUNNING, state->end_cycle);
    work_add(&clock->result->work, work);

    LabelResult *label = &engine->result->labels.items[stated->label];
    if (label->work.tasks == 0 || state->start_cycle < label->start_cycle)
        label->start_cycle = state->start_cycle;
    label->end_cycle = max_i64(label->end_cycle, state->end_cycle);
    work_add(&label->work, work);
    label->tasks[kind]++;
    label->task_cycles[kind] += own_cycles;
    label->longest_task_cycles = max_i64(label->longest_task_cycles, own_cycles);
    label->cores_used[kind] += counted_on[stated->label] != state->core + 1;
    counted_on[stated->label] = state->core + 1;

    if (engine->options->keep_tasks) {
        TaskResult *kept = &engine->result->tasks.items[task];
        kept->core = state->core;
        kept->last_dep = state->last_dep;
        kept->ready_cycle = state->ready.cycle;
        kept->dispatch_cycle = state->dispatch_cycle;
        kept->start_cycle = state->start_cycle;
        kept->end_cycle = state->end_cycle;
    }
}

static void tally_pipes(const Core *core, int64_t cycles)
{
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        PipeResult *result = &core->result->pipes[pipe];
        assert(core->pipes[pipe].accounted_cycle <= cycles);
        result->cycles[PIPE_STATE_IDLE] += cycles - core->pipes[pipe].accounted_cycle;
        result->busy_cycles = result->cycles[PIPE_STATE_WORKING] + result->cycles[PIPE_STATE_L2] +
                              result->cycles[PIPE_STATE_HBM];
    }
}

static void tally_core(const Engine *engine, const Core *core, const Spells *spells,
                       uint32_t *counted_on)
{
    const int64_t cycles = engine->result->cycles;
    const int64_t finish_cycle = cycles - engine->finish_cycles;
    CoreResult *result = core->result;
    CoreClock clock = {.result = result, .spells = spells, .window = engine->windows.items};
    spend(&clock, CORE_STATE_LAUNCH, core->launch_cycle);
    for (uint32_t task = core->first_task; task != NO_INDEX;
         task = engine->tasks[task].next_on_core)
        tally_task(engine, &clock, task, counted_on);
    result->active_cycles = clock.cycle - core->launch_cycle;
    result->scalar_cycles += result->work.instructions * engine->chip->issue_cycles;
    if (engine->aicpu)
        spend_spells(&clock, finish_cycle);
    const bool launched = engine->aicpu || core->first_task != NO_INDEX;
    spend(&clock, CORE_STATE_NO_WORK, launched ? finish_cycle : cycles);
    spend(&clock, CORE_STATE_LAUNCH, cycles);
    assert(clock.cycle == cycles);
    tally_pipes(core, cycles);
    work_add(&engine->result->work, &result->work);
}

static void tally_cores(const Engine *engine)
{
    uint32_t *counted_on = MEM_NEW(uint32_t, engine->program->labels.count);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        Spells spells = list_spells(engine, kind);
        for (uint32_t index = 0; index < engine->chip->cores[kind]; index++)
            tally_core(engine, &engine->cores[engine_core_index(engine, kind, index)], &spells,
                       counted_on);
        VEC_FREE(&spells);
    }
    free(counted_on);
}

static void tally_critical_path(Engine *engine, Stamp end)
{
    SimResult *result = engine->result;
    paths_keep_only(&engine->paths, end);
    for (size_t node = 1; node + 1 < engine->paths.nodes.count; node++) {
        PathSegment segment = paths_segment(&engine->paths, node);
        if (engine->paths.by_task && segment.label != NO_INDEX) {
            segment.task = segment.label;
            segment.label = engine->program->tasks.items[segment.task].label;
            result->tasks.items[segment.task].critical = true;
        }
        if (segment.label != NO_INDEX)
            result->labels.items[segment.label].critical_cycles += segment.cycles;
        VEC_PUSH(&result->critical_path, segment);
    }
}

static void tally_traffic(SimResult *result, const MemoryStats *stats)
{
    result->work.traffic = stats->total;
    result->inherited_writeback_bytes = stats->inherited_writeback_bytes;
    for (size_t i = 0; i < result->cores.count; i++)
        result->cores.items[i].work.traffic = stats->by_core.items[i];
    for (size_t i = 0; i < result->labels.count; i++)
        result->labels.items[i].work.traffic = stats->by_label.items[i];
    for (size_t i = 0; i < result->tensors.count; i++)
        result->tensors.items[i].traffic = stats->by_tensor.items[i];
    memcpy(result->handoffs, stats->handoffs, sizeof result->handoffs);
}

// Lays out the samples, merging the memory system's where the run is much longer than its traffic.
static void sample_hbm(SimResult *result, const MemoryStats *stats)
{
    const int64_t fine_cycles = max_i64(1, stats->sample_cycles);
    const int64_t merged = max_i64(1, ceil_div(ceil_div(result->cycles, fine_cycles), MAX_SAMPLES));
    result->sample_cycles = fine_cycles * merged;
    const int64_t count = max_i64(1, ceil_div(result->cycles, result->sample_cycles));
    VEC_OF_ZEROS(&result->samples, (size_t)count);
    for (size_t i = 0; i < stats->hbm_samples.count; i++) {
        Sample *sample = &result->samples.items[min_i64((int64_t)i / merged, count - 1)];
        sample->hbm_read_bytes += stats->hbm_samples.items[i].read_bytes;
        sample->hbm_write_bytes += stats->hbm_samples.items[i].write_bytes;
    }
}

// The count of ready tasks changes by this much within one sample.
typedef struct {
    int64_t change;
    int64_t weighted_cycles; // It sums each change times the cycles from the sample's start to it.
} ReadyChanges;

static void note_change(ReadyChanges *samples, int64_t sample_cycles, int64_t cycle, int64_t change)
{
    samples[cycle / sample_cycles].change += change;
    samples[cycle / sample_cycles].weighted_cycles += change * (cycle % sample_cycles);
}

static void sample_ready_tasks(const Engine *engine, CoreKind kind)
{
    SimResult *result = engine->result;
    const int64_t width = result->sample_cycles;
    ReadyChanges *changes = MEM_NEW(ReadyChanges, result->samples.count + 1);
    for (uint32_t task = 0; task < engine->program->tasks.count; task++) {
        if (task_routine(engine, task)->core_kind == kind) {
            note_change(changes, width, engine->tasks[task].ready.cycle, 1);
            note_change(changes, width, engine->tasks[task].start_cycle, -1);
        }
    }
    int64_t ready = 0;
    for (size_t i = 0; i < result->samples.count; i++) {
        const int64_t cycles = clamp_i64(result->cycles - (int64_t)i * width, 1, width);
        ready += changes[i].change;
        result->samples.items[i].ready_tasks[kind] =
            (double)ready - (double)changes[i].weighted_cycles / (double)cycles;
    }
    free(changes);
}

void tally_finish(Engine *engine, Stamp end, const MemoryStats *stats)
{
    SimResult *result = engine->result;
    result->cycles = end.cycle;
    result->windows = (int64_t)engine->windows.count;
    VEC_EACH (window, &engine->windows)
        result->largest_window = max_i64(result->largest_window, window->instances);
    VEC_EACH (tensor, &engine->program->tensors)
        if (tensor->role == ROLE_WORKSPACE)
            result->workspace_bytes += tensor_bytes(&tensor->type);
    tally_cores(engine);
    if (!engine->paths.is_skipped)
        tally_critical_path(engine, end);
    tally_traffic(result, stats);
    sample_hbm(result, stats);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        sample_ready_tasks(engine, kind);
}
