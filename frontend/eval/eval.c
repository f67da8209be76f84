// Runs the graph's nodes in order, and keeps its tensors up to date.
#include "frontend/eval/eval.h"

#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/indexed.h"

static void array_free(Array *array)
{
    host_tensor_free(&array->values);
    free(array->written);
    array->written = NULL;
}

// Nodes that change a tensor --------------------------------------------------------------------

// `sums` gets itself plus the tensor's elements. Integers wrap.
static void add_elements(const Node *node, Array *tensor, int64_t first, int64_t count,
                         uint8_t *sums)
{
    const TensorType *type = &tensor->values.type;
    for (int64_t i = 0; i < count; i++) {
        uint8_t *sum = sums + i * dtype_bytes(type->dtype);
        eval_combine(OP_VADD, type->dtype, sum,
                     tensor->values.bytes + tensor_offset_bytes(type, first + i));
        if (!tensor->overflow && isinf(element_load(sum, type->dtype)))
            tensor->overflow = node;
    }
}

// Writes up to EVAL_CHUNK of the node's elements, from `source` on, to its tensor at `first`.
static bool write_chunk(const Evaluator *evaluator, const Node *node, int64_t source, int64_t first,
                        int64_t count, Diag *diag)
{
    Array *tensor = &evaluator->tensors[node->tensor];
    uint8_t elements[EVAL_CHUNK * sizeof(int64_t)];
    eval_fetch(evaluator, node->inputs[0], &node->extent, source, count, elements);
    for (int64_t i = first; tensor->written && i < first + count; i++) {
        if (node->atomic_add && !tensor->written[i])
            return eval_report_unwritten(evaluator, node, "adds to", node->tensor, i, diag);
        tensor->written[i] = 1;
    }
    if (node->atomic_add)
        add_elements(node, tensor, first, count, elements);
    tensor_write_elements(&tensor->values, first, count, elements);
    return true;
}

// Does the same for any count. A run that is scattered, or stored through an alias, may span
// several of the tensor's own rows.
static bool write_run(const Evaluator *evaluator, const Node *node, int64_t source, int64_t first,
                      int64_t count, uint8_t *row_written, Diag *diag)
{
    for (int64_t done = 0; done < count; done += EVAL_CHUNK)
        if (!write_chunk(evaluator, node, source + done, first + done,
                         min_i64(EVAL_CHUNK, count - done), diag))
            return false;
    const int64_t cols = shape_cols(&evaluator->tensors[node->tensor].values.type.shape);
    for (int64_t row = first / cols; row_written && row * cols < first + count; row++)
        row_written[row] = 1;
    return true;
}

static bool write_by_indices(const Evaluator *evaluator, const Node *node, uint8_t *row_written,
                             Diag *diag)
{
    const AxisSplit range = indexed_store_range(evaluator->graph, node);
    const int64_t count = node->extent.extent[node->indexed_axis];
    int64_t *indices = eval_indices(evaluator, node, range.length, diag);
    bool ok = indices != NULL;
    for (int64_t slice = 0; ok && slice < range.outer * count; slice++) {
        const int64_t index = indices[slice % count];
        ok = index < 0 || write_run(evaluator, node, slice * range.inner,
                                    (slice / count * range.length + index) * range.inner,
                                    range.inner, row_written, diag);
    }
    free(indices);
    return ok;
}

static bool write_tensor(const Evaluator *evaluator, const Node *node, uint8_t *row_written,
                         Diag *diag)
{
    Array *tensor = &evaluator->tensors[node->tensor];
    if (!tensor->overflow)
        tensor->overflow = eval_overflow_in(evaluator, node->inputs[0]);
    if (node->kind == NODE_INDEXED_STORE)
        return write_by_indices(evaluator, node, row_written, diag);
    const int64_t cols = shape_cols(&node->extent), rows = shape_elements(&node->extent) / cols;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first =
            node->kind == NODE_SCATTER
                ? node->slots[row] * cols
                : index_in_outer(&node->extent, node->offset,
                                 node_tensor_shape(evaluator->graph, node), row * cols);
        if (!write_run(evaluator, node, row * cols, first, cols, row_written, diag))
            return false;
    }
    return true;
}

// Nodes that are kept ---------------------------------------------------------------------------

static bool works_on_lines(const Node *node)
{
    return node->kind == NODE_SORT || node->kind == NODE_ARGSORT || node->kind == NODE_ARG_REDUCE ||
           node->kind == NODE_PROD || node->kind == NODE_SCAN;
}

static void copy_written_flags(void *context, const Span *span)
{
    uint8_t *flags = context;
    memcpy(flags + span->first, span->array->written + span->array_first, (size_t)span->count);
}

static void fill_array(const Evaluator *evaluator, NodeId id, Array *array, EvalEvent *wrapped)
{
    const Node *node = eval_node(evaluator, id);
    const int64_t count = shape_elements(&node->extent);
    uint8_t *bytes = array->values.bytes;
    switch (node->kind) {
    case NODE_SCALAR:
    case NODE_FULL:
    case NODE_UNDEFINED:
    case NODE_ARANGE:
        for (int64_t i = 0; i < count; i++)
            number_store(bytes + i * dtype_bytes(node->dtype), node->dtype,
                         node->kind == NODE_ARANGE
                             ? number_cast(integer_number(i), node->dtype, ROUND_RINT, false, NULL)
                             : node->value);
        break;
    case NODE_COPY:
        eval_fetch(evaluator, node->inputs[0], &node->extent, 0, count, bytes);
        break;
    case NODE_BITCAST: {
        const Shape *whole = &eval_node(evaluator, node->inputs[0])->extent;
        eval_fetch(evaluator, node->inputs[0], whole, 0, shape_elements(whole), bytes);
        break;
    }
    case NODE_TRANSPOSE:
        eval_transpose(evaluator, node, bytes);
        break;
    case NODE_ELEMENTWISE:
        eval_elementwise(evaluator, node, bytes, wrapped);
        break;
    case NODE_REDUCE:
        eval_reduce(evaluator, node, bytes);
        break;
    case NODE_COMPACT:
        eval_compact(evaluator, node, bytes);
        break;
    case NODE_MATMUL:
        eval_matmul(evaluator, node, bytes);
        break;
    default:
        eval_fetch(evaluator, id, &node->extent, 0, count, bytes);
        if (node->kind == NODE_READ && evaluator->tensors[node->tensor].written) {
            array->written = MEM_NEW(uint8_t, (size_t)count);
            eval_visit(evaluator, id, 0, count, copy_written_flags, array->written);
        }
    }
}

static bool keep_node(const Evaluator *evaluator, NodeId id, Evaluation *evaluation, Diag *diag)
{
    const Node *node = eval_node(evaluator, id);
    Array array = {0};
    if (!host_tensor_alloc(&array.values, &(TensorType){node->dtype, LAYOUT_ND, node->extent},
                           diag))
        return false;
    EvalEvent wrapped = {0};
    bool ok = true;
    if (node_is_indexed(node))
        ok = eval_indexed(evaluator, node, array.values.bytes, diag);
    else if (works_on_lines(node))
        eval_lines(evaluator, node, array.values.bytes);
    else
        fill_array(evaluator, id, &array, &wrapped);
    evaluator->nodes[id] = array;
    if (wrapped.count > 0 && evaluation->wrapped.count == 0) {
        evaluation->wrapped = wrapped;
        eval_place_event(node, &evaluation->wrapped);
    }
    return ok;
}

// The whole graph -------------------------------------------------------------------------------

static bool run_node(const Evaluator *evaluator, NodeId id, bool kept, Evaluation *evaluation,
                     Diag *diag)
{
    const Node *node = eval_node(evaluator, id);
    if (!kept && !node_is_write(node))
        return true;
    if (!eval_check_inputs_written(evaluator, node, diag))
        return false;
    if (kept ? !keep_node(evaluator, id, evaluation, diag)
             : !write_tensor(evaluator, node, evaluation->tensors[node->tensor].row_written, diag))
        return false;
    eval_watch_non_finite(evaluator, id, &evaluation->non_finite);
    if (kept)
        evaluator->nodes[id].overflow =
            eval_find_overflow(evaluator, id, evaluation->non_finite.count > 0);
    return true;
}

static bool run_nodes(const Evaluator *evaluator, Evaluation *evaluation, Diag *diag)
{
    const size_t count = evaluator->graph->nodes.count;
    Lifetime *lifetimes = eval_lifetimes(evaluator->graph);
    bool ok = true;
    for (NodeId id = 0; ok && id < count; id++) {
        ok = run_node(evaluator, id, lifetimes[id].kept, evaluation, diag);
        for (NodeId old = lifetimes[id].first_freed; old != NO_INDEX; old = lifetimes[old].sibling)
            array_free(&evaluator->nodes[old]);
        diag_progress(diag, "checking", id + 1U, count);
    }
    free(lifetimes);
    return ok;
}

// Inputs are borrowed. The evaluation owns the bytes of outputs and in-place tensors.
static bool open_tensor(const Graph *graph, const Tensor *tensor, const HostTensor *initial,
                        Array *array, ExpectedTensor *expected, Diag *diag)
{
    if (role_is_read_only(tensor->role)) {
        array->values = *initial;
        return true;
    }
    if (!host_tensor_alloc(&array->values, &tensor->type, diag))
        return false;
    if (tensor->role == ROLE_INOUT)
        memcpy(array->values.bytes, initial->bytes, (size_t)tensor_bytes(&tensor->type));
    const int64_t elements = shape_elements(&tensor->type.shape);
    if (tensor->role == ROLE_WORKSPACE)
        array->written = graph->allows_undefined ? NULL : MEM_NEW(uint8_t, (size_t)elements);
    else
        *expected = (ExpectedTensor){
            .contents = array->values,
            .row_written = MEM_NEW(uint8_t, (size_t)(elements / shape_cols(&tensor->type.shape)))};
    return true;
}

bool evaluate_graph(const Graph *graph, const HostTensor *initial, int32_t jobs,
                    Evaluation *evaluation, Diag *diag)
{
    const size_t tensor_count = graph->tensors.count;
    *evaluation = (Evaluation){.tensor_count = tensor_count,
                               .tensors = MEM_NEW(ExpectedTensor, tensor_count)};
    Arena arena = {0};
    const Graph shortened = eval_shorten_chains(graph, &arena);
    const Evaluator evaluator = {&shortened, jobs, MEM_NEW(Array, tensor_count),
                                 MEM_NEW(Array, graph->nodes.count)};
    bool ok = true;
    for (size_t i = 0; ok && i < tensor_count; i++)
        ok = open_tensor(graph, &graph->tensors.items[i], &initial[i], &evaluator.tensors[i],
                         &evaluation->tensors[i], diag);
    ok = ok && run_nodes(&evaluator, evaluation, diag);

    for (size_t i = 0; i < tensor_count; i++) {
        const Node *overflow = evaluator.tensors[i].overflow;
        evaluation->tensors[i].has_overflow = overflow != NULL;
        evaluation->tensors[i].overflow_site = overflow ? overflow->site : NO_SITE;
        if (graph->tensors.items[i].role == ROLE_WORKSPACE)
            array_free(&evaluator.tensors[i]);
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        array_free(&evaluator.nodes[i]);
    free(evaluator.tensors);
    free(evaluator.nodes);
    arena_free(&arena);
    return ok;
}

void evaluation_free(Evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->tensor_count; i++) {
        host_tensor_free(&evaluation->tensors[i].contents);
        free(evaluation->tensors[i].row_written);
    }
    free(evaluation->tensors);
    *evaluation = (Evaluation){0};
}

// Memory ----------------------------------------------------------------------------------------

static int64_t array_bytes(const Node *node)
{
    const int64_t flag_bytes = node->kind == NODE_READ;
    return mul_saturating(shape_elements(&node->extent), dtype_bytes(node->dtype) + flag_bytes);
}

// While it runs, an indexed op holds its indices as int64, and an op on lines a copy of its input.
static int64_t working_bytes(const Graph *graph, const Node *node)
{
    const Node *nodes = graph->nodes.items;
    if (node_is_indexed(node) || node->kind == NODE_INDEXED_STORE)
        return mul_saturating(shape_elements(&nodes[node->inputs[INDEXED_INDICES]].extent),
                              sizeof(int64_t));
    if (!works_on_lines(node))
        return 0;
    const Node *input = &nodes[node->inputs[0]];
    return mul_saturating(shape_elements(&input->extent), dtype_bytes(input->dtype));
}

static int64_t changing_tensor_bytes(const Graph *graph)
{
    int64_t total = 0;
    VEC_EACH (tensor, &graph->tensors) {
        if (role_is_read_only(tensor->role))
            continue;
        const Shape *shape = &tensor->type.shape;
        const int64_t per_flag = tensor->role == ROLE_WORKSPACE ? 1 : shape_cols(shape);
        total = add_saturating(total, tensor_bytes(&tensor->type));
        total = add_saturating(total, shape_elements(shape) / per_flag);
    }
    return total;
}

int64_t evaluation_peak_bytes(const Graph *graph)
{
    Arena arena = {0};
    const Graph shortened = eval_shorten_chains(graph, &arena);
    Lifetime *lifetimes = eval_lifetimes(&shortened);
    arena_free(&arena);
    int64_t held = changing_tensor_bytes(graph), peak = held;
    for (NodeId id = 0; id < graph->nodes.count && peak < INT64_MAX; id++) {
        if (lifetimes[id].kept)
            held = add_saturating(held, array_bytes(&graph->nodes.items[id]));
        peak = max_i64(peak, add_saturating(held, working_bytes(graph, &graph->nodes.items[id])));
        for (NodeId old = lifetimes[id].first_freed; old != NO_INDEX; old = lifetimes[old].sibling)
            held -= array_bytes(&graph->nodes.items[old]);
    }
    free(lifetimes);
    return peak;
}
