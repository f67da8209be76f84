// The ops that work along axes: reductions and transposition.
#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/indexed.h"

// Finding an element costs far more than copying it, so neighbouring lines are fetched together.
enum { LINES_TOGETHER = 16 };

// The input is seen as [outer, length, inner], and the result as [outer, inner].
typedef struct {
    const Evaluator *evaluator;
    const Node *node;
    int64_t length, inner, results_per_share;
    uint8_t *result;
} Reduction;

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

// Fetches the lines behind `count` neighbouring results, one line after another. Floats are held as
// such, and the other dtypes as numbers.
static void fetch_lines(const Reduction *work, int64_t index, int64_t count, void *lines)
{
    const NodeId input = work->node->inputs[0];
    const Shape *shape = &eval_node(work->evaluator, input)->extent;
    const bool is_float = dtype_is_float(work->node->dtype);
    const int64_t start = index / work->inner * work->length * work->inner + index % work->inner;
    if (work->inner == 1 && is_float) {
        eval_fetch_floats(work->evaluator, input, shape, start, work->length, lines);
        return;
    }
    if (work->inner == 1) {
        eval_fetch_numbers(work->evaluator, input, shape, start, work->length, lines);
        return;
    }
    for (int64_t place = 0; place < work->length; place++) {
        const int64_t first = start + place * work->inner;
        float floats[LINES_TOGETHER];
        Number numbers[LINES_TOGETHER];
        if (is_float)
            eval_fetch_floats(work->evaluator, input, shape, first, count, floats);
        else
            eval_fetch_numbers(work->evaluator, input, shape, first, count, numbers);
        for (int64_t line = 0; line < count; line++)
            if (is_float)
                ((float *)lines)[line * work->length + place] = floats[line];
            else
                ((Number *)lines)[line * work->length + place] = numbers[line];
    }
}

static Number fold_line(const Reduction *work, void *lines, int64_t line)
{
    const int64_t first = line * work->length;
    return dtype_is_float(work->node->dtype)
               ? real_number(fold_floats(work->node->op, (float *)lines + first, work->length))
               : fold_integers(work->node, (Number *)lines + first, work->length);
}

static void reduce_share(void *context, size_t share, int32_t worker)
{
    (void)worker;
    const Reduction *work = context;
    const DType dtype = work->node->dtype;
    const int64_t start = (int64_t)share * work->results_per_share;
    const int64_t end =
        min_i64(start + work->results_per_share, shape_elements(&work->node->extent));
    const int64_t most = min_i64(min_i64(LINES_TOGETHER, work->inner), end - start);
    void *lines = mem_resize(NULL, (size_t)(most * work->length), sizeof(Number));
    for (int64_t index = start, count = 0; index < end; index += count) {
        count = min_i64(min_i64(most, end - index), work->inner - index % work->inner);
        fetch_lines(work, index, count, lines);
        for (int64_t line = 0; line < count; line++)
            number_store(work->result + (index + line) * dtype_bytes(dtype), dtype,
                         fold_line(work, lines, line));
    }
    free(lines);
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
    Reduction work = {.evaluator = evaluator,
                      .node = node,
                      .length = length,
                      .inner = split_at_axis(shape, node->axis).inner,
                      .results_per_share = ceil_div(EVAL_SHARE, length)};
    work.result = result;
    const int64_t shares = ceil_div(shape_elements(&node->extent), work.results_per_share);
    parallel_for(evaluator->jobs, (size_t)shares, reduce_share, &work);
}

// It goes along the input's rows, and puts each element where the result has it.
void eval_transpose(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Shape *shape = &eval_node(evaluator, node->inputs[0])->extent;
    int64_t stride[MAX_RANK] = {0}; // It is the result's, for each of the input's axes.
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int32_t swapped = axis == node->axis         ? node->other_axis
                                : axis == node->other_axis ? node->axis
                                                           : axis;
        stride[axis] = split_at_axis(&node->extent, swapped).inner;
    }
    const int64_t cols = shape_cols(shape), size = dtype_bytes(node->dtype);
    const int64_t elements = shape_elements(shape), step = stride[shape->rank - 1];
    for (int64_t first = 0, count = 0; first < elements; first += count) {
        uint8_t run[EVAL_CHUNK * sizeof(int64_t)];
        count = min_i64(EVAL_CHUNK, cols - first % cols);
        eval_fetch(evaluator, node->inputs[0], shape, first, count, run);
        const Shape position = shape_position(shape, first);
        int64_t place = 0;
        for (int32_t axis = 0; axis < shape->rank; axis++)
            place += position.extent[axis] * stride[axis];
        const int64_t together = step == 1 ? count : 1;
        for (int64_t i = 0; i < count; i += together)
            memcpy(result + (place + i * step) * size, run + i * size, (size_t)(together * size));
    }
}
