#include "frontend/lower/vector_tile.h"

#include "frontend/plan/vector_plan.h"
#include "frontend/plan/vector_price.h"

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

Shape stated_vec_tile(const Lowering *lw, const Node *node)
{
    const Shape *stated = &node->tuning->vec_tile;
    if (stated->rank == 0)
        return *stated;
    if (node->kind == NODE_TRANSPOSE)
        return across_transposition(node,
                                    vec_tile_within(stated, &node_at(lw, node->inputs[0])->extent));
    Shape tile = vec_tile_within(stated, node_domain(lw, node));
    if (node->kind == NODE_SCATTER)
        tile.extent[1] = node->extent.extent[1];
    return tile;
}

Shape band_of(const Group *group, const Shape *tile)
{
    return subgraph_extent(&group->domain, group->reduced_axes, tile);
}

void set_vec_tile(Lowering *lw, Group *group, const Shape *tile)
{
    EACH_MEMBER (id, lw, group)
        value_at(lw, id)->tile = vec_tile_within(tile, node_domain(lw, node_at(lw, id)));
    group->band = band_of(group, tile);
}

static VectorOp vector_op_of(const Lowering *lw, NodeId id)
{
    const Node *node = node_at(lw, id);
    const bool computes = node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE;
    VectorOp op = {
        .opcode = computes ? node->op : OP_VCOPY,
        .domain = *node_domain(lw, node),
        .result = {id, node->dtype, node->extent},
        .is_load = node_rearranges(node),
        .is_stored = value_is_stored(value_at(lw, id)),
    };
    for (uint32_t i = 0; i < node->input_count && !op.is_load; i++) {
        const Node *input = node_at(lw, node->inputs[i]);
        if (input->kind != NODE_SCALAR)
            op.operands[op.operand_count++] =
                (VectorValue){node->inputs[i], input->dtype, input->extent};
    }
    return op;
}

static void note_feeding_products(const Lowering *lw, const LoweredValue *value,
                                  VectorProblem *problem)
{
    for (uint32_t i = 0; i < value->edge_count; i++) {
        const Edge *edge = &lw->edges.items[value->first_edge + i];
        const LoweredValue *producer = value_at(lw, edge->producer);
        if (!edge->direct || producer->node.kind != NODE_MATMUL)
            continue;
        const int64_t cols = lw->plans.items[producer->plan].plan.tile.l1[DIM_N];
        if (problem->product_cols == 0 || cols < problem->product_cols)
            problem->product_cols = cols;
    }
}

VectorProblem vector_problem_of(const Lowering *lw, const Group *group)
{
    const uint32_t instance = node_at(lw, group->first_member)->instance;
    const int32_t last = group->domain.rank - 1;
    VectorProblem problem = {
        .domain = group->domain,
        .reduced_axes = group->reduced_axes,
        .cores = cores_within_reach(lw, instance, CORE_VECTOR),
    };
    EACH_MEMBER (id, lw, group) {
        const Node *node = node_at(lw, id);
        VEC_PUSH(&problem.ops, vector_op_of(lw, id));
        problem.transposes_rows |=
            node->kind == NODE_TRANSPOSE && (node->axis == last) != (node->other_axis == last);
        if (!instance_is_grouped(lw, instance))
            note_feeding_products(lw, value_at(lw, id), &problem);
    }
    return problem;
}

bool group_tile_leaves_room(const Lowering *lw, const Group *group, const Shape *tile)
{
    VectorProblem problem = vector_problem_of(lw, group);
    const bool leaves_room = vec_tile_leaves_room(lw->chip, &problem, tile);
    VEC_FREE(&problem.ops);
    return leaves_room;
}

Shape fitting_vec_tile(const Lowering *lw, const Group *group, const Shape *tile)
{
    VectorProblem problem = vector_problem_of(lw, group);
    const Shape fitting = vec_tile_fitting(lw->chip, &problem, tile);
    VEC_FREE(&problem.ops);
    return fitting;
}

Shape auto_vec_tile(const Lowering *lw, const Group *group)
{
    VectorProblem problem = vector_problem_of(lw, group);
    const Shape tile = vec_tile_auto(lw->chip, &problem);
    VEC_FREE(&problem.ops);
    return tile;
}

int64_t band_cycles(const Lowering *lw, const Group *group)
{
    VectorProblem problem = vector_problem_of(lw, group);
    const int64_t cycles = vector_unit_cycles(lw->chip, &problem, &group->band);
    VEC_FREE(&problem.ops);
    return cycles;
}
