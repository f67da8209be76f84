// Cuts a group of vector ops into subgraphs, one per band, and merges those into tasks.
#include "frontend/lower/fuse.h"
#include "frontend/lower/vector_ops.h"
#include "frontend/lower/vector_tile.h"

#include <inttypes.h>

// When the compiler chooses, a task has at most this many subgraphs.
enum { MAX_AUTO_MERGE = 8 };

typedef struct {
    int64_t end[MAX_RANK]; // in the domain; all the way along an axis that the op lacks
    NodeId id;
    Region region;
} StoredTile;

typedef VEC(StoredTile) StoredTiles;

// Tile by tile through the band rather than op by op, so that few tiles are alive at once.
static int compare_stored_tiles(const void *a, const void *b)
{
    const StoredTile *x = a, *y = b;
    for (int32_t axis = 0; axis < MAX_RANK; axis++)
        if (x->end[axis] != y->end[axis])
            return compare_i64(x->end[axis], y->end[axis]);
    return compare_i64(x->id, y->id);
}

// A tile belongs to the band in which it starts.
static void list_stored_tiles(const LoweredValue *value, NodeId id, const Region *band,
                              StoredTiles *out)
{
    const Shape *shape = &value->node.extent;
    Region bounds = {.extent = *shape};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t size = value->tile.extent[axis];
        const int64_t end = round_up(band->origin[axis] + band->extent.extent[axis], size);
        bounds.origin[axis] = round_up(band->origin[axis], size);
        bounds.extent.extent[axis] = min_i64(end, shape->extent[axis]) - bounds.origin[axis];
        if (bounds.extent.extent[axis] <= 0)
            return;
    }
    for (Region region = {0}; region_next_tile(&bounds, &value->tile, &region);) {
        StoredTile stored = {.id = id, .region = region};
        for (int32_t axis = 0; axis < shape->rank; axis++)
            stored.end[axis] = shape->extent[axis] == 1
                                   ? band->origin[axis] + band->extent.extent[axis]
                                   : region.origin[axis] + region.extent.extent[axis];
        VEC_PUSH(out, stored);
    }
}

static void emit_band(VectorTask *task, const Group *group, const Region *band)
{
    const Lowering *lw = task->draft.lw;
    StoredTiles tiles = {0};
    EACH_MEMBER (id, lw, group)
        if (value_is_stored(value_at(lw, id)))
            list_stored_tiles(value_at(lw, id), id, band, &tiles);
    VEC_SORT(&tiles, compare_stored_tiles);
    VEC_EACH (tile, &tiles)
        emit_stored_tile(task, tile->id, &tile->region);
    VEC_FREE(&tiles);
}

// The first op of the label that covers the most elements.
static const LoweredValue *lead_of(const Lowering *lw, const Group *group)
{
    const LoweredValue *lead = value_at(lw, group->first_member);
    int64_t most = 0;
    const LoweredValue *run = lead;
    int64_t elements = 0;
    EACH_MEMBER (id, lw, group) {
        const LoweredValue *value = value_at(lw, id);
        if (value->label != run->label) {
            run = value;
            elements = 0;
        }
        elements += shape_elements(node_domain(lw, &value->node));
        if (elements > most) {
            most = elements;
            lead = run;
        }
    }
    return lead;
}

// Whether each subgraph loads a row, such as a vector of weights, that the next would load again.
static bool subgraphs_share_loads(const Lowering *lw, const Group *group)
{
    const int32_t last = group->domain.rank - 1;
    if (group->band.extent[last] < group->domain.extent[last])
        return false;
    EACH_MEMBER (id, lw, group) {
        const Node *node = node_at(lw, id);
        for (uint32_t i = 0; i < node->input_count; i++) {
            const Shape *input = &node_at(lw, node->inputs[i])->extent;
            if (input->rank && input->extent[last] > 1 &&
                shape_elements(input) == input->extent[last])
                return true;
        }
    }
    return false;
}

// How many tasks the subgraphs make. The static scheduler overlaps tasks anyway, so there merging
// pays only by sharing loads; the AICPU's also charges for each task.
static int64_t auto_task_count(const Lowering *lw, const Group *group, const LoweredValue *lead,
                               int64_t subgraphs)
{
    if (lw->program->scheduler == SCHED_STATIC && !subgraphs_share_loads(lw, group))
        return subgraphs;
    const int64_t cores = cores_within_reach(lw, lead->node.instance, CORE_VECTOR);
    return min_i64(subgraphs, round_up(ceil_div(subgraphs, MAX_AUTO_MERGE), cores));
}

static void push_instr_words(RoutineKey *key, const Instr *instr)
{
    const int64_t modes =
        instr->op | instr->rounding << 8 | instr->saturate << 16 | instr->atomic_add << 17;
    VEC_PUSH(key, modes | (int64_t)instr->site << 20);
    for (int32_t dim = 0; dim < DIM_COUNT; dim++)
        VEC_PUSH(key, instr->extent[dim]);
    for (int32_t i = 0; i < OPERAND_COUNT && operand_of(instr, i)->space != SPACE_NONE; i++) {
        const Operand *operand = operand_of(instr, i);
        VEC_PUSH(key, operand->space | operand->dtype << 8 | (int64_t)operand->arg << 16);
        VEC_PUSH(key, operand->address); // or an immediate's bits
        for (int32_t dim = 0; dim < DIM_COUNT; dim++)
            VEC_PUSH(key, operand->stride_bytes[dim]);
    }
}

static void make_addresses_relative(VectorDraft *draft)
{
    VEC_EACH (instr, &draft->instrs) {
        for (int32_t i = 0; i < OPERAND_COUNT; i++) {
            Operand *operand = operand_at(instr, i);
            if (operand->space == SPACE_GM)
                operand->address -= draft->args.list.items[operand->arg].offset_bytes;
        }
    }
}

// The op, of this group or a guest's, that the instruction comes from.
static const LoweredValue *culprit_of(const Lowering *lw, const Group *group, const Instr *instr)
{
    const LoweredValue *culprit = NULL;
    for (NodeId id = 0; id < lw->values.count; id++) {
        const LoweredValue *value = value_at(lw, id);
        if (host_of(lw, id) == group->host && value->site == instr->site &&
            (!culprit || shape_elements(&value->tile) > shape_elements(&culprit->tile)))
            culprit = value;
    }
    return culprit ? culprit : value_at(lw, group->first_member);
}

static bool report_misfit(const Lowering *lw, const Group *group, const VectorDraft *draft,
                          const Instr *misfit)
{
    const LoweredValue *culprit = culprit_of(lw, group, misfit);
    diag_invalid(lw->diag, program_site_at(lw->program, misfit->site),
                 "vector tile %s does not fit UB, which holds %" PRId64 " bytes: %s needs",
                 kernel_vec_tile_text(&culprit->node, &culprit->tile).text,
                 lw->chip->buffer_bytes[SPACE_UB], opcode_mnemonic(misfit->op));
    const char *separator = "";
    for (int32_t i = OPERAND_COUNT - 1; i >= 0; i--) {
        const Operand *operand = operand_of(misfit, i);
        if (operand->space != SPACE_UB)
            continue;
        diag_append(lw->diag, "%s %" PRId64 " bytes for %s %s", separator,
                    buffer_bytes(&draft->buffers.items[operand->arg]),
                    i ? "an operand in" : "its result in", dtype_names[operand->dtype]);
        separator = ",";
    }
    const Shape fitting = fitting_vec_tile(lw, group_at(lw, culprit->group), &culprit->tile);
    return diag_append(lw->diag, "; try vec_tile=%s",
                       kernel_vec_tile_text(&culprit->node, &fitting).text);
}

static bool finish_task(Lowering *lw, const Group *group, const LoweredValue *lead,
                        VectorDraft *draft, int64_t subgraphs)
{
    if (!check_task_length(lw, (int64_t)draft->instrs.count, lead))
        return false;
    make_addresses_relative(draft);
    const bool prefer_half = lw->program->scheduler == SCHED_STATIC && subgraphs == 1;
    RoutineKey key = {0};
    VEC_PUSH(&key, CORE_VECTOR);
    VEC_PUSH(&key, prefer_half);
    VEC_PUSH(&key, lead->node.tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING]);
    VEC_EACH (instr, &draft->instrs)
        push_instr_words(&key, instr);
    VEC_EACH (buffer, &draft->buffers) {
        VEC_PUSH(&key, buffer->rows);
        VEC_PUSH(&key, buffer->row_bytes);
    }

    uint32_t routine = find_routine(lw, &key);
    if (routine == NO_INDEX) {
        InstrVec placed = {0};
        RoutineFacts facts = {0};
        const Instr *misfit = NULL;
        if (place_buffers(draft, prefer_half, &placed, &facts, &misfit))
            routine = add_routine(lw, &key, lead, &placed, &draft->args, facts);
        else
            report_misfit(lw, group, draft, misfit);
        VEC_FREE(&placed);
    }
    VEC_FREE(&key);
    if (routine != NO_INDEX)
        add_task(lw, routine, lead, &draft->args);
    return routine != NO_INDEX;
}

bool emit_vector_tasks(Lowering *lw, const Group *group)
{
    const LoweredValue *lead = lead_of(lw, group);
    const int64_t stated = lead->node.tuning->option[OPTION_VEC_NBUFFER];
    const Region domain = {.extent = group->domain};
    int64_t left = tile_count(&group->domain, &group->band);
    lw->workloads.items[lead->label].tiles[CORE_VECTOR] += left;
    int64_t tasks = stated ? ceil_div(left, stated) : auto_task_count(lw, group, lead, left);
    bool ok = true;
    for (Region band = {0}; ok && tasks > 0; tasks--) {
        const int64_t subgraphs = stated ? min_i64(stated, left) : ceil_div(left, tasks);
        VectorTask task = {.draft = {.lw = lw}, .host = group->host};
        for (int64_t i = 0; i < subgraphs && task.draft.instrs.count <= MAX_TASK_INSTRS; i++) {
            region_next_tile(&domain, &group->band, &band);
            emit_band(&task, group, &band);
        }
        left -= subgraphs;
        ok = task.draft.instrs.count == 0 || finish_task(lw, group, lead, &task.draft, subgraphs);
        vector_task_free(&task);
    }
    return ok;
}
