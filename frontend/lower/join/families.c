#include "frontend/lower/join/families.h"

#include "frontend/lower/layout/disjoint_sets.h"

enum { OP_WEIGHT = 10, BYTES_PER_WEIGHT = 256 };

static int64_t largest_operand_bytes(const Instr *instr)
{
    int64_t largest = 1;
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = instr_operand(instr, i);
        // An indexed move declares a far wider range of GM than it touches.
        if (operand->space == SPACE_NONE || operand->space == SPACE_IMMEDIATE ||
            operand->space == SPACE_GM)
            continue;
        int64_t extent[DIM_COUNT];
        instr_operand_extent(instr, operand, extent);
        largest = max_i64(largest, extent[DIM_PLANE] * extent[DIM_ROW] * extent[DIM_COL] *
                                       dtype_bytes(operand->dtype));
    }
    return largest;
}

// Returns PyPTO's rough measure of work: 10 for each op, and 1 for each 256 bytes past its first.
static int64_t routine_weight(const Routine *routine)
{
    int64_t weight = 0;
    for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
         instr++)
        if (!opcode_orders(instr->op))
            weight += OP_WEIGHT + (largest_operand_bytes(instr) - 1) / BYTES_PER_WEIGHT;
    return weight;
}

static bool starts_family(const TaskTable *table, uint32_t task)
{
    const TaskFacts *facts = facts_of(table, task);
    return task == 0 || facts->root != facts[-1].root || facts->sequel != facts[-1].sequel;
}

static bool has_two_on_a_kind(const TaskTable *table, const Program *program)
{
    uint32_t last_instance[CORE_KIND_COUNT] = {NO_INDEX, NO_INDEX};
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        if (!starts_family(table, task))
            continue;
        const CoreKind kind = program_routine(program, &program->tasks.items[task])->core_kind;
        if (last_instance[kind] == facts_of(table, task)->instance)
            return true;
        last_instance[kind] = facts_of(table, task)->instance;
    }
    return false;
}

static void list_families(const TaskTable *table, const Program *program, Families *families)
{
    int64_t *weights = MEM_NEW(int64_t, program->routines.count);
    int64_t *instance_weights = MEM_NEW(int64_t, table->graph->instances.count);
    for (size_t i = 0; i < program->routines.count; i++)
        weights[i] = routine_weight(&program->routines.items[i]);
    for (uint32_t index = 0; index < program->tasks.count; index++) {
        const Task *task = &program->tasks.items[index];
        const Routine *routine = program_routine(program, task);
        const TaskFacts *facts = facts_of(table, index);
        if (starts_family(table, index))
            VEC_PUSH(&families->list, (Family){.first_task = index,
                                               .core_kind = routine->core_kind,
                                               .tuning = facts->tuning,
                                               .scope_id = facts->scope_id});
        Family *family = &VEC_LAST(&families->list);
        family->train_count++;
        family->weight = max_i64(family->weight, weights[task->routine]);
        family->instr_count = max_i64(family->instr_count, routine->instr_count);
        families->first_family_of_task[index] = (uint32_t)families->list.count - 1;
        instance_weights[facts->instance] += weights[task->routine];
    }
    VEC_EACH (family, &families->list)
        family->instance_weight = instance_weights[facts_of(table, family->first_task)->instance];
    free(instance_weights);
    free(weights);
}

// Links a sketch of the program, in which each scratch is a tensor and each instance a window.
static bool find_task_edges(const TaskTable *table, const Program *program, TaskPairs *edges,
                            Diag *diag)
{
    Program sketch = {
        .routines = program->routines, .args = program->args, .sites = program->sites};
    VEC_OF_ZEROS(&sketch.tensors, table->graph->tensors.count + table->scratches.count);
    for (uint32_t task = 0; task < program->tasks.count; task++) {
        VEC_PUSH(&sketch.tasks, program->tasks.items[task]);
        VEC_LAST(&sketch.tasks).window = facts_of(table, task)->instance;
    }
    const bool ok = link_tasks(&sketch, MAX_DEPENDENCIES, edges, diag);
    for (uint32_t task = 0; ok && task < sketch.tasks.count; task++)
        for (uint32_t i = 0; i < sketch.tasks.items[task].dep_count; i++)
            VEC_PUSH(edges,
                     (TaskPair){program_dep(&sketch, &sketch.tasks.items[task], i)->task, task});
    VEC_FREE(&sketch.deps);
    VEC_FREE(&sketch.tasks);
    VEC_FREE(&sketch.tensors);
    return ok;
}

Families find_families(const TaskTable *table, const Program *program, Diag *diag)
{
    TaskPairs edges = {0};
    if (!has_two_on_a_kind(table, program) || !find_task_edges(table, program, &edges, diag)) {
        VEC_FREE(&edges);
        return (Families){0};
    }
    Families families = {.trains = MEM_NEW(uint32_t, program->tasks.count),
                         .first_family_of_task = MEM_NEW(uint32_t, program->tasks.count)};
    list_families(table, program, &families);
    families.family_sets = MEM_NEW(uint32_t, families.list.count);
    sets_reset(families.family_sets, families.list.count);
    sets_reset(families.trains, program->tasks.count);

    VEC_EACH (edge, &edges) {
        Family *from = &families.list.items[families.first_family_of_task[edge->earlier]];
        Family *to = &families.list.items[families.first_family_of_task[edge->later]];
        if (from == to) {
            from->is_tangled = true;
        } else {
            VEC_PUSH(&from->edges[EDGES_OUT], *edge);
            VEC_PUSH(&to->edges[EDGES_IN], *edge);
        }
    }
    VEC_FREE(&edges);
    return families;
}

void families_free(Families *families)
{
    VEC_EACH (family, &families->list)
        for (EdgeSide side = 0; side < EDGE_SIDE_COUNT; side++)
            VEC_FREE(&family->edges[side]);
    VEC_FREE(&families->list);
    free(families->family_sets);
    free(families->trains);
    free(families->first_family_of_task);
}

uint32_t family_of_task(Families *families, uint32_t task)
{
    return sets_find(families->family_sets, families->first_family_of_task[task]);
}

uint32_t sole_neighbour(Families *families, uint32_t index, EdgeSide side)
{
    TaskPairs *edges = &families->list.items[index].edges[side];
    uint32_t sole = NO_INDEX;
    for (size_t i = 0; i < edges->count;) {
        const uint32_t other = family_of_task(families, far_task(&edges->items[i], side));
        if (other == index) { // Dropping it spares later searches.
            const TaskPair last = VEC_POP(edges);
            edges->items[i] = last;
        } else if (sole == NO_INDEX || sole == other) {
            sole = other;
            i++;
        } else {
            return NO_INDEX;
        }
    }
    return sole;
}

static bool is_in_contact(Families *families, Contact contact, const TaskPair *edge)
{
    return family_of_task(families, far_task(edge, contact.side)) == contact.other;
}

bool families_touch(Families *families, Contact contact)
{
    VEC_EACH (edge, &families->list.items[contact.own].edges[contact.side])
        if (is_in_contact(families, contact, edge))
            return true;
    return false;
}

// Tells whether each train of `larger`, which is one of the two, meets exactly one of the other's.
static bool each_meets_one(Families *families, Contact contact, uint32_t larger)
{
    const bool is_earlier = (larger == contact.other) == (contact.side == EDGES_IN);
    Map partners = {0};
    int64_t met = 0;
    bool is_single = true;
    VEC_EACH (edge, &families->list.items[contact.own].edges[contact.side]) {
        if (!is_single || !is_in_contact(families, contact, edge))
            continue;
        const uint32_t earlier = sets_find(families->trains, edge->earlier);
        const uint32_t later = sets_find(families->trains, edge->later);
        uint32_t *partner = map_entry(&partners, is_earlier ? &earlier : &later, sizeof later);
        const uint32_t found = is_earlier ? later : earlier;
        met += *partner == NO_INDEX;
        is_single = *partner == NO_INDEX || *partner == found;
        *partner = found;
    }
    map_free(&partners);
    return is_single && met == families->list.items[larger].train_count;
}

bool trains_nest(Families *families, Contact contact)
{
    const int64_t own = families->list.items[contact.own].train_count;
    const int64_t other = families->list.items[contact.other].train_count;
    return (own < other || each_meets_one(families, contact, contact.own)) &&
           (other < own || each_meets_one(families, contact, contact.other));
}

int64_t joined_weight(const Family *one, const Family *other)
{
    const int64_t trains = min_i64(one->train_count, other->train_count);
    return one->weight * (one->train_count / trains) +
           other->weight * (other->train_count / trains);
}

// The longer list takes in the shorter, so that no edge is copied often.
static TaskPairs take_both(TaskPairs *one, TaskPairs *other)
{
    TaskPairs *shorter = one->count < other->count ? one : other;
    TaskPairs both = shorter == one ? *other : *one;
    VEC_EACH (edge, shorter)
        VEC_PUSH(&both, *edge);
    VEC_FREE(shorter);
    *one = *other = (TaskPairs){0};
    return both;
}

uint32_t join_families(Families *families, Contact contact)
{
    Family *own = &families->list.items[contact.own], *other = &families->list.items[contact.other];
    Family joined = own->scope_id != NO_SCOPE ? *own : *other;
    joined.first_task = (uint32_t)min_i64(own->first_task, other->first_task);
    joined.weight = joined_weight(own, other);
    joined.train_count = own->train_count + other->train_count;
    if (joined.train_count == 2) { // These need no edge between them.
        sets_join(families->trains, own->first_task, other->first_task);
        joined.train_count = 1;
    }
    VEC_EACH (edge, &own->edges[contact.side]) {
        if (is_in_contact(families, contact, edge) &&
            sets_find(families->trains, edge->earlier) !=
                sets_find(families->trains, edge->later)) {
            sets_join(families->trains, edge->earlier, edge->later);
            joined.train_count--;
        }
    }
    joined.instr_count = own->instr_count * ceil_div(own->train_count, joined.train_count) +
                         other->instr_count * ceil_div(other->train_count, joined.train_count);
    for (EdgeSide side = 0; side < EDGE_SIDE_COUNT; side++)
        joined.edges[side] = take_both(&own->edges[side], &other->edges[side]);
    sets_join(families->family_sets, contact.own, contact.other);
    const uint32_t index = sets_find(families->family_sets, contact.own);
    families->list.items[index] = joined;
    return index;
}

uint32_t *count_waits(Families *families)
{
    uint32_t *waits = MEM_NEW(uint32_t, families->list.count);
    for (uint32_t index = 0; index < families->list.count; index++)
        VEC_EACH (edge, &families->list.items[index].edges[EDGES_IN])
            waits[index] += family_of_task(families, edge->earlier) != index;
    return waits;
}

void release_followers(Families *families, uint32_t index, uint32_t *waits, IndexVec *ready)
{
    VEC_EACH (edge, &families->list.items[index].edges[EDGES_OUT]) {
        const uint32_t follower = family_of_task(families, edge->later);
        if (follower != index && --waits[follower] == 0)
            VEC_PUSH(ready, follower);
    }
}
