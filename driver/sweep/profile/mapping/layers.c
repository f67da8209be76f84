#include "driver/sweep/profile/mapping/layers.h"

#include "driver/sweep/profile/mapping/broadcast.h"

static const char *check_rows(const OpTensor *x)
{
    if (!holds_floats(x))
        return LACKS_TYPES;
    if (x->is_nz)
        return "the kernel does not take the NZ format";
    return x->elements ? NULL : "the profile has no input shape for it";
}

const char *describe_rows(Description *op)
{
    set_rows(op, input_of(op, 0));
    return check_rows(input_of(op, 0));
}

// Halving an outer axis makes longer rows.
const char *describe_swiglu(Description *op)
{
    const OpTensor *x = input_of(op, 0), *out = output_of(op, 0);
    int32_t axis = x->rank - 1;
    while (out->rank == x->rank && axis > 0 && out->axes[axis] == x->axes[axis])
        axis--;
    if (x->elements) {
        set_integer(op, "rows", operand_span(x, 0, axis));
        set_integer(op, "cols", operand_span(x, axis, x->rank));
    }
    return check_rows(x);
}

const char *describe_quant(Description *op)
{
    const DType out_dtype = output_of(op, 0)->dtype;
    if (output_of(op, 0)->elements && out_dtype != DTYPE_INT8)
        return LACKS_TYPES;
    return has_input(op, 1) ? "it has smoothing scales" : describe_rows(op);
}

// A row is as long as gamma, which may cover several axes.
static const char *describe_scaled_rows(Description *op, const OpTensor *gamma)
{
    const OpTensor *x = input_of(op, 0);
    if (!gamma->elements || !holds_floats(gamma))
        return describe_rows(op);
    set_integer(op, "rows", x->elements / gamma->elements);
    set_integer(op, "cols", gamma->elements);
    return x->elements % gamma->elements ? ODD_SHAPES : check_rows(x);
}

// LayerNormV4 has the normalised shape, a list of integers, before gamma.
const char *describe_norm(Description *op)
{
    return describe_scaled_rows(op, input_of(op, holds_floats(input_of(op, 1)) ? 1 : 2));
}

const char *describe_add_norm(Description *op)
{
    return input_of(op, 1)->elements == input_of(op, 0)->elements
               ? describe_scaled_rows(op, input_of(op, 2))
               : ODD_SHAPES;
}

const char *describe_add_norm_bias(Description *op)
{
    if (has_input(op, 3))
        set_text(op, "beta", "true");
    return describe_add_norm(op);
}

const char *describe_add_norm_quant(Description *op)
{
    enum { FIRST_SMOOTHING = 3, SECOND_SMOOTHING, BETA };
    if (has_any_input(op, FIRST_SMOOTHING, SECOND_SMOOTHING))
        return "it has smoothing scales";
    set_text(op, "quant", "true");
    if (has_input(op, BETA))
        set_text(op, "beta", "true");
    return describe_add_norm(op);
}

static OpTensor without_last_axis(const OpTensor *x)
{
    OpTensor leading = *x;
    leading.rank--;
    return leading;
}

// The axes along which the cosines vary are positions. Of the others, a first one is the batch, and
// a later one the heads. `keys` may be absent.
static const char *describe_rotation(Description *op, const OpTensor *keys, const OpTensor *cosines)
{
    const OpTensor *x = input_of(op, 0);
    const char *reason = check_rows(x);
    if (reason)
        return reason;
    const OpTensor rows = without_last_axis(x), positions = without_last_axis(cosines);
    Broadcast shapes;
    if (!cosines->elements || operand_from_end(cosines, 0) != operand_from_end(x, 0) ||
        !broadcast_of(&rows, &positions, &shapes) || shapes.rank > 3)
        return ODD_SHAPES;
    const size_t last = shapes.rank - 1;
    const bool heads_last = shapes.y[last] == 1;
    const int64_t inner = shapes.x[last], outer = last ? shapes.x[last - 1] : 1;
    const int64_t heads = heads_last ? inner : outer;
    set_integer(op, "batch", shapes.rank == 3 ? shapes.x[0] : 1);
    set_integer(op, "length", heads_last ? outer : inner);
    set_integer(op, "q_heads", heads);
    set_integer(op, "k_heads", keys->elements / max_i64(1, x->elements / heads));
    set_integer(op, "dim", operand_from_end(x, 0));
    set_text(op, "layout", heads_last || !last ? "BSND" : "BNSD");
    if (shapes.rank == 3 && !heads_last)
        set_text(op, "per_sequence", "true");
    return NULL;
}

const char *describe_rope(Description *op)
{
    return describe_rotation(op, &(OpTensor){0}, input_of(op, 1));
}

const char *describe_rope_of_both(Description *op)
{
    return describe_rotation(op, input_of(op, 1), input_of(op, 2));
}

const char *describe_interleaved_rope(Description *op)
{
    set_text(op, "mode", "interleaved");
    return describe_rope(op);
}

static const char *describe_choice(Description *op)
{
    const OpTensor *x = input_of(op, 0);
    if (!output_of(op, 0)->elements)
        return "the profile has no output shape for it";
    set_integer(op, "tokens", operand_span(x, 0, x->rank - 1));
    set_integer(op, "experts", operand_from_end(x, 0));
    set_integer(op, "top_k", operand_from_end(output_of(op, 0), 0));
    return check_rows(x);
}

const char *describe_softmax_gating(Description *op)
{
    if (has_input(op, 1))
        set_text(op, "finished", "true");
    return describe_choice(op);
}

const char *describe_gating(Description *op)
{
    set_text(op, "score", "sigmoid");
    if (has_input(op, 1))
        set_text(op, "bias", "true");
    return describe_choice(op);
}
