#include "sim/values/excerpt.h"

#include "isa/analysis/order.h"
#include "isa/fused.h"
#include "sim/values/flows.h"

#include <assert.h>

// This is what a routine must do when certain of the arguments that it writes are needed.
typedef struct {
    const uint8_t *duties; // They are NULL if all are DUTY_SKIP.
    const bool *reads_arg;
} Cut;

typedef struct {
    bool is_studied, checks_indices;
    bool *writes_arg;
    bool has_flows;
    uint32_t *order; // It is NULL for the list's own.
    Flows flows;
} RoutineFacts;

typedef struct {
    const Program *program;
    Excerpt *excerpt;
    RoutineFacts *facts;
    VEC(Cut) cuts;
    Map cut_index;
    IndexVec key; // It holds a routine, and then its needed arguments.
} Cutter;

static void study(RoutineFacts *facts, const Routine *routine)
{
    facts->is_studied = true;
    facts->writes_arg = routine_written_args(routine);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        facts->checks_indices |= opcode_table[routine->instrs[i].op].index_sources != 0;
}

static void find_flows(RoutineFacts *facts, const Routine *routine)
{
    facts->has_flows = true;
    facts->order = routine_run_order(routine);
    facts->flows = routine_flows(routine, facts->order);
}

static bool needs_operand(const Instr *instr, Duty duty, uint32_t number)
{
    return duty == DUTY_RUN ||
           (duty == DUTY_CHECK && set_has(opcode_table[instr->op].index_sources, number));
}

static Cut cut_routine(Cutter *cutter, RoutineFacts *facts, const Routine *routine)
{
    Arena *arena = &cutter->excerpt->arena;
    uint8_t *duties = ARENA_NEW(arena, uint8_t, routine->instr_count);
    bool *reads_arg = ARENA_NEW(arena, bool, routine->arg_count);
    bool *needs_arg = MEM_NEW(bool, routine->arg_count);
    for (size_t i = 1; i < cutter->key.count; i++)
        needs_arg[cutter->key.items[i]] = true;
    if (!facts->has_flows)
        find_flows(facts, routine);

    size_t flow = facts->flows.count;
    for (uint32_t turn = routine->instr_count; turn-- > 0;) {
        const uint32_t index = instr_at_turn(facts->order, turn);
        const Instr *instr = &routine->instrs[index];
        if (instr->dst.space == SPACE_GM && needs_arg[instr->dst.arg])
            duties[index] = DUTY_RUN;
        else if (duties[index] == DUTY_SKIP && opcode_table[instr->op].index_sources)
            duties[index] = DUTY_CHECK;
        for (; flow > 0 && facts->flows.items[flow - 1].reader == index; flow--)
            if (needs_operand(instr, duties[index], facts->flows.items[flow - 1].operand))
                duties[facts->flows.items[flow - 1].writer] = DUTY_RUN;
        for (uint32_t source = 0; source < MAX_SOURCES; source++)
            if (instr->src[source].space == SPACE_GM && needs_operand(instr, duties[index], source))
                reads_arg[instr->src[source].arg] = true;
    }
    free(needs_arg);
    return (Cut){duties, reads_arg};
}

static Cut cut_task(Cutter *cutter, const Task *task)
{
    const Routine *routine = program_routine(cutter->program, task);
    RoutineFacts *facts = &cutter->facts[task->routine];
    if (!facts->is_studied)
        study(facts, routine);
    IndexVec *key = &cutter->key;
    key->count = 0;
    VEC_PUSH(key, task->routine);
    for (uint32_t arg = 0; arg < routine->arg_count; arg++)
        if (facts->writes_arg[arg] &&
            cutter->excerpt->needs_tensor[program_arg(cutter->program, task, arg)->tensor])
            VEC_PUSH(key, arg);
    if (key->count == 1 && !facts->checks_indices)
        return (Cut){0};
    uint32_t *index = map_entry(&cutter->cut_index, key->items, key->count * sizeof *key->items);
    if (*index == NO_INDEX) {
        *index = (uint32_t)cutter->cuts.count;
        const Cut cut = cut_routine(cutter, facts, routine);
        VEC_PUSH(&cutter->cuts, cut);
    }
    return cutter->cuts.items[*index];
}

// Gives a task its duties. Returns whether they need a tensor that nothing has needed so far.
static bool assign_duties(Cutter *cutter, uint32_t index)
{
    const Task *task = &cutter->program->tasks.items[index];
    const uint32_t arg_count = program_routine(cutter->program, task)->arg_count;
    const Cut cut = cut_task(cutter, task);
    cutter->excerpt->duties[index] = cut.duties;
    bool has_grown = false;
    for (uint32_t arg = 0; cut.duties && arg < arg_count; arg++) {
        bool *needs =
            &cutter->excerpt->needs_tensor[program_arg(cutter->program, task, arg)->tensor];
        has_grown |= cut.reads_arg[arg] && !*needs;
        *needs |= cut.reads_arg[arg];
    }
    return has_grown;
}

// A task may read back what it has written, and a part what any other has. So they are cut again
// until they need nothing new.
static void settle_duties(Cutter *cutter, uint32_t index)
{
    const FusedTask *fused = program_fused_task(cutter->program, index);
    if (fused && index != fused->first_task)
        return;
    const uint32_t end = fused ? fused_end_task(fused) : index + 1;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t task = index; task < end; task++)
            has_grown |= assign_duties(cutter, task);
    }
}

Excerpt excerpt_for_indices(const Program *program, uint32_t wanted)
{
    Excerpt excerpt = {.wanted = wanted,
                       .duties = MEM_NEW(const uint8_t *, program->tasks.count),
                       .needs_tensor = MEM_NEW(bool, program->tensors.count)};
    if (wanted != NO_INDEX)
        excerpt.needs_tensor[wanted] = true;
    Cutter cutter = {.program = program,
                     .excerpt = &excerpt,
                     .facts = MEM_NEW(RoutineFacts, program->routines.count)};
    uint32_t *order = program_task_order(program, &(Diag){0});
    assert(order);
    for (size_t position = program->tasks.count; position-- > 0;)
        settle_duties(&cutter, order[position]);

    free(order);
    for (size_t i = 0; i < program->routines.count; i++) {
        free(cutter.facts[i].writes_arg);
        free(cutter.facts[i].order);
        VEC_FREE(&cutter.facts[i].flows);
    }
    free(cutter.facts);
    VEC_FREE(&cutter.cuts);
    VEC_FREE(&cutter.key);
    map_free(&cutter.cut_index);
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    free((void *)excerpt->duties);
    free(excerpt->needs_tensor);
    arena_free(&excerpt->arena);
    *excerpt = (Excerpt){0};
}
