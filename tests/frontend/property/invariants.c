#include "tests/frontend/property/invariants.h"

#include "frontend/graph/coordinates.h"
#include "frontend/graph/ops.h"

static const Node *input_of(const Graph *graph, const Node *node, uint32_t index)
{
    return node->inputs[index] == NO_INDEX ? NULL : &graph->nodes.items[node->inputs[index]];
}

static bool box_fits(const Node *node, const Shape *whole)
{
    bool fits = node->extent.rank == whole->rank;
    for (int32_t axis = 0; fits && axis < whole->rank; axis++)
        fits = node->offset[axis] >= 0 &&
               node->offset[axis] + node->extent.extent[axis] <= whole->extent[axis];
    return fits;
}

static bool broadcasts(const Shape *from, const Shape *to)
{
    bool fits = from->rank == to->rank;
    for (int32_t axis = 0; fits && axis < to->rank; axis++)
        fits = from->extent[axis] == 1 || from->extent[axis] == to->extent[axis];
    return fits;
}

static bool cat_is_sound(const Graph *graph, const Node *node)
{
    int64_t length = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        Shape part = input_of(graph, node, i)->extent;
        length += part.extent[node->axis];
        part.extent[node->axis] = node->extent.extent[node->axis];
        if (!shape_equal(&part, &node->extent) || input_of(graph, node, i)->dtype != node->dtype)
            return false;
    }
    return length == node->extent.extent[node->axis];
}

static EnumSet operand_dtypes(Opcode op, uint32_t index, DType dtype)
{
    if (op == OP_VSELECT && index == 0)
        return CONDITION_DTYPES;
    return SET_OF(dtype) | (op == OP_VAND && dtype == DTYPE_FP32 ? SET_OF(DTYPE_INT32) : 0);
}

static bool elementwise_is_sound(const Graph *graph, const Node *node)
{
    const DType dtype = input_of(graph, node, node->op == OP_VSELECT)->dtype;
    bool has_tensor = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const Node *input = input_of(graph, node, i);
        has_tensor |= input->kind != NODE_SCALAR;
        if (!set_has(operand_dtypes(node->op, i, dtype), input->dtype) ||
            (input->kind != NODE_SCALAR && !broadcasts(&input->extent, &node->extent)))
            return false;
    }
    // The compiler widens bf16.
    return has_tensor &&
           set_has(opcode_table[node->op].dtypes, dtype == DTYPE_BF16 ? DTYPE_FP32 : dtype);
}

static int64_t from_end(const Node *node, int32_t back)
{
    return node->extent.extent[node->extent.rank - back];
}

static bool matmul_is_sound(const Graph *graph, const Node *node)
{
    const Node *a = input_of(graph, node, MATMUL_A), *b = input_of(graph, node, MATMUL_B);
    const Node *bias = input_of(graph, node, MATMUL_BIAS);
    const Node *scale = input_of(graph, node, MATMUL_SCALE);
    const int32_t a_k = node->matmul.trans_a ? 2 : 1, b_k = node->matmul.trans_b ? 1 : 2;
    const Shape row = {2, {1, from_end(node, 1)}};
    const DType accumulator = dtype_accumulator(a->dtype);
    return a->dtype == b->dtype && a->extent.rank == node->extent.rank &&
           b->extent.rank == node->extent.rank && from_end(a, a_k) == from_end(b, b_k) &&
           from_end(a, 3 - a_k) == from_end(node, 2) && from_end(b, 3 - b_k) == from_end(node, 1) &&
           fixpipe_converts(accumulator, node->dtype, scale != NULL) &&
           (!bias || (shape_equal(&bias->extent, &row) &&
                      (bias->dtype == accumulator || bias->dtype == DTYPE_FP16))) &&
           (!scale || (scale->dtype == DTYPE_FP32 &&
                       (scale->kind == NODE_SCALAR || broadcasts(&scale->extent, &row))));
}

static bool row_op_is_sound(const Graph *graph, const Node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++) {
        Shape input = input_of(graph, node, i)->extent;
        input.extent[node->axis] = 1;
        if (input.rank && !broadcasts(&input, &node->extent))
            return false;
    }
    return true;
}

static bool shapes_are_sound(const Graph *graph, const Node *node)
{
    Shape input = node->input_count ? input_of(graph, node, 0)->extent : node->extent;
    if (node_is_row_op(node))
        return row_op_is_sound(graph, node);
    switch (node->kind) {
    case NODE_READ:
    case NODE_ASSEMBLE:
        return shape_equal(&input, &node->extent) && box_fits(node, node_tensor_shape(graph, node));
    case NODE_VIEW:
        return box_fits(node, &input);
    case NODE_RESHAPE:
    case NODE_TRANSPOSE:
        return shape_elements(&input) == shape_elements(&node->extent);
    case NODE_BITCAST:
        return shape_cols(&input) * dtype_bytes(input_of(graph, node, 0)->dtype) ==
               shape_cols(&node->extent) * dtype_bytes(node->dtype);
    case NODE_EXPAND:
        return broadcasts(&input, &node->extent);
    case NODE_CAT:
        return cat_is_sound(graph, node);
    case NODE_ELEMENTWISE:
        return elementwise_is_sound(graph, node);
    case NODE_MATMUL:
        return matmul_is_sound(graph, node);
    case NODE_INDEX_SELECT:
        input.extent[node->axis] = shape_elements(&input_of(graph, node, INDEXED_INDICES)->extent);
        return shape_equal(&input, &node->extent);
    case NODE_REDUCE:
        input.extent[node->axis] = 1;
        return shape_equal(&input, &node->extent);
    default:
        return shape_equal(&input, &node->extent);
    }
}

static bool node_is_sound(const Graph *graph, size_t id)
{
    const Node *node = &graph->nodes.items[id];
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] >= id && !(node->kind == NODE_MATMUL && i >= MATMUL_BIAS))
            return false;
    return shape_elements(&node->extent) >= 1 && node->instance < graph->instances.count &&
           (id == 0 || node[-1].instance <= node->instance) && shapes_are_sound(graph, node);
}

bool graph_keeps_invariants(const Graph *graph, Diag *diag)
{
    for (size_t id = 0; id < graph->nodes.count; id++)
        if (!node_is_sound(graph, id))
            return diag_fault(diag, graph->nodes.items[id].site, "invariant", "node %zu, %s", id,
                              node_name(&graph->nodes.items[id]));
    uint32_t groups = 0;
    VEC_EACH (instance, &graph->instances) {
        groups += instance->group == groups;
        if (instance->group != NO_INDEX && instance->group + 1 != groups)
            return diag_fault(diag, NO_SITE, "invariant", "groups must count up from 0");
    }
    return true;
}
