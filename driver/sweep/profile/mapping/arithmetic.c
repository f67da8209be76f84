#include "driver/sweep/profile/mapping/arithmetic.h"

#include "driver/sweep/profile/mapping/broadcast.h"

static bool can_compute(const OpTensor *x)
{
    return holds_floats(x) || x->dtype == DTYPE_INT32;
}

static const char *set_out_dtype(Description *op, const OpTensor *x)
{
    const OpTensor *out = output_of(op, 0);
    if (out->dtype == DTYPE_COUNT || out->dtype == x->dtype)
        return NULL;
    set_text(op, "out_dtype", dtype_names[out->dtype]);
    return holds_floats(out) || out->dtype == DTYPE_BOOL ? NULL : LACKS_TYPES;
}

static void set_shapes(Description *op, const OpTensor *x, const Broadcast *shapes)
{
    if (shapes->rank == 1 && shapes->x[0] == shapes->y[0]) {
        set_rows(op, x);
        return;
    }
    set_list(op, "shape", shapes->result, shapes->rank);
    set_list(op, "x_shape", shapes->x, shapes->rank);
    set_list(op, "y_shape", shapes->y, shapes->rank);
}

const char *describe_unary(Description *op)
{
    const OpTensor *x = input_of(op, 0);
    set_rows(op, x);
    return holds_floats(x) ? set_out_dtype(op, x) : LACKS_TYPES;
}

// The operands' order changes no cost, so the larger is taken as the first.
const char *describe_binary(Description *op)
{
    const bool swapped = input_of(op, 1)->elements > input_of(op, 0)->elements;
    const OpTensor *x = input_of(op, swapped), *y = input_of(op, !swapped);
    Broadcast shapes;
    if (!can_compute(x))
        return LACKS_TYPES;
    if (!broadcast_of(x, y, &shapes))
        return "its shapes do not broadcast";
    set_text(op, "dtype", dtype_names[x->dtype]);
    if (y->elements <= 1 && op->mapping->scalar_op) {
        set_text(op, "op", op->mapping->scalar_op);
        set_rows(op, x);
        return set_out_dtype(op, x);
    }
    if (!can_compute(y))
        return LACKS_TYPES;
    if (y->dtype != x->dtype)
        set_text(op, "y_dtype", dtype_names[y->dtype]);
    set_shapes(op, x, &shapes);
    return set_out_dtype(op, x);
}

const char *describe_comparison(Description *op)
{
    return output_of(op, 0)->dtype == DTYPE_BOOL ? describe_binary(op) : LACKS_TYPES;
}

const char *describe_masked_fill(Description *op)
{
    const OpTensor *x = input_of(op, 0), *mask = input_of(op, 1);
    Broadcast shapes;
    if (!holds_floats(x) || mask->dtype != DTYPE_BOOL)
        return LACKS_TYPES;
    if (!broadcast_of(x, mask, &shapes))
        return "its shapes do not broadcast";
    set_shapes(op, x, &shapes);
    return NULL;
}

const char *describe_copy(Description *op)
{
    set_rows(op, input_of(op, 0));
    return NULL;
}

const char *describe_cast(Description *op)
{
    if (output_of(op, 0)->dtype == DTYPE_COUNT)
        return LACKS_TYPES;
    set_text(op, "out_dtype", dtype_names[output_of(op, 0)->dtype]);
    return describe_copy(op);
}

const char *describe_expand(Description *op)
{
    Broadcast shapes;
    if (!output_of(op, 0)->elements || !broadcast_of(input_of(op, 0), output_of(op, 0), &shapes))
        return ODD_SHAPES;
    set_list(op, "shape", shapes.result, shapes.rank);
    set_list(op, "x_shape", shapes.x, shapes.rank);
    return NULL;
}

// Fill's input is a shape, and that of the others is not read.
const char *describe_fill(Description *op)
{
    const OpTensor *out = output_of(op, 0);
    if (out->dtype == DTYPE_COUNT)
        return "the profile has no output type for it";
    set_text(op, "dtype", dtype_names[out->dtype]);
    set_rows(op, out);
    return NULL;
}
