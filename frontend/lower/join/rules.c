#include "frontend/lower/join/rules.h"

#include "frontend/lower/routine/emitter.h"

enum { MAX_ROUNDS = 100 };

// The more work an instance has, the heavier PyPTO lets a subgraph grow.
static int64_t weight_limit(int64_t instance_weight)
{
    static const struct {
        int64_t below, limit;
    } steps[] = {{50000, 1536}, {290000, 10000}, {10000000, 150000}, {INT64_MAX, 5000000}};
    size_t step = 0;
    while (instance_weight >= steps[step].below)
        step++;
    return steps[step].limit;
}

static bool could_share_tasks(const Family *one, const Family *other)
{
    return one->core_kind == other->core_kind && !one->is_tangled && !other->is_tangled &&
           one->instr_count + other->instr_count <= MAX_TASK_INSTRS;
}

static bool share_scope(const Family *one, const Family *other)
{
    return could_share_tasks(one, other) && one->scope_id != NO_SCOPE &&
           one->scope_id == other->scope_id;
}

static bool admits(const Family *family, const Family *other)
{
    return family->scope_id == NO_SCOPE ||
           (other->scope_id == NO_SCOPE && family->tuning->option[OPTION_SG_MERGE_OUTSIDE]);
}

static bool may_join(Families *families, Contact contact)
{
    const Family *own = &families->list.items[contact.own];
    const Family *other = &families->list.items[contact.other];
    return could_share_tasks(own, other) && admits(own, other) && admits(other, own) &&
           joined_weight(own, other) <= weight_limit(own->instance_weight) &&
           trains_nest(families, contact);
}

// No path can lead through a third family between two that are next to each other in the list.
static void mend_scopes(const TaskTable *table, Families *families)
{
    for (uint32_t index = 1, last = 0; index < families->list.count; index++) {
        const Family *own = &families->list.items[index], *before = &families->list.items[last];
        const Contact contact = {index, last, EDGES_IN};
        const bool is_parallel = own->tuning->option[OPTION_SG_MERGE_PARALLEL] &&
                                 own->train_count + before->train_count == 2 &&
                                 facts_of(table, own->first_task)->instance ==
                                     facts_of(table, before->first_task)->instance;
        last = share_scope(own, before) && (is_parallel || families_touch(families, contact))
                   ? join_families(families, contact)
                   : index;
    }
}

static bool may_extend(Families *families, Contact contact)
{
    const Family *own = &families->list.items[contact.own];
    const Family *other = &families->list.items[contact.other];
    return share_scope(own, other) ||
           (own->scope_id == other->scope_id && own->train_count == other->train_count &&
            may_join(families, contact));
}

// Goes through the families breadth first. Each takes in those that waited for it last, if they
// match it one to one, and then those that waited for these.
static void extend_families(Families *families)
{
    uint32_t *waits = count_waits(families);
    IndexVec queue = {0}, released = {0};
    for (uint32_t index = 0; index < families->list.count; index++)
        if (family_stands(families, index) && waits[index] == 0)
            VEC_PUSH(&queue, index);
    for (size_t next = 0; next < queue.count; next++) {
        uint32_t growing = queue.items[next];
        released.count = 0;
        release_followers(families, growing, waits, &released);
        for (size_t i = 0; i < released.count; i++) {
            const Contact contact = {released.items[i], growing, EDGES_IN};
            if (may_extend(families, contact)) {
                release_followers(families, contact.own, waits, &released);
                growing = join_families(families, contact);
            } else {
                VEC_PUSH(&queue, contact.own);
            }
        }
    }
    VEC_FREE(&released);
    VEC_FREE(&queue);
    free(waits);
}

// A lone train joins only another. Unequal families must both stay wide, or one must be light.
static bool counts_suit(const Family *one, const Family *other)
{
    const int64_t *option = one->tuning->option;
    const int64_t fewer = min_i64(one->train_count, other->train_count);
    return one->train_count == other->train_count ||
           (fewer > 1 && (fewer >= option[OPTION_SG_PARALLEL_NUM] ||
                          min_i64(one->weight, other->weight) <= option[OPTION_SG_PG_LOWER_BOUND]));
}

// Joins the family to its only producer, or else its only consumer. Returns whether it did.
static bool join_sole_neighbour(Families *families, uint32_t index)
{
    for (EdgeSide side = 0; side < EDGE_SIDE_COUNT; side++) {
        const Contact contact = {index, sole_neighbour(families, index, side), side};
        if (contact.other == NO_INDEX)
            continue;
        const Family *own = &families->list.items[index];
        const Family *other = &families->list.items[contact.other];
        if (share_scope(own, other) || (counts_suit(own, other) && may_join(families, contact))) {
            join_families(families, contact);
            return true;
        }
    }
    return false;
}

bool join_by_rules(const TaskTable *table, Families *families)
{
    mend_scopes(table, families);
    extend_families(families);
    bool has_changed = true;
    for (int32_t round = 0; has_changed && round < MAX_ROUNDS; round++) {
        has_changed = false;
        for (uint32_t index = 0; index < families->list.count; index++)
            while (family_stands(families, index) && join_sole_neighbour(families, index))
                has_changed = true;
    }
    for (uint32_t index = 0; index < families->list.count; index++)
        if (!family_stands(families, index))
            return true;
    return false;
}
