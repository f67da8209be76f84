#include "frontend/lower/vector/emit.h"

#include "frontend/lower/merge/vector_tasks.h"
#include "frontend/lower/vector/misfit.h"
#include "frontend/lower/vector/ops.h"
#include "frontend/lower/vector/patterns.h"
#include "frontend/lower/vector/place.h"
#include "frontend/lower/vector/widths.h"

typedef struct {
    // It ends here in the domain, or at the band's end along an axis that it lacks.
    int64_t end[MAX_RANK];
    NodeId id;
    Region region;
} StoredTile;

typedef VEC(StoredTile) StoredTiles;

// The order goes through the band tile by tile rather than op by op, so that few tiles are alive at
// once.
static int compare_stored_tiles(const void *a, const void *b)
{
    const StoredTile *x = a, *y = b;
    for (int32_t axis = 0; axis < MAX_RANK; axis++)
        if (x->end[axis] != y->end[axis])
            return compare_i64(x->end[axis], y->end[axis]);
    return compare_i64(x->id, y->id);
}

// A tile belongs to the band in which it starts.
static void list_stored_tiles(const FusedGraph *fused, NodeId id, const Region *band,
                              StoredTiles *out)
{
    const Shape *shape = &node_at(fused->flow, id)->extent, *tile = &op_at(fused, id)->tile;
    Region bounds = {.extent = *shape};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t size = tile->extent[axis];
        const int64_t end = round_up(band->origin[axis] + band->extent.extent[axis], size);
        bounds.origin[axis] = round_up(band->origin[axis], size);
        bounds.extent.extent[axis] = min_i64(end, shape->extent[axis]) - bounds.origin[axis];
        if (bounds.extent.extent[axis] <= 0)
            return;
    }
    for (Region region = {0}; region_next_tile(&bounds, tile, &region);) {
        StoredTile stored = {.id = id, .region = region};
        for (int32_t axis = 0; axis < shape->rank; axis++)
            stored.end[axis] = shape->extent[axis] == 1
                                   ? band->origin[axis] + band->extent.extent[axis]
                                   : region.origin[axis] + region.extent.extent[axis];
        VEC_PUSH(out, stored);
    }
}

static void emit_band(VectorTask *task, const Cluster *cluster, const Region *band)
{
    const FusedGraph *fused = task->draft.fused;
    StoredTiles tiles = {0};
    EACH_MEMBER (id, fused, cluster)
        if (op_is_stored(fused, id) || op_at(fused, id)->is_eager)
            list_stored_tiles(fused, id, band, &tiles);
    VEC_SORT(&tiles, compare_stored_tiles);
    VEC_EACH (tile, &tiles)
        emit_stored_tile(task, tile->id, &tile->region);
    VEC_FREE(&tiles);
}

// Returns the routine of a finished draft, which is made only if it is new, or NO_INDEX after an
// error.
static uint32_t routine_of_draft(Emitter *emitter, VectorTask *task, NodeId lead, size_t subgraphs)
{
    const FusedGraph *fused = emitter->fused;
    VectorDraft *draft = &task->draft;
    if (!check_task_length(emitter, (int64_t)draft->instrs.count, lead))
        return NO_INDEX;
    VEC_EACH (instr, &draft->instrs)
        make_addresses_relative(&draft->args, instr);

    const bool prefer_half = fused->target->traits->overlaps_tasks && subgraphs == 1;
    RoutineKey *key = start_routine_key(emitter, lead);
    VEC_PUSH(key, prefer_half);
    VEC_EACH (instr, &draft->instrs)
        push_instr_words(key, instr);
    VEC_EACH (buffer, &draft->buffers) {
        VEC_PUSH(key, buffer->rows);
        VEC_PUSH(key, buffer->row_bytes);
    }
    uint32_t routine = find_routine(emitter);
    if (routine != NO_INDEX)
        return routine;

    InstrVec placed = {0};
    RoutineFacts facts = {0};
    const Instr *misfit = NULL;
    legalise_widths(draft);
    if (place_buffers(draft, prefer_half, &placed, &facts, &misfit))
        routine = add_routine(emitter, lead, &placed, &draft->args, facts);
    else
        report_misfit(emitter, task->root, draft, misfit);
    VEC_FREE(&placed);
    return routine;
}

static void emit_subgraph(VectorTask *task, const Subgraphs *subgraphs, Subgraph subgraph)
{
    const FusedGraph *fused = task->draft.fused;
    task->root = subgraph.root;
    Band band;
    for (uint32_t step = 0; task->draft.instrs.count <= MAX_TASK_INSTRS &&
                            next_band_of(subgraphs, subgraph, &step, &band);) {
        const Region region = band_region(fused, band);
        emit_band(task, cluster_at(fused, band.cluster), &region);
    }
}

typedef struct {
    Emitter *emitter;
    const Subgraphs *subgraphs;
    VEC(Subgraph) dealt; // The next task has these.
    VectorTask task;
    Patterns patterns;
} TaskMaker;

// Subgraphs that store nothing make no task.
static bool make_task(TaskMaker *maker, NodeId lead)
{
    VectorTask *task = &maker->task;
    Arguments *args = &task->draft.args;
    vector_task_clear(task);
    uint32_t routine =
        follow_pattern(&maker->patterns, maker->dealt.items, maker->dealt.count, args);
    if (routine == NO_INDEX) {
        VEC_EACH (subgraph, &maker->dealt)
            emit_subgraph(task, maker->subgraphs, *subgraph);
        if (task->draft.instrs.count == 0)
            return true;
        routine = routine_of_draft(maker->emitter, task, lead, maker->dealt.count);
        if (routine == NO_INDEX)
            return false;
        note_pattern(&maker->patterns, routine, args);
    }
    return add_task(maker->emitter, routine, lead, args);
}

bool emit_vector_tasks(Emitter *emitter, const Subgraphs *subgraphs, uint32_t root)
{
    const FusedGraph *fused = emitter->fused;
    const size_t first_task = emitter->program->tasks.count;
    Dealer dealer = dealer_for(fused, subgraphs, root);
    count_tiles(emitter, subgraphs->of_cluster.items[root].lead, dealer.total);

    TaskMaker maker = {emitter, subgraphs, .task.draft.fused = fused,
                       .patterns = patterns_start(fused)};
    bool ok = true;
    for (int64_t count; ok && (count = deal_task(&dealer)) > 0;) {
        for (maker.dealt.count = 0; count > 0; count--)
            VEC_PUSH(&maker.dealt, take_subgraph(&dealer));
        const NodeId lead = subgraphs->of_cluster.items[VEC_LAST(&maker.dealt).root].lead;
        ok = make_task(&maker, lead) &&
             check_room_for_cluster(emitter, lead, first_task, dealer.total - dealer.left,
                                    dealer.left);
    }
    patterns_free(&maker.patterns);
    vector_task_free(&maker.task);
    VEC_FREE(&maker.dealt);
    dealer_free(&dealer);
    return ok;
}
