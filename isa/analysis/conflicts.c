#include "isa/analysis/conflicts.h"

#include "isa/analysis/footprint.h"
#include "isa/analysis/phases.h"
#include "isa/fused.h"

// Steps count the tasks in the order of the search from 1, so that 0 means never.
typedef struct {
    PitchVote vote;
    History *history;
    PhasesVec phases;
    size_t last_write_step; // It lies in this window or, if that has none, in an earlier one.
    size_t last_use_step;
    size_t marked_step;   // The task of this step was the last that was seen to write it.
    size_t searched_step; // Its history was last searched at this step.
    int64_t store_count;  // So many stores into it have been searched.
    bool has_commuting_stores;
} TensorState;

// Many indexed loads declare one range. While nothing is stored there, each meets the same writers,
// so the first can be a proxy for those, as after a batch of adds.
typedef struct {
    TaskAccess first;
    uint32_t latest_task, task_count;
    size_t writer_count;
} RangeReaders;

typedef struct {
    const Program *program;
    const uint32_t *order;
    bool audit;
    ConflictVisitor *visit;
    void *context;

    Footprint *footprints; // Each routine has one.
    TensorState *tensors;
    size_t window_first_step;
    Encounters encounters;
    VEC(RangeReaders) readers;
    Map readers_index;
} Search;

static uint32_t task_at(const Search *search, size_t step)
{
    return search->order ? search->order[step - 1] : (uint32_t)(step - 1);
}

static TensorState *arg_state(const Search *search, const Task *task, uint32_t arg)
{
    return &search->tensors[program_arg(search->program, task, arg)->tensor];
}

static void survey_tensors(Search *search)
{
    const Program *program = search->program;
    for (size_t step = 1; step <= program->tasks.count; step++) {
        const Task *task = &program->tasks.items[task_at(search, step)];
        VEC_EACH (access, &search->footprints[task->routine].brief) {
            TensorState *state = arg_state(search, task, access->arg);
            pitch_vote(&state->vote, &access->box);
            state->last_use_step = step;
            state->has_commuting_stores |=
                accesses_commute(access->access.kind, access->access.kind);
        }
    }
}

// Returns the step after the window's last.
static size_t open_window(Search *search, size_t first_step)
{
    const Program *program = search->program;
    const uint32_t window = program->tasks.items[task_at(search, first_step)].window;
    search->window_first_step = first_step;
    size_t step = first_step;
    for (; step <= program->tasks.count; step++) {
        const Task *task = &program->tasks.items[task_at(search, step)];
        if (task->window != window)
            break;
        for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++)
            if (search->footprints[task->routine].writes[arg])
                arg_state(search, task, arg)->last_write_step = step;
    }
    return step;
}

// Joined reads lose their order, which matters to a signal, and to a write through another argument
// that names the same tensor.
static const ArgAccesses *task_accesses(Search *search, const Task *task, size_t step)
{
    const Routine *routine = program_routine(search->program, task);
    const Footprint *footprint = &search->footprints[task->routine];
    if (routine->signal_count)
        return &footprint->all;
    for (uint32_t arg = 0; arg < routine->arg_count; arg++)
        if (footprint->writes[arg])
            arg_state(search, task, arg)->marked_step = step;
    for (uint32_t arg = 0; arg < routine->arg_count; arg++)
        if (!footprint->writes[arg] && arg_state(search, task, arg)->marked_step == step)
            return &footprint->all;
    return &footprint->brief;
}

static bool report_clashes(Search *search, uint32_t tensor, TaskAccess later)
{
    VEC_EACH (clash, &search->encounters.clashes) {
        const TaskAccess earlier = clash->earlier;
        const bool wanted =
            earlier.task != later.task || (search->audit && (earlier.instr != later.instr ||
                                                             earlier.by_scalar != later.by_scalar));
        if (wanted && !search->visit(search->context,
                                     &(Conflict){tensor, earlier, later, clash->offset_bytes}))
            return false;
    }
    return true;
}

// Counts the access among the readers of its range, and returns them. Any access but an indexed
// move's load of its rows gives NULL.
static RangeReaders *join_readers(Search *search, uint32_t tensor, const Box *box,
                                  TaskAccess access)
{
    const Program *program = search->program;
    const Routine *routine = program_routine(program, &program->tasks.items[access.task]);
    if (access.kind != ACCESS_READ || access.by_scalar ||
        routine->instrs[access.instr].op != OP_INDEXED_MOVE)
        return NULL;
    int64_t key[5 + 2 * BOX_DIMS] = {tensor, search->tensors[tensor].store_count,
                                     (int64_t)search->window_first_step, box->offset_bytes,
                                     box->run_bytes};
    memcpy(&key[5], box->count, (size_t)box->dims * sizeof *key);
    memcpy(&key[5 + BOX_DIMS], box->stride_bytes, (size_t)box->dims * sizeof *key);
    uint32_t *index = map_entry(&search->readers_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)search->readers.count;
        VEC_PUSH(&search->readers, (RangeReaders){.first = access, .latest_task = NO_INDEX});
    }
    RangeReaders *readers = &search->readers.items[*index];
    readers->task_count += readers->latest_task != access.task;
    readers->latest_task = access.task;
    return readers;
}

static bool follows_first_reader(const Search *search, const RangeReaders *readers)
{
    const Encounters *met = &search->encounters;
    return met->follows && readers->writer_count >= LONG_BATCH_TASKS &&
           readers->task_count > LONG_BATCH_TASKS &&
           met->follows(met->context, readers->first, readers->latest_task);
}

// Only the static scheduler takes the same time without the dependencies that others imply.
static bool should_have_phases(const Search *search, const TensorState *state,
                               const RangeReaders *readers)
{
    return search->program->scheduler == SCHED_STATIC && !state->has_commuting_stores &&
           readers->writer_count >= LONG_BATCH_TASKS;
}

static bool search_phase_of_loads(Search *search, uint32_t tensor, Phases *phases,
                                  RangeReaders *readers, TaskAccess load)
{
    History *whole = search->tensors[tensor].history;
    Encounters *met = &search->encounters;
    // Whether a proxy is due depends on all the writers, and not only on the latest phase's.
    if (readers->task_count > LONG_BATCH_TASKS && readers->writer_count == 0) {
        history_access(whole, &phases->range, load, false, met);
        readers->writer_count = met->clashes.count;
    }
    VEC_PUSH(&phases->loads, load);
    if (follows_first_reader(search, readers))
        return true;
    history_access(phases->latest ? phases->latest : whole, &phases->range, load, false, met);
    return report_clashes(search, tensor, load);
}

static bool search_phases_of_writes(Search *search, uint32_t tensor, const Box *box,
                                    TaskAccess write)
{
    TensorState *state = &search->tensors[tensor];
    VEC_EACH (phases, &state->phases) {
        if (!boxes_overlap(&phases->range, box))
            continue;
        phases_write(phases, &state->vote, box, write, &search->encounters);
        if (!report_clashes(search, tensor, write))
            return false;
    }
    return true;
}

static void ready_history(const Search *search, TensorState *state, size_t step)
{
    if (!state->history)
        state->history = history_new(&state->vote);
    if (state->searched_step < search->window_first_step) {
        history_end_window(state->history);
        phases_free(&state->phases);
    }
    state->searched_step = step;
}

static bool search_access(Search *search, size_t step, uint32_t task, const ArgAccess *access)
{
    const Program *program = search->program;
    const TaskAccess later = {task, access->access.instr, access->access.kind,
                              access->access.by_scalar};
    const Argument *arg = program_arg(program, &program->tasks.items[task], access->arg);
    TensorState *state = &search->tensors[arg->tensor];
    const bool needs_writer = search->audit &&
                              (later.kind == ACCESS_READ || later.kind == ACCESS_ATOMIC) &&
                              program->tensors.items[arg->tensor].role == ROLE_WORKSPACE;
    if (state->last_write_step < search->window_first_step && !needs_writer)
        return true;

    ready_history(search, state, step);
    // After the last write, a read is worth remembering only as a proxy.
    const bool precedes_write = step <= state->last_write_step;
    const bool remember = precedes_write || state->has_commuting_stores;
    Box box = access->box;
    box.offset_bytes += arg->offset_bytes;
    state->store_count += later.kind != ACCESS_READ;
    RangeReaders *readers = join_readers(search, arg->tensor, &box, later);
    Phases *phases = readers ? phases_find(&state->phases, &box) : NULL;
    if (phases)
        return search_phase_of_loads(search, arg->tensor, phases, readers, later);
    if (later.kind == ACCESS_WRITE && !search_phases_of_writes(search, arg->tensor, &box, later))
        return false;

    Encounters *met = &search->encounters;
    const bool is_covered = readers && follows_first_reader(search, readers);
    // The readers before a covered one have made its batch long already.
    if (!is_covered || precedes_write)
        history_access(state->history, &box, later, remember, met);
    if (is_covered)
        return true;
    if (readers && readers->task_count == 1) {
        readers->writer_count = met->clashes.count;
        if (remember && should_have_phases(search, state, readers))
            phases_start(&state->phases, &box);
    }
    if (needs_writer && met->met_unwritten &&
        !search->visit(
            search->context,
            &(Conflict){arg->tensor, {.task = NO_INDEX}, later, met->unwritten_offset_bytes}))
        return false;
    return report_clashes(search, arg->tensor, later);
}

static void drop_history(TensorState *state)
{
    history_free(state->history);
    state->history = NULL;
    phases_free(&state->phases);
}

static void drop_finished_histories(Search *search, size_t step)
{
    const Task *task = &search->program->tasks.items[task_at(search, step)];
    for (uint32_t arg = 0; arg < program_routine(search->program, task)->arg_count; arg++) {
        TensorState *state = arg_state(search, task, arg);
        if (state->last_use_step == step)
            drop_history(state);
    }
}

// The accesses of all its parts are searched together, at the step of the first.
static bool search_fused_task(Search *search, size_t step, const FusedTask *fused)
{
    if (task_at(search, step) != fused->first_task)
        return true;
    ArgAccesses accesses = fused_accesses(search->program, fused, search->footprints);
    bool going = true;
    VEC_EACH (access, &accesses)
        going = going && search_access(search, step, access->access.task, access);
    VEC_FREE(&accesses);
    return going;
}

static bool search_task(Search *search, size_t step)
{
    const uint32_t task = task_at(search, step);
    const FusedTask *fused = program_fused_task(search->program, task);
    if (fused)
        return search_fused_task(search, step, fused);
    const ArgAccesses *accesses = task_accesses(search, &search->program->tasks.items[task], step);
    VEC_EACH (access, accesses)
        if (!search_access(search, step, task, access))
            return false;
    return true;
}

static bool run_search(Search search)
{
    const Program *program = search.program;
    search.tensors = MEM_NEW(TensorState, program->tensors.count);
    search.footprints = MEM_NEW(Footprint, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++)
        search.footprints[i] = routine_footprint(&program->routines.items[i]);
    survey_tensors(&search);

    bool going = true;
    for (size_t step = 1, window_end = 1; going && step <= program->tasks.count; step++) {
        if (step == window_end)
            window_end = open_window(&search, step);
        going = search_task(&search, step);
        drop_finished_histories(&search, step);
    }

    for (size_t i = 0; i < program->routines.count; i++)
        footprint_free(&search.footprints[i]);
    for (size_t i = 0; i < program->tensors.count; i++)
        drop_history(&search.tensors[i]);
    free(search.footprints);
    free(search.tensors);
    VEC_FREE(&search.encounters.clashes);
    VEC_FREE(&search.readers);
    map_free(&search.readers_index);
    return going;
}

bool program_find_conflicts(const Program *program, const uint32_t *order, ConflictVisitor *visit,
                            ProxyTest *follows, void *context)
{
    return run_search((Search){.program = program,
                               .order = order,
                               .visit = visit,
                               .context = context,
                               .encounters = {.follows = follows, .context = context}});
}

bool program_audit_accesses(const Program *program, const uint32_t *order, ConflictVisitor *visit,
                            ProxyTest *follows, void *context)
{
    return run_search((Search){.program = program,
                               .order = order,
                               .audit = true,
                               .visit = visit,
                               .context = context,
                               .encounters = {.follows = follows, .context = context}});
}
