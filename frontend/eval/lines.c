// The ops that work on whole lines: sorts, scans, products, reductions with an index and
// compaction.
#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/indexed.h"

// The input is seen as [outer, length, inner], and the result as [outer, result_length, inner].
typedef struct {
    const Node *node;
    DType input_dtype;
    int64_t length, result_length, inner, line_count, lines_per_share;
    const uint8_t *input;
    uint8_t *result;
} Lines;

// A double holds every element that these ops take.
typedef struct {
    double value;
    int64_t place;
} Item;

// A NaN is above every number, and the two zeros are equal.
static int compare_values(double a, double b)
{
    if (isnan(a) || isnan(b))
        return (int)(bool)isnan(a) - (int)(bool)isnan(b);
    return (a > b) - (a < b);
}

static int compare_rising(const void *left, const void *right)
{
    const Item *a = left, *b = right;
    const int order = compare_values(a->value, b->value);
    return order ? order : compare_i64(a->place, b->place);
}

static int compare_falling(const void *left, const void *right)
{
    const Item *a = left, *b = right;
    const int order = compare_values(b->value, a->value);
    return order ? order : compare_i64(a->place, b->place);
}

static int64_t first_extreme(const Node *node, const Item *line, int64_t length)
{
    int64_t best = 0;
    for (int64_t i = 1; i < length && !isnan(line[best].value); i++) {
        const double value = line[i].value, so_far = line[best].value;
        if (isnan(value) || (node->op == OP_VARGMAX ? value > so_far : value < so_far))
            best = i;
    }
    return best;
}

// Floats meet in fp32, and integers in int32.
static double combine(const Node *node, double a, double b)
{
    const bool adds = node->kind == NODE_SCAN && node->op == OP_SCUMSUM;
    if (dtype_is_float(node->dtype))
        return adds ? (float)a + (float)b : (float)a * (float)b;
    return int32_wrap(adds ? (int64_t)a + (int64_t)b : (int64_t)a * (int64_t)b);
}

static bool is_along_last_axis(const Node *node)
{
    return node->axis == node->extent.rank - 1;
}

static void scan_block(const Node *node, Item *block, int64_t length)
{
    if (!is_along_last_axis(node)) {
        for (int64_t i = 1; i < length; i++)
            block[i].value = combine(node, block[i - 1].value, block[i].value);
        return;
    }
    for (int64_t distance = 1; distance < length; distance *= 2)
        for (int64_t i = length - 1; i >= distance; i--)
            block[i].value = combine(node, block[i - distance].value, block[i].value);
}

static void scan(const Node *node, Item *line, int64_t length)
{
    const int64_t block = scan_block_length(is_along_last_axis(node));
    const int64_t blocks = ceil_div(length, block);
    for (int64_t first = 0; first < length; first += block)
        scan_block(node, line + first, min_i64(block, length - first));
    if (blocks == 1)
        return;
    Item *totals = MEM_NEW(Item, (size_t)blocks - 1);
    for (int64_t i = 0; i < blocks - 1; i++)
        totals[i] = line[(i + 1) * block - 1];
    scan(node, totals, blocks - 1);
    for (int64_t i = block; i < length; i++)
        line[i].value = combine(node, totals[i / block - 1].value, line[i].value);
    free(totals);
}

// Multiplies the upper half of `width` elements onto the lower until one is left. Those from
// `length` on are ones.
static double fold_block(const Node *node, Item *block, int64_t length, int64_t width)
{
    while (width > 1) {
        const int64_t lower = width - width / 2;
        for (int64_t i = lower; i < min_i64(width, length); i++)
            block[i - lower].value = combine(node, block[i - lower].value, block[i].value);
        width = lower;
    }
    return block[0].value;
}

static double product(const Node *node, Item *line, int64_t length)
{
    const int64_t block = scan_block_length(is_along_last_axis(node));
    if (length <= block)
        return fold_block(node, line, length, length);
    for (int64_t first = 0; first < length; first += block)
        line[first / block].value = fold_block(node, line + first, length - first, block);
    return product(node, line, ceil_div(length, block));
}

// Leaves the results in the values at the start of the line.
static void work_on_line(const Node *node, Item *line, int64_t length)
{
    switch (node->kind) {
    case NODE_SORT:
    case NODE_ARGSORT:
        qsort(line, (size_t)length, sizeof *line,
              node->descending ? compare_falling : compare_rising);
        for (int64_t i = 0; node->kind == NODE_ARGSORT && i < length; i++)
            line[i].value = (double)line[i].place;
        break;
    case NODE_ARG_REDUCE:
        line[0].value = (double)first_extreme(node, line, length);
        break;
    case NODE_PROD:
        line[0].value = product(node, line, length);
        break;
    default:
        scan(node, line, length);
    }
}

static int64_t index_on_line(const Lines *work, int64_t line, int64_t length, int64_t place)
{
    return (line / work->inner * length + place) * work->inner + line % work->inner;
}

// An fp32 that meets no other element is only moved, so a NaN keeps its bits.
static bool only_moves_first(const Node *node, int64_t length)
{
    if (node->dtype != DTYPE_FP32)
        return false;
    return node->kind == NODE_SCAN ? length <= scan_block_length(is_along_last_axis(node))
                                   : node->kind == NODE_PROD && length == 1;
}

static void work_on_share(void *context, size_t share, int32_t worker)
{
    (void)worker;
    const Lines *work = context;
    const DType from = work->input_dtype, to = work->node->dtype;
    const int64_t start = (int64_t)share * work->lines_per_share;
    Item *items = MEM_NEW(Item, (size_t)work->length);
    for (int64_t line = start; line < min_i64(start + work->lines_per_share, work->line_count);
         line++) {
        for (int64_t i = 0; i < work->length; i++) {
            const int64_t index = index_on_line(work, line, work->length, i);
            items[i] = (Item){element_load(work->input + index * dtype_bytes(from), from), i};
        }
        work_on_line(work->node, items, work->length);
        for (int64_t i = 0; i < work->result_length; i++) {
            const int64_t index = index_on_line(work, line, work->result_length, i);
            element_store(work->result + index * dtype_bytes(to), to,
                          value_cast(items[i].value, to, ROUND_RINT, false, NULL));
        }
        if (only_moves_first(work->node, work->length)) {
            const int64_t at = index_on_line(work, line, work->length, 0) * dtype_bytes(to);
            memcpy(work->result + at, work->input + at, (size_t)dtype_bytes(to));
        }
    }
    free(items);
}

void eval_lines(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Node *source = eval_node(evaluator, node->inputs[0]);
    const int64_t elements = shape_elements(&source->extent);
    uint8_t *input = mem_alloc((size_t)elements, (size_t)dtype_bytes(source->dtype));
    eval_fetch(evaluator, node->inputs[0], &source->extent, 0, elements, input);
    Lines work = {
        .node = node,
        .input_dtype = source->dtype,
        .length = source->extent.extent[node->axis],
        .result_length = node->extent.extent[node->axis],
        .inner = split_at_axis(&node->extent, node->axis).inner,
        .input = input,
    };
    work.result = result;
    work.line_count = elements / work.length;
    work.lines_per_share = ceil_div(EVAL_SHARE, work.length);
    parallel_for(evaluator->jobs, (size_t)ceil_div(work.line_count, work.lines_per_share),
                 work_on_share, &work);
    free(input);
}

void eval_compact(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Shape *shape = &eval_node(evaluator, node->inputs[0])->extent;
    const int64_t cols = shape_cols(shape), size = dtype_bytes(node->dtype);
    uint8_t *row = mem_alloc((size_t)cols, (size_t)size);
    for (int64_t first = 0; first < shape_elements(shape); first += cols) {
        eval_fetch(evaluator, node->inputs[0], shape, first, cols, row);
        for (int64_t col = node->first; col < cols; col += node->step, result += size)
            memcpy(result, row + col * size, (size_t)size);
    }
    free(row);
}
