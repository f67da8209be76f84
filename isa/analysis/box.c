#include "isa/analysis/box.h"

#include "base/arith.h"

// Sorts outermost first, leaving out the dimensions that add no byte.
static void sort_dimensions(Box *box)
{
    int32_t kept = 0;
    for (int32_t d = 0; d < box->dims; d++) {
        const int64_t count = box->count[d], stride_bytes = box->stride_bytes[d];
        if (count <= 1 || stride_bytes == 0)
            continue;
        int32_t at = kept++;
        for (; at > 0 && box->stride_bytes[at - 1] < stride_bytes; at--) {
            box->count[at] = box->count[at - 1];
            box->stride_bytes[at] = box->stride_bytes[at - 1];
        }
        box->count[at] = count;
        box->stride_bytes[at] = stride_bytes;
    }
    box->dims = kept;
}

void box_normalise(Box *box)
{
    sort_dimensions(box);
    while (box->dims > 0 && box->stride_bytes[box->dims - 1] <= box->run_bytes) {
        box->dims--;
        box->run_bytes += (box->count[box->dims] - 1) * box->stride_bytes[box->dims];
    }
    int32_t kept = 0;
    for (int32_t d = 0; d < box->dims; d++) {
        int64_t count = box->count[d];
        if (kept > 0 && box->stride_bytes[kept - 1] == count * box->stride_bytes[d])
            count *= box->count[--kept];
        box->count[kept] = count;
        box->stride_bytes[kept++] = box->stride_bytes[d];
    }
    box->dims = kept;
    for (int32_t d = kept; d < BOX_DIMS; d++)
        box->count[d] = box->stride_bytes[d] = 0;
}

// Each row has `runs` runs, a column stride apart. The simulator asks for a box at every move, so
// it is built in place, and with its columns joined if they touch.
static void fill_box(Box *box, const Operand *operand, const int64_t extent[DIM_COUNT],
                     int64_t first_piece, int64_t runs, int64_t run_bytes)
{
    const int64_t *stride = operand->stride_bytes;
    const bool runs_touch = stride[DIM_COL] == run_bytes;
    box->offset_bytes = operand->address + (first_piece ? first_piece * stride[DIM_COL] : 0);
    box->run_bytes = runs_touch && runs > 1 ? runs * run_bytes : run_bytes;
    box->dims = runs_touch ? DIM_COL : DIM_COUNT;
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        box->count[dim] = dim == DIM_COL ? runs : extent[dim];
        box->stride_bytes[dim] = stride[dim];
    }
    box_normalise(box);
}

size_t operand_boxes(const Instr *instr, const Operand *operand, Box boxes[2])
{
    if (!space_is_memory(operand->space))
        return 0;
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    const int64_t element_bytes = dtype_bytes(operand->dtype);
    if (!operand->nz) {
        fill_box(&boxes[0], operand, extent, 0, extent[DIM_COL], element_bytes);
        return 1;
    }
    const int64_t strip_width_bytes = operand->stride_bytes[DIM_ROW];
    const int64_t row_bytes = extent[DIM_COL] * element_bytes;
    const int64_t strips = row_bytes / strip_width_bytes,
                  rest_bytes = row_bytes % strip_width_bytes;
    size_t count = 0;
    if (strips)
        fill_box(&boxes[count++], operand, extent, 0, strips, strip_width_bytes);
    if (rest_bytes)
        fill_box(&boxes[count++], operand, extent, strips, 1, rest_bytes);
    return count;
}

int64_t box_end_bytes(const Box *box)
{
    int64_t end_bytes = box->offset_bytes + box->run_bytes;
    for (int32_t d = 0; d < box->dims; d++)
        end_bytes += (box->count[d] - 1) * box->stride_bytes[d];
    return end_bytes;
}

int64_t box_bytes(const Box *box)
{
    int64_t bytes = box->run_bytes;
    for (int32_t d = 0; d < box->dims; d++)
        bytes *= box->count[d];
    return bytes;
}

// Two boxes overlap if a sum of multiples of their strides can land in a short interval. Term t
// adds 0 to `most` times its stride; `reach` and `divisor` describe the terms from t on.
typedef struct {
    int64_t stride, most, reach, divisor;
} Term;

typedef struct {
    Term term[2 * BOX_DIMS + 1]; // The largest stride comes first, and zeros follow the last.
    int32_t count;
} Sum;

static void add_terms(Sum *sum, const Box *box)
{
    for (int32_t d = 0; d < box->dims; d++) {
        int32_t at = 0;
        while (sum->term[at].stride > box->stride_bytes[d])
            at++;
        if (sum->term[at].stride != box->stride_bytes[d]) {
            for (int32_t t = sum->count++; t > at; t--)
                sum->term[t] = sum->term[t - 1];
            sum->term[at] = (Term){.stride = box->stride_bytes[d]};
        }
        sum->term[at].most += box->count[d] - 1;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): one level per term
static bool sum_lands(const Term *term, int64_t low, int64_t high)
{
    low = max_i64(low, 0);
    high = min_i64(high, term->reach);
    if (low > high || !term->stride)
        return low <= high;
    if (round_up(low, term->divisor) > high)
        return false;
    const int64_t last = min_i64(term->most, high / term->stride);
    for (int64_t i = ceil_div(max_i64(low - term[1].reach, 0), term->stride); i <= last; i++)
        if (sum_lands(term + 1, low - i * term->stride, high - i * term->stride))
            return true;
    return false;
}

bool boxes_overlap(const Box *a, const Box *b)
{
    const int64_t b_end_bytes = box_end_bytes(b);
    if (a->offset_bytes >= b_end_bytes || b->offset_bytes >= box_end_bytes(a))
        return false;
    Sum sum = {0};
    add_terms(&sum, a);
    add_terms(&sum, b);
    for (int32_t t = sum.count - 1; t >= 0; t--) {
        Term *term = &sum.term[t];
        term->reach = term->stride * term->most + term[1].reach;
        term->divisor = gcd_i64(term->stride, term[1].divisor);
    }
    // Counting b's runs backwards from its last makes every term positive.
    const int64_t gap_bytes = b_end_bytes - b->run_bytes - a->offset_bytes;
    return sum_lands(sum.term, gap_bytes - a->run_bytes + 1, gap_bytes + b->run_bytes - 1);
}

bool box_overlaps_itself(const Box *box)
{
    // Along each dimension, compare the first slice with all the others.
    Box first = *box;
    for (int32_t d = 0; d < box->dims; d++) {
        Box others = first;
        others.offset_bytes += box->stride_bytes[d];
        others.count[d]--;
        first.count[d] = 1;
        if (boxes_overlap(&first, &others))
            return true;
    }
    return false;
}
