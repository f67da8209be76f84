#include "frontend/lower/merge/kinds.h"

#include "frontend/lower/fuse/structure.h"

#include <assert.h>
#include <inttypes.h>

// An instance with more kinds than this on one type of core has none numbered.
enum { MAX_ORDERED_KINDS = 64 };

typedef struct {
    CoreKind core_kind;
    uint32_t ordinal; // It counts the kinds on that type of core, as they are found.
    int64_t subgraph_count;
    uint64_t earlier[CORE_KIND_COUNT]; // Each kind that it depends on sets the bit of its ordinal.
} Kind;

typedef struct {
    const FusedGraph *fused;
    Subgraphs *subgraphs;
    Diag *diag;
    uint64_t *structures; // Each root has one.
    uint32_t *kind_of;    // Each root has one, among the kinds of its instance.
    Map noticed;

    // These are of one instance.
    VEC(Kind) kinds;
    uint32_t kind_count[CORE_KIND_COUNT];
} Sorter;

// A subgraph has an op for each tile in its band, so their number is a part of its structure.
static uint64_t share_of_structure(const FusedGraph *fused, NodeId id)
{
    const FusedOp *op = op_at(fused, id);
    const Shape *domain = node_domain(fused->flow, node_at(fused->flow, id));
    const Shape covered = vec_tile_within(&cluster_of(fused, id)->band, domain);
    return structure_with(structure_with(op->structure, op_is_stored(fused, id)),
                          (uint64_t)tile_count(&covered, &op->tile));
}

static void survey_roots(Sorter *sorter)
{
    const FusedGraph *fused = sorter->fused;
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        const uint32_t root = root_of(fused, id);
        if (root == NO_INDEX)
            continue;
        if (cluster_at(fused, root)->core_kind == CORE_CUBE)
            sorter->structures[root] = op_at(fused, id)->structure;
        else
            sorter->structures[root] += share_of_structure(fused, id);
        EACH_EDGE (edge, fused->edges, id) {
            const uint32_t source = root_of(fused, edge->producer);
            if (source == root || node_at(fused->flow, edge->producer)->instance !=
                                      node_at(fused->flow, id)->instance)
                continue;
            VEC_PUSH(&sorter->subgraphs->of_cluster.items[root].producers, source);
            VEC_PUSH(&sorter->subgraphs->of_cluster.items[source].consumers, id);
        }
    }
}

static void add_to_kind(Sorter *sorter, uint32_t root, Map *kind_index)
{
    const CoreKind core_kind = cluster_at(sorter->fused, root)->core_kind;
    const uint64_t key[] = {core_kind, sorter->structures[root]};
    uint32_t *index = map_entry(kind_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)sorter->kinds.count;
        VEC_PUSH(&sorter->kinds, (Kind){core_kind, .ordinal = sorter->kind_count[core_kind]++});
    }
    assert(*index < sorter->kinds.count);
    sorter->kind_of[root] = *index;
    Kind *kind = &sorter->kinds.items[*index];
    kind->subgraph_count += sorter->subgraphs->of_cluster.items[root].count;
    VEC_EACH (producer, &sorter->subgraphs->of_cluster.items[root].producers) {
        const Kind *earlier = &sorter->kinds.items[sorter->kind_of[*producer]];
        for (CoreKind core = 0; core < CORE_KIND_COUNT; core++)
            kind->earlier[core] |= earlier->earlier[core];
        if (earlier != kind && earlier->ordinal < MAX_ORDERED_KINDS)
            kind->earlier[earlier->core_kind] |= UINT64_C(1) << earlier->ordinal;
    }
}

typedef struct {
    int64_t least, most;
} Numbers;

static Numbers possible_numbers(const Sorter *sorter, const Kind *kind)
{
    Numbers numbers = {0, sorter->kind_count[kind->core_kind] - 1};
    if (numbers.most >= MAX_ORDERED_KINDS)
        return numbers;
    numbers.least = __builtin_popcountll(kind->earlier[kind->core_kind]);
    VEC_EACH (other, &sorter->kinds)
        if (other->core_kind == kind->core_kind)
            numbers.most -= (int64_t)(other->earlier[kind->core_kind] >> kind->ordinal & 1);
    return numbers;
}

static int64_t count_for_number(const Tuning *tuning, Option option, int64_t number)
{
    const int64_t own = number < MAX_NUMBERED_KINDS ? tuning->count_of_kind[option][number] : 0;
    return own ? own : tuning->option[option];
}

static bool has_numbered_keys(const Tuning *tuning, Option option)
{
    for (int32_t number = 0; number < MAX_NUMBERED_KINDS; number++)
        if (tuning->count_of_kind[option][number])
            return true;
    return false;
}

static void notice_open_number(Sorter *sorter, NodeId lead, Option option, Numbers numbers)
{
    const Node *node = node_at(sorter->fused->flow, lead);
    const uint32_t key[] = {option, sorter->fused->citations[lead].label};
    uint32_t *noticed = map_entry(&sorter->noticed, key, sizeof key);
    if (*noticed == NO_INDEX)
        diag_notice(sorter->diag,
                    "PyPTO could give the subgraphs of '%s' any number from %" PRId64 " to %" PRId64
                    ", so they take the default entry of %s; key them by a label instead",
                    node->tuning->label, numbers.least, numbers.most, option_table[option].name);
    *noticed = 0;
}

static void apply_numbered_keys(Sorter *sorter, RootSubgraphs *root, const Kind *kind)
{
    const Tuning *tuning = node_at(sorter->fused->flow, root->lead)->tuning;
    for (Option option = 0; option < (Option)MERGE_MAP_COUNT; option++) {
        if ((option_table[option].scope == SCOPE_CUBE) != (kind->core_kind == CORE_CUBE) ||
            !has_numbered_keys(tuning, option))
            continue;
        const Numbers numbers = possible_numbers(sorter, kind);
        const int64_t count = count_for_number(tuning, option, numbers.least);
        bool is_certain = true;
        for (int64_t number = numbers.least; number <= min_i64(numbers.most, MAX_NUMBERED_KINDS);
             number++)
            is_certain &= count_for_number(tuning, option, number) == count;
        if (is_certain)
            root->merge_count[option] = count;
        else if (kind->subgraph_count > 1)
            notice_open_number(sorter, root->lead, option, numbers);
    }
}

// Roots of one level and segment do not depend on each other, so any of them may share a task.
static void follow_like_root(Sorter *sorter, uint32_t index, Map *last_like)
{
    const FusedGraph *fused = sorter->fused;
    RootSubgraphs *root = &sorter->subgraphs->of_cluster.items[index];
    const int64_t key[] = {sorter->kind_of[index], cluster_at(fused, index)->level,
                           segment_at(fused->flow, root->lead), fused->citations[root->lead].label,
                           root->merge_count[OPTION_VEC_NBUFFER]};
    uint32_t *last = map_entry(last_like, key, sizeof key);
    root->is_follower = *last != NO_INDEX;
    if (root->is_follower)
        sorter->subgraphs->of_cluster.items[*last].next_like = index;
    *last = index;
}

static void sort_instance(Sorter *sorter, const uint32_t *roots, size_t count)
{
    Map kind_index = {0}, last_like = {0};
    sorter->kinds.count = 0;
    memset(sorter->kind_count, 0, sizeof sorter->kind_count);
    for (size_t i = 0; i < count; i++)
        add_to_kind(sorter, roots[i], &kind_index);
    for (size_t i = 0; i < count; i++) {
        RootSubgraphs *root = &sorter->subgraphs->of_cluster.items[roots[i]];
        const Kind *kind = &sorter->kinds.items[sorter->kind_of[roots[i]]];
        root->like_count = kind->subgraph_count;
        apply_numbered_keys(sorter, root, kind);
        if (kind->core_kind == CORE_VECTOR)
            follow_like_root(sorter, roots[i], &last_like);
    }
    map_free(&last_like);
    map_free(&kind_index);
}

static uint32_t instance_of_root(const FusedGraph *fused, uint32_t root)
{
    return node_at(fused->flow, cluster_at(fused, root)->first_member)->instance;
}

void find_kinds(const FusedGraph *fused, Subgraphs *subgraphs, Diag *diag)
{
    const size_t cluster_count = fused->fusion->clusters.count;
    Sorter sorter = {
        .fused = fused,
        .subgraphs = subgraphs,
        .diag = diag,
        .structures = MEM_NEW(uint64_t, cluster_count),
        .kind_of = MEM_NEW(uint32_t, cluster_count),
    };
    survey_roots(&sorter);
    const IndexVec *roots = &fused->fusion->roots;
    for (size_t first = 0, end = 0; first < roots->count; first = end) {
        while (end < roots->count && instance_of_root(fused, roots->items[end]) ==
                                         instance_of_root(fused, roots->items[first]))
            end++;
        sort_instance(&sorter, roots->items + first, end - first);
    }
    VEC_FREE(&sorter.kinds);
    map_free(&sorter.noticed);
    free(sorter.kind_of);
    free(sorter.structures);
}
