#include "frontend/lower/vector/emit.h"

#include "frontend/lower/fuse/vector_tiles.h"
#include "frontend/lower/vector/ops.h"
#include "frontend/lower/vector/place.h"

#include <inttypes.h>

// When the compiler chooses, a task has at most this many subgraphs.
enum { MAX_AUTO_MERGE = 8 };

typedef struct {
    int64_t
        end[MAX_RANK]; // It ends here in the domain, or at the band's end along an axis it lacks.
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
        if (op_is_stored(fused, id))
            list_stored_tiles(fused, id, band, &tiles);
    VEC_SORT(&tiles, compare_stored_tiles);
    VEC_EACH (tile, &tiles)
        emit_stored_tile(task, tile->id, &tile->region);
    VEC_FREE(&tiles);
}

// Finds the longest run of ops under one label, by elements covered, and returns its first.
static NodeId lead_of(const FusedGraph *fused, const Cluster *cluster)
{
    NodeId lead = cluster->first_member, run = lead;
    int64_t most = 0, elements = 0;
    EACH_MEMBER (id, fused, cluster) {
        if (fused->citations[id].label != fused->citations[run].label) {
            run = id;
            elements = 0;
        }
        elements += shape_elements(node_domain(fused->flow, node_at(fused->flow, id)));
        if (elements > most) {
            most = elements;
            lead = run;
        }
    }
    return lead;
}

// Tells whether each subgraph loads a row, such as a vector of weights, that the next would load
// again.
static bool subgraphs_share_loads(const FusedGraph *fused, const Cluster *cluster)
{
    const int32_t last = cluster->domain.rank - 1;
    if (cluster->band.extent[last] < cluster->domain.extent[last])
        return false;
    EACH_MEMBER (id, fused, cluster) {
        const Node *node = node_at(fused->flow, id);
        for (uint32_t i = 0; i < node->input_count; i++) {
            const Shape *input = &node_at(fused->flow, node->inputs[i])->extent;
            if (input->rank && input->extent[last] > 1 &&
                shape_elements(input) == input->extent[last])
                return true;
        }
    }
    return false;
}

// Decides how many tasks the subgraphs make. Where tasks overlap anyway, merging pays only by
// sharing loads; elsewhere each task also has a cost of its own.
static int64_t auto_task_count(const FusedGraph *fused, const Cluster *cluster, NodeId lead,
                               int64_t subgraphs)
{
    if (fused->target->traits->overlaps_tasks && !subgraphs_share_loads(fused, cluster))
        return subgraphs;
    const int64_t cores = cores_for_op(fused, lead);
    return min_i64(subgraphs, round_up(ceil_div(subgraphs, MAX_AUTO_MERGE), cores));
}

// Finds the op, in this cluster or one computed at it, that the instruction comes from.
static NodeId culprit_of(const FusedGraph *fused, const Cluster *cluster, const Instr *instr)
{
    NodeId culprit = cluster->first_member;
    int64_t largest = 0;
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        if (root_of(fused, id) == cluster->root && fused->citations[id].site == instr->site &&
            shape_elements(&op_at(fused, id)->tile) > largest) {
            culprit = id;
            largest = shape_elements(&op_at(fused, id)->tile);
        }
    }
    return culprit;
}

static bool report_misfit(const Emitter *emitter, const Cluster *cluster, const VectorDraft *draft,
                          const Instr *misfit)
{
    const FusedGraph *fused = emitter->fused;
    const NodeId culprit = culprit_of(fused, cluster, misfit);
    const Node *node = node_at(fused->flow, culprit);
    const Shape *tile = &op_at(fused, culprit)->tile;
    diag_invalid(emitter->diag, program_site_at(emitter->program, misfit->site),
                 "vector tile %s does not fit UB, which holds %" PRId64 " bytes: %s needs",
                 kernel_vec_tile_text(node, tile).text, fused->target->chip->buffer_bytes[SPACE_UB],
                 opcode_mnemonic(misfit->op));
    const char *separator = "";
    for (int32_t i = OPERAND_COUNT - 1; i >= 0; i--) {
        const Operand *operand = operand_of(misfit, i);
        if (operand->space != SPACE_UB)
            continue;
        diag_append(emitter->diag, "%s %" PRId64 " bytes for %s %s", separator,
                    buffer_bytes(&draft->buffers.items[operand->arg]),
                    i ? "an operand in" : "its result in", dtype_names[operand->dtype]);
        separator = ",";
    }
    const Shape fitting = fitting_vec_tile(fused, cluster_of(fused, culprit), tile);
    return diag_append(emitter->diag, "; try vec_tile=%s",
                       kernel_vec_tile_text(node, &fitting).text);
}

static bool finish_task(Emitter *emitter, const Cluster *cluster, NodeId lead, VectorDraft *draft,
                        int64_t subgraphs)
{
    const FusedGraph *fused = emitter->fused;
    if (!check_task_length(emitter, (int64_t)draft->instrs.count, lead))
        return false;
    VEC_EACH (instr, &draft->instrs)
        make_addresses_relative(&draft->args, instr);
    const bool prefer_half = fused->target->traits->overlaps_tasks && subgraphs == 1;
    RoutineKey key = {0};
    VEC_PUSH(&key, CORE_VECTOR);
    VEC_PUSH(&key, prefer_half);
    VEC_PUSH(&key, node_at(fused->flow, lead)->tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING]);
    VEC_PUSH(&key, node_at(fused->flow, lead)->tuning->option[OPTION_SCALAR_REDUCTIONS]);
    VEC_EACH (instr, &draft->instrs)
        push_instr_words(&key, instr);
    VEC_EACH (buffer, &draft->buffers) {
        VEC_PUSH(&key, buffer->rows);
        VEC_PUSH(&key, buffer->row_bytes);
    }

    uint32_t routine = find_routine(emitter, &key);
    if (routine == NO_INDEX) {
        InstrVec placed = {0};
        RoutineFacts facts = {0};
        const Instr *misfit = NULL;
        if (place_buffers(draft, prefer_half, &placed, &facts, &misfit))
            routine = add_routine(emitter, &key, lead, &placed, &draft->args, facts);
        else
            report_misfit(emitter, cluster, draft, misfit);
        VEC_FREE(&placed);
    }
    VEC_FREE(&key);
    return routine != NO_INDEX && add_task(emitter, routine, lead, &draft->args);
}

bool emit_vector_tasks(Emitter *emitter, const Cluster *cluster)
{
    const FusedGraph *fused = emitter->fused;
    const NodeId lead = lead_of(fused, cluster);
    const int64_t stated = node_at(fused->flow, lead)->tuning->option[OPTION_VEC_NBUFFER];
    const Region domain = {.extent = cluster->domain};
    const size_t first_task = emitter->program->tasks.count;
    const int64_t total = tile_count(&cluster->domain, &cluster->band);
    int64_t left = total;
    count_tiles(emitter, lead, left);
    int64_t tasks = stated ? ceil_div(left, stated) : auto_task_count(fused, cluster, lead, left);
    bool ok = true;
    for (Region band = {0}; ok && tasks > 0; tasks--) {
        const int64_t subgraphs = stated ? min_i64(stated, left) : ceil_div(left, tasks);
        VectorTask task = {.draft = {.fused = fused}, .root = cluster->root};
        for (int64_t i = 0; i < subgraphs && task.draft.instrs.count <= MAX_TASK_INSTRS; i++) {
            region_next_tile(&domain, &cluster->band, &band);
            emit_band(&task, cluster, &band);
        }
        left -= subgraphs;
        ok = task.draft.instrs.count == 0 ||
             (finish_task(emitter, cluster, lead, &task.draft, subgraphs) &&
              check_room_for_cluster(emitter, lead, first_task, total - left, left));
        vector_task_free(&task);
    }
    return ok;
}
