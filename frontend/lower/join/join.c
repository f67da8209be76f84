#include "frontend/lower/join/join.h"

#include "base/heap.h"
#include "frontend/lower/join/rules.h"
#include "frontend/lower/layout/disjoint_sets.h"
#include "frontend/lower/routine/instrs.h"

// A task's place in the new list.
typedef struct {
    uint32_t family_rank, train, task;
} Place;

typedef VEC(Place) Places;

static int compare_places(const void *a, const void *b)
{
    const Place *x = a, *y = b;
    if (x->family_rank != y->family_rank)
        return compare_i64(x->family_rank, y->family_rank);
    return x->train != y->train ? compare_i64(x->train, y->train) : compare_i64(x->task, y->task);
}

// Numbers the families producers first, and otherwise in their old order. The caller frees this.
static uint32_t *rank_families(Families *families)
{
    uint32_t *ranks = MEM_NEW(uint32_t, families->list.count), *waits = count_waits(families);
    Heap ready = {0};
    IndexVec released = {0};
    for (uint32_t index = 0; index < families->list.count; index++)
        if (family_stands(families, index) && waits[index] == 0)
            heap_push(&ready, index, index);
    for (uint32_t rank = 0; ready.count; rank++) {
        const uint32_t index = heap_pop(&ready).index;
        ranks[index] = rank;
        released.count = 0;
        release_followers(families, index, waits, &released);
        VEC_EACH (follower, &released)
            heap_push(&ready, *follower, *follower);
    }
    VEC_FREE(&released);
    VEC_FREE(&ready);
    free(waits);
    return ranks;
}

static Places place_tasks(Families *families, size_t task_count)
{
    uint32_t *ranks = rank_families(families);
    Places places = {0};
    for (uint32_t task = 0; task < task_count; task++)
        VEC_PUSH(&places, (Place){ranks[family_of_task(families, task)],
                                  sets_find(families->trains, task), task});
    VEC_SORT(&places, compare_places);
    free(ranks);
    return places;
}

// Each part was laid out as if it had the core to itself, so a barrier of all pipes parts them.
static uint32_t add_joined_routine(Program *program, const IndexVec *parts)
{
    InstrVec instrs = {0};
    Routine joined = {.core_kind = program->routines.items[parts->items[0]].core_kind};
    VEC_EACH (index, parts) {
        const Routine *part = &program->routines.items[*index];
        if (index != parts->items)
            VEC_PUSH(&instrs,
                     (Instr){.op = OP_BARRIER, .pipe = PIPE_ALL, .site = part->instrs[0].site});
        for (uint32_t i = 0; i < part->instr_count; i++) {
            Instr instr = part->instrs[i];
            if (instr.op == OP_SIGNAL)
                instr.id += joined.signal_count;
            for (int32_t j = 0; j < OPERAND_COUNT; j++)
                if (operand_at(&instr, j)->space == SPACE_GM)
                    operand_at(&instr, j)->arg += joined.arg_count;
            VEC_PUSH(&instrs, instr);
        }
        joined.arg_count += part->arg_count;
        joined.signal_count += part->signal_count;
    }
    const ShortText name =
        short_printf("%s%zu", core_kind_names[joined.core_kind], program->routines.count);
    joined.name = name.text;
    joined.instrs = instrs.items;
    joined.instr_count = (uint32_t)instrs.count;
    const uint32_t added = program_add_routine(program, &joined);
    VEC_FREE(&instrs);
    return added;
}

// The program and the table are filled anew from the old tasks.
typedef struct {
    TaskTable *table, old_table;
    Program *program, old;
    Map routine_index;
} Splicer;

static void copy_index_origins(Splicer *splicer, uint32_t task)
{
    const Program *old = &splicer->old;
    const size_t end = task + 1 < old->tasks.count ? old->tasks.items[task + 1].first_index_origin
                                                   : old->index_origins.count;
    for (size_t i = old->tasks.items[task].first_index_origin; i < end; i++)
        VEC_PUSH(&splicer->program->index_origins, old->index_origins.items[i]);
}

static uint32_t routine_for(Splicer *splicer, const IndexVec *parts)
{
    if (parts->count == 1)
        return parts->items[0];
    uint32_t *index =
        map_entry(&splicer->routine_index, parts->items, parts->count * sizeof *parts->items);
    if (*index == NO_INDEX)
        *index = add_joined_routine(splicer->program, parts);
    return *index;
}

// The new task takes the label, the line and the options of its longest part.
static void add_train(Splicer *splicer, const Place *first, const Place *end)
{
    Program *program = splicer->program;
    const uint32_t first_index_origin = (uint32_t)program->index_origins.count;
    VEC(Argument) args = {0};
    IndexVec routines = {0};
    uint32_t longest = first->task;
    int64_t cycles = 0;
    for (const Place *place = first; place < end; place++) {
        const Task *part = &splicer->old.tasks.items[place->task];
        for (uint32_t arg = 0; arg < program_routine(program, part)->arg_count; arg++)
            VEC_PUSH(&args, *program_arg(&splicer->old, part, arg));
        VEC_PUSH(&routines, part->routine);
        copy_index_origins(splicer, place->task);
        const int64_t own_cycles = facts_of(&splicer->old_table, place->task)->cycles;
        cycles += own_cycles;
        if (own_cycles > facts_of(&splicer->old_table, longest)->cycles)
            longest = place->task;
    }
    Task task = splicer->old.tasks.items[longest];
    task.routine = routine_for(splicer, &routines);
    task.first_index_origin = first_index_origin;
    program_add_task(program, &task, args.items, NULL);
    VEC_PUSH(&splicer->table->tasks, *facts_of(&splicer->old_table, longest));
    VEC_LAST(&splicer->table->tasks).cycles = cycles;
    VEC_FREE(&routines);
    VEC_FREE(&args);
}

static bool splice(const Places *places, TaskTable *table, Program *program, Diag *diag)
{
    Splicer splicer = {
        .table = table,
        .old_table = {.tasks = table->tasks},
        .program = program,
        .old = {.tasks = program->tasks,
                .args = program->args,
                .index_origins = program->index_origins},
    };
    memset(&table->tasks, 0, sizeof table->tasks);
    memset(&program->tasks, 0, sizeof program->tasks);
    memset(&program->args, 0, sizeof program->args);
    memset(&program->index_origins, 0, sizeof program->index_origins);
    bool ok = true;
    const Place *last = places->items + places->count;
    for (const Place *first = places->items, *end = first; ok && first < last; first = end) {
        while (end < last && end->train == first->train)
            end++;
        add_train(&splicer, first, end);
        ok = program_fits_host(program, program_site_at(program, VEC_LAST(&program->tasks).site),
                               diag);
    }
    VEC_FREE(&splicer.old_table.tasks);
    VEC_FREE(&splicer.old.tasks);
    VEC_FREE(&splicer.old.args);
    VEC_FREE(&splicer.old.index_origins);
    map_free(&splicer.routine_index);
    return ok;
}

static void drop_unused_routines(Program *program)
{
    bool *is_used = MEM_NEW(bool, program->routines.count);
    uint32_t *new_index = MEM_NEW(uint32_t, program->routines.count), kept = 0;
    VEC_EACH (task, &program->tasks)
        is_used[task->routine] = true;
    for (size_t i = 0; i < program->routines.count; i++) {
        new_index[i] = kept;
        if (is_used[i])
            program->routines.items[kept++] = program->routines.items[i];
        else
            program->instr_count -= program->routines.items[i].instr_count;
    }
    program->routines.count = kept;
    VEC_EACH (task, &program->tasks)
        task->routine = new_index[task->routine];
    free(new_index);
    free(is_used);
}

bool join_tasks(TaskTable *table, Program *program, Diag *diag)
{
    Families families = find_families(table, program, diag);
    bool ok = diag_ok(diag);
    if (ok && join_by_rules(table, &families)) {
        Places places = place_tasks(&families, program->tasks.count);
        ok = splice(&places, table, program, diag);
        drop_unused_routines(program);
        VEC_FREE(&places);
    }
    families_free(&families);
    return ok;
}
