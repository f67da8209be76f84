#include "driver/sweep/profile/mapping/axes.h"

#include "base/tensor/tensor.h"

enum { MAX_PARTS = 64 };

#define NO_AXIS (-1)

static const char *check_plain(const OpTensor *x, const OpTensor *out)
{
    if (x->is_nz || out->is_nz)
        return "the kernel does not take the NZ format";
    if (!x->elements)
        return "the profile has no input shape for it";
    return out->dtype == DTYPE_COUNT ? "the profile has no output shape for it" : NULL;
}

// Drops the axes of extent 1, and those from `first` up to `end`.
static OpTensor squeezed(const OpTensor *x, int32_t first, int32_t end)
{
    OpTensor kept = {0};
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (x->axes[axis] != 1 && (axis < first || axis >= end))
            kept.axes[kept.rank++] = x->axes[axis];
    return kept;
}

static bool same_axes(const OpTensor *a, const OpTensor *b)
{
    return a->rank == b->rank && memcmp(a->axes, b->axes, (size_t)a->rank * sizeof *a->axes) == 0;
}

// Returns the one axis along which they differ, or NO_AXIS. Equal shapes give the last.
static int32_t differing_axis(const OpTensor *a, const OpTensor *b)
{
    int32_t found = a->rank - 1, count = 0;
    for (int32_t axis = 0; axis < a->rank; axis++) {
        if (a->axes[axis] != b->axes[axis]) {
            found = axis;
            count++;
        }
    }
    return a->rank == b->rank && count <= 1 ? found : NO_AXIS;
}

static void set_lines(Description *op, const OpTensor *x, int32_t first, int32_t end)
{
    set_integer(op, "outer", operand_span(x, 0, first));
    set_integer(op, "length", operand_span(x, first, end));
    set_integer(op, "inner", operand_span(x, end, x->rank));
}

// If the result keeps its axes, it shows which ones were reduced.
static bool leaves(const OpTensor *x, int32_t first, int32_t end, const OpTensor *out)
{
    for (int32_t axis = first; out->rank == x->rank && axis < end; axis++)
        if (out->axes[axis] != 1)
            return false;
    const OpTensor left = squeezed(x, first, end), result = squeezed(out, 0, 0);
    return same_axes(&left, &result);
}

const char *describe_reduction(Description *op)
{
    const OpTensor *x = input_of(op, 0), *out = output_of(op, 0);
    const char *reason = check_plain(x, out);
    if (reason || (!holds_floats(x) && x->dtype != DTYPE_INT32))
        return reason ? reason : LACKS_TYPES;
    int64_t inner = 0;
    for (int32_t end = x->rank; end > 0; end--) {
        for (int32_t first = end - 1; first >= 0; first--) {
            if (!leaves(x, first, end, out))
                continue;
            if (!inner) {
                set_lines(op, x, first, end);
                inner = operand_span(x, end, x->rank);
            } else if (inner != operand_span(x, end, x->rank)) {
                add_note(op, "its axis is ambiguous: took the last that fits");
                return NULL;
            }
        }
    }
    return inner ? NULL : "it reduces axes that are not neighbours";
}

const char *describe_top_k(Description *op)
{
    const OpTensor *x = input_of(op, 0), *out = output_of(op, 0);
    const char *reason = check_plain(x, out);
    const int32_t axis = differing_axis(x, out);
    if (reason || axis == NO_AXIS)
        return reason ? reason : ODD_SHAPES;
    set_lines(op, x, axis, axis + 1);
    set_integer(op, "k", out->axes[axis]);
    return holds_floats(x) ? NULL : LACKS_TYPES;
}

// Axes of equal extent are taken to keep their order.
const char *describe_transpose(Description *op)
{
    const char *reason = check_plain(input_of(op, 0), output_of(op, 0));
    const OpTensor x = squeezed(input_of(op, 0), 0, 0), out = squeezed(output_of(op, 0), 0, 0);
    if (reason || x.rank != out.rank || x.rank > MAX_RANK)
        return reason ? reason : ODD_SHAPES;
    int64_t perm[MAX_RANK] = {1, 0};
    bool is_taken[MAX_RANK] = {false}, is_ambiguous = false;
    for (int32_t to = 0; x.rank > 2 && to < x.rank; to++) {
        int32_t fitting = 0;
        for (int32_t from = 0; from < x.rank; from++)
            if (!is_taken[from] && x.axes[from] == out.axes[to] && !fitting++)
                perm[to] = from;
        if (!fitting)
            return ODD_SHAPES;
        is_taken[perm[to]] = true;
        is_ambiguous |= fitting > 1;
    }
    if (same_axes(&x, &out) && (x.rank != 2 || x.axes[0] != x.axes[1]))
        return "its shapes do not show which axes it swaps";
    if (is_ambiguous)
        add_note(op, "axes of equal extent are taken to keep their order");
    set_list(op, "shape", x.axes, (size_t)x.rank);
    set_list(op, "perm", perm, (size_t)x.rank);
    return NULL;
}

const char *describe_slice(Description *op)
{
    const OpTensor *x = input_of(op, 0), *out = output_of(op, 0);
    const char *reason = check_plain(x, out);
    const int32_t axis = differing_axis(x, out);
    if (reason || axis == NO_AXIS)
        return reason ? reason : "it cuts more than one axis";
    set_integer(op, "rows", operand_span(x, 0, axis));
    set_integer(op, "cols", operand_span(x, axis, x->rank));
    set_integer(op, "width", operand_span(out, axis, out->rank));
    return out->elements && out->elements <= x->elements ? NULL : ODD_SHAPES;
}

// Among the parts may be the axis, as an integer of its own.
static const char *describe_parts(Description *op, const OpTensor *whole, OpTensors parts)
{
    int64_t widths[MAX_PARTS], total = 0, rows = 0;
    size_t count = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const OpTensor *part = &parts.items[i];
        if (!part->elements || part->dtype != whole->dtype || total == whole->elements)
            continue;
        const int32_t axis = differing_axis(whole, part);
        if (axis == NO_AXIS || (rows && rows != operand_span(whole, 0, axis)))
            return ODD_SHAPES;
        if (count == MAX_PARTS)
            return "it has more than 64 parts";
        rows = operand_span(whole, 0, axis);
        widths[count++] = operand_span(part, axis, part->rank);
        total = add_saturating(total, part->elements);
    }
    if (!count || total != whole->elements || whole->is_nz)
        return ODD_SHAPES;
    set_text(op, "dtype", dtype_names[whole->dtype]);
    set_integer(op, "rows", rows);
    set_list(op, "widths", widths, count);
    return NULL;
}

// Split has its axis first, and SplitV last.
const char *describe_split(Description *op)
{
    const OpTensor *whole = input_of(op, input_of(op, 1)->elements > input_of(op, 0)->elements);
    return whole->dtype == DTYPE_COUNT ? LACKS_TYPES
                                       : describe_parts(op, whole, op->device->outputs);
}

const char *describe_concat(Description *op)
{
    const OpTensor *whole = output_of(op, 0);
    return whole->dtype == DTYPE_COUNT ? "the profile has no output shape for it"
                                       : describe_parts(op, whole, op->device->inputs);
}

// The result has the index's axes in place of the one that it chooses along.
const char *describe_row_choice(Description *op)
{
    const OpTensor *table = input_of(op, 0), *index = input_of(op, 1), *out = output_of(op, 0);
    const char *reason = check_plain(table, out);
    if (reason)
        return reason;
    const int32_t axis = squeezed(table, 0, 0).rank > 1 && table->axes[0] == 1;
    const int64_t tokens = max_i64(1, index->elements);
    const int64_t cols = operand_span(table, axis + 1, table->rank);
    bool chooses_rows = out->elements == mul_saturating(tokens, cols);
    for (int32_t back = 0; back < table->rank - axis - 1; back++)
        chooses_rows &= operand_from_end(out, back) == operand_from_end(table, back);
    set_integer(op, "table_rows", table->axes[axis]);
    set_integer(op, "cols", cols);
    set_integer(op, "tokens", tokens);
    return chooses_rows ? NULL : "it does not choose along the first axis";
}
