// Finding a node's elements: through reads, views, reshapes, expands and cats, to where they lie.
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/indexed.h"

#include <assert.h>

typedef struct {
    const Evaluator *evaluator;
    SpanVisitor *visit;
    void *context;
} Walk;

// Elements wanted of some node. Only a single one is ever repeated.
typedef struct {
    int64_t first, count, repeats;
} Range;

static void walk_node(const Walk *walk, NodeId id, Range range);

int64_t index_in_outer(const Shape *box, const int64_t *offset, const Shape *outer, int64_t index)
{
    int64_t result = 0, stride = 1;
    for (int32_t axis = box->rank - 1; axis >= 0; axis--) {
        result += (index % box->extent[axis] + offset[axis]) * stride;
        index /= box->extent[axis];
        stride *= outer->extent[axis];
    }
    return result;
}

static int64_t index_before_broadcast(const Shape *shape, const Shape *source, int64_t index)
{
    int64_t result = 0, stride = 1;
    for (int32_t axis = source->rank - 1; axis >= 0; axis--) {
        if (source->extent[axis] > 1)
            result += index % shape->extent[axis] * stride;
        index /= shape->extent[axis];
        stride *= source->extent[axis];
    }
    return result;
}

// How many of the range's elements lie in the row in which it starts.
static int64_t count_in_row(const Shape *shape, Range range)
{
    const int64_t cols = shape_cols(shape);
    return min_i64(range.count, cols - range.first % cols);
}

static Range range_after(Range range, int64_t count)
{
    return (Range){range.first + count, range.count - count, range.repeats};
}

static void walk_broadcast(const Walk *walk, NodeId id, const Shape *shape, Range range)
{
    const Shape *source = &eval_node(walk->evaluator, id)->extent;
    if (shape_equal(source, shape)) {
        walk_node(walk, id, range);
        return;
    }
    const bool along_rows = source->rank == 0 || shape_cols(source) == 1;
    while (range.count > 0) {
        const int64_t count = count_in_row(shape, range);
        const int64_t first = index_before_broadcast(shape, source, range.first);
        walk_node(walk, id,
                  along_rows ? (Range){first, 1, count * range.repeats}
                             : (Range){first, count, range.repeats});
        range = range_after(range, count);
    }
}

// These three take a range within one row.
static void walk_read(const Walk *walk, NodeId id, Range range)
{
    const Node *node = eval_node(walk->evaluator, id);
    const Array *tensor = &walk->evaluator->tensors[node->tensor];
    const Shape *outer = node_tensor_shape(walk->evaluator->graph, node);
    const int64_t first = index_in_outer(&node->extent, node->offset, outer, range.first);
    walk->visit(walk->context, &(Span){id, range.first, range.count, range.repeats, tensor, first});
}

static void walk_view(const Walk *walk, const Node *node, Range range)
{
    const Shape *outer = &eval_node(walk->evaluator, node->inputs[0])->extent;
    range.first = index_in_outer(&node->extent, node->offset, outer, range.first);
    walk_node(walk, node->inputs[0], range);
}

static void walk_cat(const Walk *walk, const Node *node, Range range)
{
    const int64_t inner = split_at_axis(&node->extent, node->axis).inner;
    const int64_t joined = node->extent.extent[node->axis] * inner;
    const int64_t outer = range.first / joined;

    const uint32_t first_part = cat_part_at(node, range.first % joined / inner);
    // The position counts from the start of part i.
    int64_t position = range.first % joined - node->part_starts[first_part] * inner;
    for (uint32_t i = first_part; range.count > 0; i++) {
        const NodeId part = node->inputs[i];
        const int64_t length = eval_node(walk->evaluator, part)->extent.extent[node->axis] * inner;
        if (position < length) {
            const int64_t count = min_i64(range.count, length - position);
            walk_node(walk, part, (Range){outer * length + position, count, range.repeats});
            range.count -= count;
            position += count;
        }
        position -= length;
    }
}

static void walk_node(const Walk *walk, NodeId id, Range range)
{
    const Node *node = eval_node(walk->evaluator, id);
    const Array *kept = &walk->evaluator->nodes[id];
    if (kept->values.bytes) {
        walk->visit(walk->context,
                    &(Span){id, range.first, range.count, range.repeats, kept, range.first});
    } else if (node->kind == NODE_RESHAPE) {
        walk_node(walk, node->inputs[0], range);
    } else if (node->kind == NODE_EXPAND) {
        walk_broadcast(walk, node->inputs[0], &node->extent, range);
    } else {
        assert(node_only_names(node));
        while (range.count > 0) {
            const Range row = {range.first, count_in_row(&node->extent, range), range.repeats};
            if (node->kind == NODE_READ)
                walk_read(walk, id, row);
            else if (node->kind == NODE_VIEW)
                walk_view(walk, node, row);
            else
                walk_cat(walk, node, row);
            range = range_after(range, row.count);
        }
    }
}

void eval_visit(const Evaluator *evaluator, NodeId id, int64_t first, int64_t count,
                SpanVisitor *visit, void *context)
{
    walk_node(&(Walk){evaluator, visit, context}, id, (Range){first, count, 1});
}

static void copy_span(void *context, const Span *span)
{
    uint8_t **next = context;
    const size_t span_bytes = (size_t)(span->count * dtype_bytes(span->array->values.type.dtype));
    const size_t total_bytes = span_bytes * (size_t)span->repeats;
    tensor_read_elements(&span->array->values, span->array_first, span->count, *next);
    for (size_t done = span_bytes; done < total_bytes; done *= 2)
        memcpy(*next + done, *next, done < total_bytes - done ? done : total_bytes - done);
    *next += total_bytes;
}

void eval_fetch(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                int64_t count, void *elements)
{
    uint8_t *next = elements;
    walk_broadcast(&(Walk){evaluator, copy_span, (void *)&next}, id, shape,
                   (Range){first, count, 1});
}

void eval_fetch_floats(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                       int64_t count, float *values)
{
    const DType dtype = eval_node(evaluator, id)->dtype;
    assert(dtype_is_float(dtype) || dtype == DTYPE_INT8);
    int8_t elements[EVAL_CHUNK * sizeof(float)];
    for (int64_t done = 0; done < count; done += EVAL_CHUNK) {
        const int64_t step = min_i64(EVAL_CHUNK, count - done);
        eval_fetch(evaluator, id, shape, first + done, step, elements);
        if (dtype_is_float(dtype))
            floats_load(values + done, elements, dtype, (size_t)step);
        else
            for (int64_t i = 0; i < step; i++)
                values[done + i] = elements[i];
    }
}

void eval_fetch_numbers(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                        int64_t count, Number *values)
{
    const DType dtype = eval_node(evaluator, id)->dtype;
    uint8_t elements[EVAL_CHUNK * sizeof(int64_t)];
    for (int64_t done = 0; done < count; done += EVAL_CHUNK) {
        const int64_t step = min_i64(EVAL_CHUNK, count - done);
        eval_fetch(evaluator, id, shape, first + done, step, elements);
        for (int64_t i = 0; i < step; i++)
            values[done + i] = number_load(elements + i * dtype_bytes(dtype), dtype);
    }
}
