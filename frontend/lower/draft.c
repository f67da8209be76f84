#include "frontend/lower/draft.h"

#include "frontend/graph/ops.h"
#include "frontend/lower/pieces.h"
#include "frontend/lower/sync.h"
#include "isa/cost/cost.h"

uint32_t argument_for(Arguments *args, const Lowering *lw, NodeId id, uint32_t role,
                      int64_t offset_bytes)
{
    const uint32_t key[] = {id, role};
    uint32_t *index = map_entry(&args->index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)args->list.count;
        VEC_PUSH(&args->list, (Argument){storage_of(lw, id), offset_bytes});
    }
    Argument *arg = &args->list.items[*index];
    arg->offset_bytes = min_i64(arg->offset_bytes, offset_bytes);
    return *index;
}

void arguments_free(Arguments *args)
{
    VEC_FREE(&args->list);
    map_free(&args->index);
}

uint32_t find_routine(const Lowering *lw, const RoutineKey *key)
{
    return map_get(&lw->routine_index, key->items, key->count * sizeof *key->items);
}

// The busiest pipe's time: the others overlap it.
static int64_t estimate_cycles(const Chip *chip, const InstrVec *instrs)
{
    int64_t busy[PIPE_COUNT] = {0}, longest = 1;
    VEC_EACH (instr, instrs) {
        const Pipe pipe = instr_pipe(instr);
        busy[pipe] += instr_busy_cycles(chip, instr);
        if (pipe == PIPE_V)
            busy[pipe] += instr_latency_cycles(chip, instr);
        longest = max_i64(longest, busy[pipe]);
    }
    return longest;
}

uint32_t add_routine(Lowering *lw, const RoutineKey *key, const LoweredValue *lead,
                     InstrVec *instrs, const Arguments *args, RoutineFacts facts)
{
    const uint32_t spill_arg = (uint32_t)args->list.count;
    const CoreKind kind = group_at(lw, lead->group)->core_kind;
    facts.cycles = estimate_cycles(lw->chip, instrs);
    synchronise(instrs, lw->chip, spill_arg);
    const uint32_t signal_count = add_signals(
        instrs, lead->node.tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING], spill_arg);
    const ShortText name =
        short_printf("%s%zu", core_kind_names[kind], lw->program->routines.count);
    const Routine routine = {
        .name = name.text,
        .core_kind = kind,
        .arg_count = spill_arg + (facts.spill_bytes > 0),
        .signal_count = signal_count,
        .instr_count = (uint32_t)instrs->count,
        .instrs = instrs->items,
    };
    const uint32_t index = program_add_routine(lw->program, &routine);
    VEC_PUSH(&lw->routine_facts, facts);
    *map_entry(&lw->routine_index, key->items, key->count * sizeof *key->items) = index;
    return index;
}

void add_task(Lowering *lw, uint32_t routine, const LoweredValue *lead, Arguments *args)
{
    const uint32_t first_scratch = (uint32_t)lw->graph->tensors.count;
    const RoutineFacts *facts = &lw->routine_facts.items[routine];
    if (facts->spill_bytes) {
        VEC_PUSH(&args->list, (Argument){first_scratch + (uint32_t)lw->scratches.count, 0});
        VEC_PUSH(&lw->scratches, (Scratch){.dtype = DTYPE_INT8,
                                           .size_bytes = facts->spill_bytes,
                                           .site = lead->site,
                                           .label = lead->label,
                                           .first_task = NO_INDEX,
                                           .is_spill = true});
    }
    const Task task = {
        .routine = routine, .label = lead->label, .site = lead->site, .core = NO_INDEX};
    const uint32_t index = program_add_task(lw->program, &task, args->list.items, NULL);
    VEC_PUSH(&lw->origins, (TaskOrigin){lead->node.instance, NO_INDEX, 0, lead->node.tuning});
    lw->program->labels.items[lead->label].single_buffered |= facts->single_buffered;
    VEC_EACH (arg, &args->list) {
        if (arg->tensor < first_scratch)
            continue;
        Scratch *scratch = &lw->scratches.items[arg->tensor - first_scratch];
        if (scratch->first_task == NO_INDEX)
            scratch->first_task = index;
        scratch->last_task = index;
    }
}

bool check_task_length(const Lowering *lw, int64_t instr_count, const LoweredValue *lead)
{
    return instr_count <= MAX_TASK_INSTRS ||
           diag_invalid(lw->diag, lead->node.site,
                        "one task of this %s needs more than the limit of %d instructions; use a "
                        "larger tile along the axis that it sums over, or merge fewer subgraphs",
                        node_name(&lead->node), MAX_TASK_INSTRS);
}

bool emit_tasks(Lowering *lw)
{
    for (size_t i = 0; i < lw->group_order.count; i++) {
        const Group *group = group_at(lw, lw->group_order.items[i]);
        if (!(group->core_kind == CORE_CUBE ? emit_cube_tasks : emit_vector_tasks)(lw, group))
            return false;
        diag_progress(lw->diag, "compiling", i + 1, lw->group_order.count);
    }
    return true;
}
