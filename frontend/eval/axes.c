// The ops that work along axes: reductions and transposition.
#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "frontend/eval/evaluator.h"

// The input is seen as [outer, length, inner], and the result as [outer, inner].
typedef struct {
    const Evaluator *evaluator;
    const Node *node;
    int64_t length, inner, results_per_share;
    uint8_t *result;
} Reduction;

static int64_t elements_after(const Shape *shape, int32_t axis)
{
    int64_t elements = 1;
    while (++axis < shape->rank)
        elements *= shape->extent[axis];
    return elements;
}

static float fold_floats(Opcode op, float *values, int64_t count)
{
    if (op == OP_VSUM)
        return floats_sum(values, (size_t)count);
    float folded = values[0];
    for (int64_t i = 1; i < count; i++)
        folded = op == OP_VAMAX ? float_max(folded, values[i]) : float_min(folded, values[i]);
    return folded;
}

static Number fold_integers(const Node *node, const Number *values, int64_t count)
{
    Number folded = values[0];
    for (int64_t i = 1; i < count; i++) {
        if (node->op == OP_VSUM)
            folded = integer_wrap(folded.bits + values[i].bits, node->dtype);
        else if (number_less(folded, values[i]) == (node->op == OP_VAMAX))
            folded = values[i];
    }
    return folded;
}

// `line` has room for `length` numbers.
static Number reduce_line(const Reduction *work, int64_t index, void *line)
{
    const Node *node = work->node;
    const NodeId input = node->inputs[0];
    const Shape *shape = &eval_node(work->evaluator, input)->extent;
    const int64_t start = index / work->inner * work->length * work->inner + index % work->inner;
    const int64_t together = work->inner == 1 ? work->length : 1;
    for (int64_t i = 0; i < work->length; i += together) {
        const int64_t first = start + i * work->inner;
        if (dtype_is_float(node->dtype))
            eval_fetch_floats(work->evaluator, input, shape, first, together, (float *)line + i);
        else
            eval_fetch_numbers(work->evaluator, input, shape, first, together, (Number *)line + i);
    }
    return dtype_is_float(node->dtype) ? real_number(fold_floats(node->op, line, work->length))
                                       : fold_integers(node, line, work->length);
}

static void reduce_share(void *context, size_t share, int32_t worker)
{
    (void)worker;
    const Reduction *work = context;
    const DType dtype = work->node->dtype;
    const int64_t start = (int64_t)share * work->results_per_share;
    const int64_t end =
        min_i64(start + work->results_per_share, shape_elements(&work->node->extent));
    void *line = mem_alloc((size_t)work->length, sizeof(Number));
    for (int64_t index = start; index < end; index++)
        number_store(work->result + index * dtype_bytes(dtype), dtype,
                     reduce_line(work, index, line));
    free(line);
}

void eval_reduce(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Shape *shape = &eval_node(evaluator, node->inputs[0])->extent;
    const int64_t length = shape->extent[node->axis];
    const bool widens =
        node->dtype == DTYPE_BF16 || (node->dtype == DTYPE_FP16 && node->op == OP_VSUM);
    if (length == 1 && !widens) { // A lone element is only moved, so a NaN keeps its bits.
        eval_fetch(evaluator, node->inputs[0], shape, 0, shape_elements(shape), result);
        return;
    }
    Reduction work = {
        evaluator, node, length, elements_after(shape, node->axis), ceil_div(EVAL_SHARE, length),
        NULL};
    work.result = result;
    const int64_t shares = ceil_div(shape_elements(&node->extent), work.results_per_share);
    parallel_for(evaluator->jobs, (size_t)shares, reduce_share, &work);
}

void eval_transpose(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Shape *shape = &eval_node(evaluator, node->inputs[0])->extent;
    int64_t stride[MAX_RANK] = {0}; // in the input, by the result's axes
    for (int32_t axis = 0; axis < shape->rank; axis++)
        stride[axis] = elements_after(shape, axis);
    stride[node->axis] = elements_after(shape, node->other_axis);
    stride[node->other_axis] = elements_after(shape, node->axis);

    const int64_t together = min_i64(stride[node->axis], stride[node->other_axis]);
    const int64_t elements = shape_elements(shape);
    for (int64_t index = 0; index < elements; index += together) {
        int64_t source = 0, rest = index;
        for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
            source += rest % node->extent.extent[axis] * stride[axis];
            rest /= node->extent.extent[axis];
        }
        eval_fetch(evaluator, node->inputs[0], shape, source, together,
                   result + index * dtype_bytes(node->dtype));
    }
}
