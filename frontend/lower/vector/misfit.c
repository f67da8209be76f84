#include "frontend/lower/vector/misfit.h"

#include "frontend/lower/fuse/vector_tiles.h"

#include <inttypes.h>

// Finds the op, in the root or a cluster computed at it, that the instruction comes from.
static NodeId culprit_of(const FusedGraph *fused, uint32_t root, const Instr *instr)
{
    NodeId culprit = cluster_at(fused, root)->first_member;
    int64_t largest = 0;
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        if (root_of(fused, id) == root && fused->citations[id].site == instr->site &&
            shape_elements(&op_at(fused, id)->tile) > largest) {
            culprit = id;
            largest = shape_elements(&op_at(fused, id)->tile);
        }
    }
    return culprit;
}

static bool repeats_later_operand(const Instr *instr, int32_t index)
{
    for (int32_t later = index + 1; later < OPERAND_COUNT; later++)
        if (operand_of(instr, later)->space == SPACE_UB &&
            operand_of(instr, later)->arg == operand_of(instr, index)->arg)
            return true;
    return false;
}

static void list_needs(const VectorDraft *draft, const Instr *misfit, Diag *diag)
{
    const char *separator = "";
    for (int32_t i = OPERAND_COUNT - 1; i >= 0; i--) {
        const Operand *operand = operand_of(misfit, i);
        if (operand->space != SPACE_UB || repeats_later_operand(misfit, i))
            continue;
        diag_append(diag, "%s %" PRId64 " bytes for %s %s", separator,
                    buffer_bytes(&draft->buffers.items[operand->arg]),
                    i ? "an operand in" : "its result in", dtype_names[operand->dtype]);
        separator = ",";
    }
}

void report_misfit(Emitter *emitter, uint32_t root, const VectorDraft *draft, const Instr *misfit)
{
    const FusedGraph *fused = emitter->fused;
    const NodeId culprit = culprit_of(fused, root, misfit);
    const Node *node = node_at(fused->flow, culprit);
    const Cluster *cluster = cluster_of(fused, culprit);
    const Shape *tile = &op_at(fused, culprit)->tile;
    diag_invalid(emitter->diag, program_site_at(emitter->program, misfit->site),
                 "vector tile %s does not fit UB, which holds %" PRId64 " bytes: %s needs",
                 kernel_vec_tile_text(node, tile).text, fused->target->chip->buffer_bytes[SPACE_UB],
                 opcode_mnemonic(misfit->op));
    list_needs(draft, misfit, emitter->diag);

    // The planner does not count every buffer, so it may see nothing wrong with the tile.
    Shape fitting = fitting_vec_tile(fused, cluster, tile);
    if (shape_elements(&fitting) >= shape_elements(tile))
        vec_tile_halve(&fitting, cluster->whole_axes);
    diag_append(emitter->diag, "; try vec_tile=%s", kernel_vec_tile_text(node, &fitting).text);

    // A cluster that is computed at its root takes its `auto` tile from that.
    if (node->tuning->vec_tile.rank == 0)
        emitter->table.misfit_choice =
            cluster->choice != NO_INDEX ? cluster->choice : cluster_at(fused, root)->choice;
}
