#include "frontend/graph/rules/workspace.h"

// These are the parts of one tensor that ops touch.
typedef struct {
    Shape box;        // This leading box holds them, if none comes through an alias.
    int64_t elements; // So many leading elements hold them.
    bool is_aliased;
} Use;

static void note_use(const Graph *graph, const Node *node, Use *use)
{
    const Shape *shape = node_tensor_shape(graph, node);
    const bool is_box = node->kind == NODE_READ || node->kind == NODE_ASSEMBLE;
    int64_t corner[MAX_RANK] = {0};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t end =
            is_box ? node->offset[axis] + node->extent.extent[axis] : shape->extent[axis];
        corner[axis] = end - 1;
        use->box.extent[axis] = max_i64(use->box.extent[axis], end);
    }
    use->elements = max_i64(use->elements, row_major_index(shape, corner) + 1);
    use->is_aliased |= node->alias != NULL;
}

// Rows that lay apart must stay apart, and start at the same place in a line of L2, or moving them
// would cost less than it does on a device.
static Shape trimmed_shape(const TensorType *type, const Use *use, int64_t line_bytes)
{
    Shape shape = type->shape;
    const int64_t slice = shape_elements(&shape) / shape.extent[0];
    shape.extent[0] = max_i64(ceil_div(use->elements, slice), 1);
    if (use->is_aliased || type->layout != LAYOUT_ND)
        return shape;
    int64_t step_bytes = dtype_bytes(type->dtype);
    for (int32_t axis = shape.rank - 1; axis > 0; step_bytes *= shape.extent[axis--]) {
        int64_t period = 1;
        while (period * step_bytes % line_bytes)
            period++;
        const int64_t spare = shape.extent[axis] - (use->box.extent[axis] + 1);
        shape.extent[axis] -= round_down(max_i64(spare, 0), period);
    }
    return shape;
}

void builder_trim_workspace(const Builder *builder, Graph *graph)
{
    if (!graph->allows_undefined)
        return;
    Use *uses = MEM_NEW(Use, graph->tensors.count);
    bool has_writes = false; // The graph of a hand schedule has none, and only declares tensors.
    VEC_EACH (node, &graph->nodes) {
        has_writes |= node_is_write(node);
        if (node_names_tensor(node))
            note_use(graph, node, &uses[node->tensor]);
    }
    for (size_t i = 0; has_writes && i < graph->tensors.count; i++) {
        Tensor *tensor = &graph->tensors.items[i];
        if (tensor->role != ROLE_WORKSPACE || builder->tensors.items[i].adopted ||
            builder->tensors.items[i].is_read_back)
            continue;
        const Shape shape =
            trimmed_shape(&tensor->type, &uses[i], builder->request.chip->l2.line_bytes);
        if (shape_elements(&shape) <= shape_elements(&tensor->type.shape) / 2)
            tensor->type.shape = shape;
    }
    free(uses);
}
