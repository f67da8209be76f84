#include "frontend/lower/fuse/vector_tiles.h"

#include "frontend/graph/indexed.h"
#include "frontend/lower/layout/indexed.h"
#include "frontend/lower/layout/pieces.h"
#include "frontend/lower/vector/row_ops.h"
#include "frontend/plan/vector_costs.h"

// A kernel states a transposition's tile over the input's axes, and we keep it over the result's.
static Shape across_transposition(const Node *node, Shape tile)
{
    if (node->kind == NODE_TRANSPOSE) {
        const int64_t swapped = tile.extent[node->axis];
        tile.extent[node->axis] = tile.extent[node->other_axis];
        tile.extent[node->other_axis] = swapped;
    }
    return tile;
}

ShortText kernel_vec_tile_text(const Node *node, const Shape *tile)
{
    const Shape stated = across_transposition(node, *tile);
    return vec_tile_text(&stated);
}

Shape band_of(const Cluster *cluster, const Shape *tile)
{
    return subgraph_extent(&cluster->domain, cluster->reduced_axes, tile);
}

static VectorValue operand_value(const Dataflow *flow, NodeId id)
{
    const Node *node = node_at(flow, id);
    return (VectorValue){
        .id = id,
        .dtype = node->dtype,
        .extent = node->extent,
        .elements_per_index = elements_per_index(flow, id),
        .row_pitch =
            node->kind == NODE_VIEW ? shape_cols(&node_at(flow, node->inputs[0])->extent) : 0,
        .is_computed = is_computed(flow, id),
    };
}

static VectorOp vector_op_of(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    const bool computes = node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE;
    VectorOp op = {
        .opcode = computes ? node->op : OP_VCOPY,
        .domain = node_span(fused->flow, node),
        .passes = 1,
        .result = {.id = id, .dtype = node->dtype, .extent = node->extent},
        .is_load = node_rearranges(node),
        .is_stored = op_is_stored(fused, id),
        .is_row_op = node_is_row_op(node),
    };
    uint32_t operand_count = op.is_load ? 0 : node->input_count;
    if (op.is_load) {
        op.result.elements_per_index = elements_per_index(fused->flow, node->inputs[0]);
        op.result.is_computed = is_computed(fused->flow, node->inputs[0]);
    }
    if (node->kind == NODE_INDEXED_STORE) {
        op.result.elements_per_index = split_at_axis(&node->extent, node->indexed_axis).inner;
        operand_count = 1; // The indices are few, and do not line up with the tile.
    }
    for (uint32_t i = 0; i < operand_count; i++)
        if (node_at(fused->flow, node->inputs[i])->kind != NODE_SCALAR)
            op.operands[op.operand_count++] = operand_value(fused->flow, node->inputs[i]);
    if (node->kind == NODE_REDUCE && node->dtype == DTYPE_INT32) { // It is folded in halves.
        op.scratch = op.operands[0];
        op.scratch.extent.extent[node->axis] = ceil_div(op.domain.extent[node->axis], 2);
    }
    if (op.is_row_op)
        row_ops[node->kind].describe(node, &op);
    return op;
}

// Returns the tile, with fewer elements if the op alone would not fit UB with it.
static Shape tile_fitting_op(const FusedGraph *fused, NodeId id, const Shape *tile)
{
    const Node *node = node_at(fused->flow, id);
    VectorProblem alone = {.domain = node_span(fused->flow, node),
                           .whole_axes = node_is_row_op(node) ? 1U << node->axis : 0};
    VEC_PUSH(&alone.ops, vector_op_of(fused, id));
    const Shape fitting = vec_tile_fitting(fused->target->chip, &alone, tile);
    VEC_FREE(&alone.ops);
    return vec_tile_within(&fitting, node_domain(fused->flow, node));
}

Shape stated_vec_tile(const FusedGraph *fused, NodeId id)
{
    const Dataflow *flow = fused->flow;
    const Node *node = node_at(flow, id);
    const Shape *stated = &node->tuning->vec_tile;
    if (stated->rank == 0)
        return *stated;
    if (node->kind == NODE_TRANSPOSE)
        return across_transposition(
            node, vec_tile_within(stated, &node_at(flow, node->inputs[0])->extent));
    Shape tile = vec_tile_within(stated, node_domain(flow, node));
    if (node->kind == NODE_SCATTER)
        tile.extent[1] = node->extent.extent[1];
    return node_is_row_op(node) ? tile_fitting_op(fused, id, &tile) : tile;
}

// A row op may hold a longer row than its neighbours can, and they then take that row in parts.
Shape member_vec_tile(const FusedGraph *fused, NodeId id, const Shape *tile)
{
    const Shape own = vec_tile_within(tile, node_domain(fused->flow, node_at(fused->flow, id)));
    return cluster_of(fused, id)->whole_axes ? tile_fitting_op(fused, id, &own) : own;
}

static void note_feeding_products(const FusedGraph *fused, NodeId id, VectorProblem *problem)
{
    EACH_EDGE (edge, fused->edges, id) {
        if (!edge->direct || node_at(fused->flow, edge->producer)->kind != NODE_MATMUL)
            continue;
        const int64_t cols = plan_of(fused->products, edge->producer)->plan.tile.l1[DIM_N];
        if (problem->product_cols == 0 || cols < problem->product_cols)
            problem->product_cols = cols;
    }
}

VectorProblem vector_problem_of(const FusedGraph *fused, const Cluster *cluster)
{
    const int32_t last = cluster->domain.rank - 1;
    VectorProblem problem = {
        .domain = cluster->domain,
        .reduced_axes = cluster->reduced_axes,
        .whole_axes = cluster->whole_axes,
        .cores = cores_for_op(fused, cluster->first_member),
    };
    int64_t elements = 0;
    EACH_MEMBER (id, fused, cluster) {
        const Node *node = node_at(fused->flow, id);
        elements = add_saturating(elements, vector_elements_of(fused->flow, node));
        VEC_PUSH(&problem.ops, vector_op_of(fused, id));
        problem.transposes_rows |=
            node->kind == NODE_TRANSPOSE && (node->axis == last) != (node->other_axis == last);
        EACH_SINK (sink, fused, id)
            problem.stores_strips |= storage_type(fused->flow, sink).layout != LAYOUT_ND;
        if (!op_is_pinned(fused, id))
            note_feeding_products(fused, id, &problem);
    }
    problem.conditions = chain_conditions(fused->target, &fused->products->census, elements);
    return problem;
}

bool cluster_tile_leaves_room(const FusedGraph *fused, const Cluster *cluster, const Shape *tile)
{
    VectorProblem problem = vector_problem_of(fused, cluster);
    const bool leaves_room = vec_tile_leaves_room(fused->target->chip, &problem, tile);
    VEC_FREE(&problem.ops);
    return leaves_room;
}

Shape fitting_vec_tile(const FusedGraph *fused, const Cluster *cluster, const Shape *tile)
{
    VectorProblem problem = vector_problem_of(fused, cluster);
    const Shape fitting = vec_tile_fitting(fused->target->chip, &problem, tile);
    VEC_FREE(&problem.ops);
    return fitting;
}

uint32_t choose_cluster_plan(const FusedGraph *fused, const Cluster *cluster)
{
    VectorProblem problem = vector_problem_of(fused, cluster);
    const Tuning *tuning = node_at(fused->flow, cluster->first_member)->tuning;
    const uint32_t choice = choose_vector_plan(fused->target->choices, fused->target->chip,
                                               &problem, tuning->option[OPTION_VEC_NBUFFER]);
    VEC_FREE(&problem.ops);
    return choice;
}

int64_t band_cycles(const FusedGraph *fused, const Cluster *cluster)
{
    VectorProblem problem = vector_problem_of(fused, cluster);
    const int64_t cycles = vector_unit_cycles(fused->target->chip, &problem, &cluster->band);
    VEC_FREE(&problem.ops);
    return cycles;
}
