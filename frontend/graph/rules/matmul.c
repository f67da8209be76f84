#include "frontend/graph/rules/matmul.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

#include <math.h>

enum { MATRIX_RANK = 2, BATCHED_RANK = 3 };

typedef struct {
    MatmulOptions options;
    Value bias, scale; // optional
} MatmulSpec;

typedef struct {
    Value a, b; // of equal rank
    MatmulOptions options;
    DType accumulator;
    Shape shape, valid; // of the result
    int64_t valid_k;
} Product;

// These two give the axis of an operand that runs along K, and the one that runs along m or n.
static int32_t k_axis(const Value *x, bool k_is_last)
{
    return x->shape.rank - (k_is_last ? 1 : 2);
}

static int32_t outer_axis(const Value *x, bool k_is_last)
{
    return k_axis(x, !k_is_last);
}

static bool check_operands(Builder *builder, const Value *a, const Value *b, MatmulOptions options)
{
    if (!builder_check_operand(builder, "matmul", a) ||
        !builder_check_operand(builder, "matmul", b))
        return false;
    const char *problem = NULL;
    if (a->shape.rank < MATRIX_RANK || a->shape.rank > BATCHED_RANK ||
        b->shape.rank < MATRIX_RANK || b->shape.rank > BATCHED_RANK)
        problem = "each needs two axes, or three for a batch; reshape them";
    else if (a->dtype != b->dtype)
        problem = "they differ in dtype; cast one of them";
    else if (!dtype_is_float(a->dtype) && a->dtype != DTYPE_INT8)
        problem = "the cube takes fp16, bf16, fp32 or int8; cast them";
    else if (a->shape.rank == BATCHED_RANK && b->shape.rank == BATCHED_RANK &&
             a->shape.extent[0] != b->shape.extent[0] && a->shape.extent[0] != 1 &&
             b->shape.extent[0] != 1)
        problem = "their batches must be equal, or one of them 1";
    if (problem)
        return BUILDER_FAIL(builder, "matmul of %s and %s: %s", value_text(builder, a).text,
                            value_text(builder, b).text, problem);

    const int64_t a_k = a->shape.extent[k_axis(a, !options.trans_a)];
    const int64_t b_k = b->shape.extent[k_axis(b, options.trans_b)];
    if (a_k != b_k)
        return BUILDER_FAIL(builder,
                            "matmul of %s and %s: K is %" PRId64 " in the first but %" PRId64
                            " in the second; an operand stored transposed needs trans_a or trans_b",
                            value_text(builder, a).text, value_text(builder, b).text, a_k, b_k);
    return true;
}

static void find_shapes(Product *product)
{
    const Value *a = &product->a, *b = &product->b;
    const bool a_k_last = !product->options.trans_a, b_k_last = product->options.trans_b;
    const int32_t rank = a->shape.rank;
    Shape *shape = &product->shape, *valid = &product->valid;
    *shape = *valid = (Shape){.rank = rank};
    if (rank == BATCHED_RANK) {
        const int64_t batch = a->shape.extent[0] == 1 ? b->shape.extent[0] : a->shape.extent[0];
        shape->extent[0] = batch;
        valid->extent[0] = min_i64(a->valid.extent[0] * (a->shape.extent[0] == 1 ? batch : 1),
                                   b->valid.extent[0] * (b->shape.extent[0] == 1 ? batch : 1));
    }
    shape->extent[rank - 2] = a->shape.extent[outer_axis(a, a_k_last)];
    valid->extent[rank - 2] = a->valid.extent[outer_axis(a, a_k_last)];
    shape->extent[rank - 1] = b->shape.extent[outer_axis(b, b_k_last)];
    valid->extent[rank - 1] = b->valid.extent[outer_axis(b, b_k_last)];
    product->valid_k =
        min_i64(a->valid.extent[k_axis(a, a_k_last)], b->valid.extent[k_axis(b, b_k_last)]);
}

static bool check_epilogue_operand(Builder *builder, const Product *product, const char *what,
                                   const Value *x)
{
    const Shape *shape = &product->shape;
    bool fits = x->shape.rank <= shape->rank;
    for (int32_t axis = 0; fits && axis < x->shape.rank; axis++)
        fits = x->shape.extent[axis] == 1 ||
               x->shape.extent[axis] == shape->extent[axis + shape->rank - x->shape.rank];
    return fits || BUILDER_FAIL(builder,
                                "matmul: the %s, %s, does not broadcast to the product, %s; one "
                                "per column is [n], and one per row [m, 1]",
                                what, value_text(builder, x).text, shape_text(shape).text);
}

// Tells whether x has one valid element for each valid column of the product, and no more axes.
static bool is_per_column(const Product *product, const Value *x)
{
    return x->kind != VALUE_NUMBER && shape_elements(&x->shape) == shape_cols(&x->shape) &&
           shape_cols(&x->shape) == shape_cols(&product->shape) &&
           shape_elements(&x->valid) >= shape_cols(&product->valid);
}

static bool bias_table_takes(const Product *product, const Value *bias)
{
    return bias->kind == VALUE_NONE ||
           (is_per_column(product, bias) &&
            (dtype_is_float(product->accumulator) || !dtype_is_float(bias->dtype)));
}

static bool fixpipe_takes(const Product *product, const Value *scale)
{
    return scale->kind == VALUE_NONE || scale->kind == VALUE_NUMBER ||
           (shape_elements(&scale->shape) == 1 && !value_is_empty(scale)) ||
           is_per_column(product, scale);
}

// Gives a bias or a scale as the node wants it: NO_INDEX, a scalar, or one row of `dtype`.
static NodeId row_input(Builder *builder, const Product *product, Value x, DType dtype)
{
    if (x.kind == VALUE_NONE)
        return NO_INDEX;
    if (x.kind == VALUE_NUMBER)
        return builder_scalar(builder, "matmul", x.number, dtype);
    const Shape row = {MATRIX_RANK,
                       {1, min_i64(shape_cols(&x.valid), shape_cols(&product->valid))}};
    Shape used = x.valid;
    used.extent[used.rank - 1] = shape_cols(&row);
    x = builder_cast(builder, builder_view(builder, x, &used, NULL, NULL), dtype, ROUND_RINT,
                     false);
    return builder_take_as(builder, &x, &row);
}

static NodeId matrix_input(Builder *builder, const Product *product, const Value *x, bool k_is_last)
{
    Shape used = x->valid;
    used.extent[k_axis(x, k_is_last)] = product->valid_k;
    if (used.rank == BATCHED_RANK)
        used.extent[0] = min_i64(used.extent[0], product->valid.extent[0]);
    return builder_take(builder, x, &used);
}

static Value emit_product(Builder *builder, const Product *product, DType dtype,
                          const MatmulSpec *epilogue)
{
    NodeId inputs[MATMUL_INPUTS] = {0};
    Node node = {.kind = NODE_MATMUL,
                 .dtype = dtype,
                 .extent = product->valid,
                 .input_count = MATMUL_INPUTS,
                 .inputs = inputs,
                 .matmul = product->options};
    node.matmul.relu = epilogue->options.relu;
    if (shape_elements(&product->valid) > 0) {
        const bool widens = epilogue->bias.dtype == DTYPE_FP16;
        inputs[MATMUL_A] = matrix_input(builder, product, &product->a, !product->options.trans_a);
        inputs[MATMUL_B] = matrix_input(builder, product, &product->b, product->options.trans_b);
        inputs[MATMUL_BIAS] =
            row_input(builder, product, epilogue->bias, widens ? DTYPE_FP16 : product->accumulator);
        inputs[MATMUL_SCALE] = row_input(builder, product, epilogue->scale, DTYPE_FP32);
    }
    return builder_emit(builder, &node, &product->shape);
}

// A number joins an integer sum as an integer if it is whole. Where the result is a float anyway,
// one so large that the sum could wrap is added in fp32.
static bool adds_as_integer(const Product *product, DType out_dtype, const Value *bias)
{
    enum { LARGEST_TERM = INT8_MIN * INT8_MIN };
    if (bias->kind != VALUE_NUMBER)
        return !dtype_is_float(bias->dtype);
    const double magnitude = fabs(number_real(bias->number));
    const bool may_wrap = magnitude + (double)product->valid_k * LARGEST_TERM > INT32_MAX;
    return magnitude == floor(magnitude) && isfinite(magnitude) &&
           !(may_wrap && dtype_is_float(out_dtype));
}

static Value combine(Builder *builder, Opcode op, Value sum, Value operand, bool as_integer)
{
    if (operand.kind == VALUE_NONE)
        return sum;
    if (!as_integer)
        sum = builder_cast(builder, sum, DTYPE_FP32, ROUND_RINT, false);
    if (operand.kind != VALUE_NUMBER)
        operand = builder_cast(builder, operand, sum.dtype, ROUND_RINT, false);
    return builder_binary(builder, op, sum, operand);
}

static Value with_vector_epilogue(Builder *builder, const Product *product, DType out_dtype,
                                  const MatmulSpec *spec)
{
    const bool bias_is_early = product->valid_k > 0 && bias_table_takes(product, &spec->bias);
    Value x = product->valid_k > 0
                  ? emit_product(builder, product, product->accumulator,
                                 &(MatmulSpec){.bias = bias_is_early ? spec->bias : NO_VALUE})
                  : builder_view(builder,
                                 builder_full(builder, &product->valid, integer_number(0),
                                              product->accumulator),
                                 &product->shape, NULL, NULL);
    x = combine(builder, OP_VADD, x, bias_is_early ? NO_VALUE : spec->bias,
                adds_as_integer(product, out_dtype, &spec->bias));
    x = combine(builder, OP_VMUL, x, spec->scale, false);
    if (spec->options.relu)
        x = builder_binary(builder, OP_VMAX, x, integer_value(0));
    return builder_cast(builder, x, out_dtype, ROUND_RINT, !dtype_is_float(out_dtype));
}

static Value multiply(Builder *builder, Value a, Value b, DType out_dtype, const MatmulSpec *spec)
{
    if (!check_operands(builder, &a, &b, spec->options))
        return NO_VALUE;
    Product product = {
        .a = a.shape.rank < b.shape.rank ? builder_with_rank(builder, a, BATCHED_RANK) : a,
        .options = spec->options,
        .accumulator = dtype_accumulator(a.dtype),
    };
    product.b = b.shape.rank < a.shape.rank ? builder_with_rank(builder, b, BATCHED_RANK) : b;
    if (!builder_ok(builder))
        return NO_VALUE;
    find_shapes(&product);
    if (!check_epilogue_operand(builder, &product, "bias", &spec->bias) ||
        !check_epilogue_operand(builder, &product, "scale", &spec->scale))
        return NO_VALUE;

    const bool all_in_fixpipe =
        product.valid_k > 0 && bias_table_takes(&product, &spec->bias) &&
        fixpipe_takes(&product, &spec->scale) &&
        fixpipe_converts(product.accumulator, out_dtype, spec->scale.kind != VALUE_NONE);
    return all_in_fixpipe ? emit_product(builder, &product, out_dtype, spec)
                          : with_vector_epilogue(builder, &product, out_dtype, spec);
}

// Reads an option that lists two counts. They stay 0 if it is left out.
static bool read_pair(Builder *builder, const Call *call, const char *name, int32_t *first,
                      int32_t *second)
{
    const Shape *pair = call_shape(call, name);
    if (!pair)
        return true;
    if (pair->rank != 2 || min_i64(pair->extent[0], pair->extent[1]) < 1 ||
        max_i64(pair->extent[0], pair->extent[1]) > INT32_MAX)
        return BUILDER_FAIL(builder, "matmul's %s is %s; it must be two counts, each from 1 to %d",
                            name, shape_text(pair).text, INT32_MAX);
    *first = (int32_t)pair->extent[0];
    *second = (int32_t)pair->extent[1];
    return true;
}

static bool read_schedule(Builder *builder, const Call *call, MatmulOptions *options)
{
    options->order = (TileOrder)call_integer(call, "order", ORDER_SWIZZLE);
    if (options->order != ORDER_SWIZZLE && options->swizzle)
        return BUILDER_FAIL(builder, "matmul has both a swizzle and the order %s; give only one",
                            tile_order_names[options->order]);
    if (options->order == ORDER_SWIZZLE && call_shape(call, "patch"))
        return BUILDER_FAIL(builder, "matmul's patch needs an order: diagonal, rows or columns");
    return read_pair(builder, call, "patch", &options->patch_rows, &options->patch_cols) &&
           read_pair(builder, call, "l1_k", &options->l1_k[MATMUL_A], &options->l1_k[MATMUL_B]);
}

Results rule_matmul(Builder *builder, const Call *call)
{
    const Value a = call_value(call, "a");
    MatmulSpec spec = {
        .options = {.trans_a = call_flag(call, "trans_a"),
                    .trans_b = call_flag(call, "trans_b"),
                    .relu = call_flag(call, "relu"),
                    .split_k = call_integer(call, "split_k", 0),
                    .swizzle = call_integer(call, "swizzle", 0),
                    .may_split_stated_tile = call_arg(call, "split_k")->type != ARG_NONE},
        .bias = call_value(call, "bias"),
        .scale = call_value(call, "scale"),
    };
    if (!read_schedule(builder, call, &spec.options))
        return NO_RESULTS;
    const DType usual = dtype_is_float(a.dtype) ? a.dtype : dtype_accumulator(a.dtype);
    return value_result(
        multiply(builder, a, call_value(call, "b"), call_dtype(call, "out_dtype", usual), &spec));
}
