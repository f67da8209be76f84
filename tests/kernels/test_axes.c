// reduce and transpose against their definitions, an element at a time.
#include "tests/kernels/trial.h"

#include <criterion/criterion.h>

TRIAL_SUITE(reduce);
TRIAL_SUITE(transpose);
TRIAL_SUITE(columns);

typedef struct {
    const char *op;
    int64_t outer, length, inner;
    DType dtype;
    double low, high;
} Reduction;

static void expect_reduced(Reduction p, const char *settings)
{
    const bool adds = strcmp(p.op, "sum") == 0 || strcmp(p.op, "mean") == 0;
    const double divisor = strcmp(p.op, "mean") == 0 ? (double)p.length : 1;
    const double sign = strstr(p.op, "min") ? -1 : 1;
    const Shape shape = SHAPE(p.outer, p.inner);
    const Tolerance exact = {.elementwise = true};
    Trial *trial = trial_new("reduce", "op=%s outer=%ld length=%ld inner=%ld dtype=%s", p.op,
                             p.outer, p.length, p.inner, dtype_names[p.dtype]);
    const double *x =
        trial_input(trial, "x", p.dtype, SHAPE(p.outer, p.length, p.inner), p.low, p.high);
    double *out = strstr(p.op, "arg") ? NULL
                                      : trial_output(trial, "out", p.dtype, shape,
                                                     adds ? tolerance_default(p.dtype) : exact);
    double *indices = strstr(p.op, "arg") || strstr(p.op, "index")
                          ? trial_output(trial, "indices", DTYPE_INT32, shape, exact)
                          : NULL;
    for (int64_t i = 0; i < p.outer * p.inner; i++) {
        const double *line = x + i / p.inner * p.length * p.inner + i % p.inner;
        double total = 0;
        int64_t best = 0;
        for (int64_t at = 0; at < p.length; at++) {
            total += line[at * p.inner];
            best = sign * line[at * p.inner] > sign * line[best * p.inner] ? at : best;
        }
        if (out)
            out[i] = adds ? total / divisor : line[best * p.inner];
        if (indices)
            indices[i] = (double)best;
    }
    expect_golden(trial, settings);
    trial_free(trial);
}

Test(reduce, every_op_along_the_last_axis_and_the_middle_one)
{
    static const char *const ops[] = {"sum",    "mean",           "max",           "min", "argmax",
                                      "argmin", "max_with_index", "min_with_index"};
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        expect_reduced((Reduction){ops[i], 5, 531, 1, DTYPE_BF16, -1, 2}, "");
        expect_reduced((Reduction){ops[i], 3, 70, 19, DTYPE_FP16, -1, 2}, "tiling=library");
    }
    expect_refused("reduce", "op=mean dtype=int32", "fp16, bf16, fp32");
}

// These are cut into parts, and the last part's padding must lose to values of either sign.
Test(reduce, few_long_lines)
{
    static const Reduction problems[] = {
        {"sum", 1, 100003, 1, DTYPE_FP32, -1, 2},    {"sum", 2, 9001, 11, DTYPE_INT32, -9, 999},
        {"mean", 2, 70001, 1, DTYPE_FP16, 1, 9},     {"max", 1, 70001, 1, DTYPE_BF16, -9, -1},
        {"min", 1, 5003, 17, DTYPE_FP32, 1, 9},      {"max", 1, 70001, 1, DTYPE_INT32, -2e9, -1e9},
        {"min", 1, 70001, 1, DTYPE_INT32, 1e9, 2e9},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        expect_reduced(problems[i], "");
}

Test(reduce, gives_the_euclidean_norm)
{
    for (int64_t length = 301; length < 13000; length += 12000) {
        Trial *trial = trial_new("reduce", "op=norm outer=2 length=%ld dtype=fp32", length);
        const double *x = trial_input(trial, "x", DTYPE_FP32, SHAPE(2, length, 1), -3, 3);
        double *out = trial_output(trial, "out", DTYPE_FP32, SHAPE(2, 1), WITHIN(1e-5, 1e-5));
        out[0] = out[1] = 0;
        for (int64_t i = 0; i < 2 * length; i++)
            out[i / length] = hypot(out[i / length], x[i]);
        expect_golden(trial, "");
        trial_free(trial);
    }
}

static ShortText list_text(const Shape *list)
{
    ShortText text = short_printf("%ld", list->extent[0]);
    for (int32_t axis = 1; axis < list->rank; axis++)
        text = short_printf("%sx%ld", text.text, list->extent[axis]);
    return text;
}

static void expect_transposed(Shape shape, Shape perm, DType dtype)
{
    Trial *trial = trial_new("transpose", "shape=%s perm=%s dtype=%s", list_text(&shape).text,
                             list_text(&perm).text, dtype_names[dtype]);
    Shape result = shape, strides = shape;
    for (int64_t axis = shape.rank - 1, stride = 1; axis >= 0; stride *= shape.extent[axis--]) {
        result.extent[axis] = shape.extent[perm.extent[axis]];
        strides.extent[axis] = stride;
    }
    const double *x = trial_input(trial, "x", dtype, shape, -120, 120);
    double *out = trial_output(trial, "out", dtype, result, (Tolerance){.elementwise = true});
    for (int64_t i = 0; i < shape_elements(&shape); i++) {
        int64_t source = 0;
        for (int64_t axis = shape.rank - 1, rest = i; axis >= 0; rest /= result.extent[axis--])
            source += rest % result.extent[axis] * strides.extent[perm.extent[axis]];
        out[i] = x[source];
    }
    expect_golden(trial, "");
    trial_free(trial);
}

Test(transpose, every_order_of_four_axes)
{
    for (int64_t a = 0; a < 4; a++)
        for (int64_t b = 0; b < 4; b++)
            for (int64_t c = 0; c < 4; c++)
                if (a != b && b != c && a != c)
                    expect_transposed(SHAPE(3, 5, 7, 18), SHAPE(a, b, c, 6 - a - b - c),
                                      DTYPE_FP16);
}

Test(transpose, axes_of_one_element_and_every_width)
{
    expect_transposed(SHAPE(1), SHAPE(0), DTYPE_FP32);
    expect_transposed(SHAPE(1, 1), SHAPE(1, 0), DTYPE_BF16);
    expect_transposed(SHAPE(131, 75), SHAPE(1, 0), DTYPE_INT8);
    expect_transposed(SHAPE(5, 1, 7, 1, 3, 4), SHAPE(3, 4, 1, 5, 0, 2), DTYPE_INT64);
    expect_transposed(SHAPE(2, 3, 4, 5, 6, 7), SHAPE(5, 3, 1, 4, 2, 0), DTYPE_INT32);
}

Test(transpose, refuses_what_is_no_order_of_the_axes)
{
    expect_refused("transpose", "shape=4x5x6",
                   "shape has 3 axes, so perm must list each of 0 to 2");
    expect_refused("transpose", "perm=1x1", "each of 0 to 1 once");
    expect_refused("transpose", "perm=1x2", "each of 0 to 1 once");
    expect_refused("transpose", "shape=auto", "shape must list");
}

Test(columns, are_sliced)
{
    Trial *trial = trial_new("slice", "rows=7 cols=61 first=19 width=23");
    const double *x = trial_input(trial, "x", DTYPE_FP16, SHAPE(7, 61), -9, 9);
    double *out =
        trial_output(trial, "out", DTYPE_FP16, SHAPE(7, 23), (Tolerance){.elementwise = true});
    for (int i = 0; i < 7 * 23; i++)
        out[i] = x[i / 23 * 61 + 19 + i % 23];
    expect_golden(trial, "");
    trial_free(trial);
    expect_refused("slice", "first=800", "256 columns from column 800 do not lie within");
}

Test(columns, are_joined)
{
    Trial *trial = trial_new("concat", "rows=7 widths=19x4");
    const double *left = trial_input(trial, "x0", DTYPE_FP16, SHAPE(7, 19), -9, 9);
    const double *right = trial_input(trial, "x1", DTYPE_FP16, SHAPE(7, 4), -9, 9);
    double *out =
        trial_output(trial, "out", DTYPE_FP16, SHAPE(7, 23), (Tolerance){.elementwise = true});
    for (int row = 0; row < 7; row++)
        for (int col = 0; col < 23; col++)
            out[row * 23 + col] = col < 19 ? left[row * 19 + col] : right[row * 4 + col - 19];
    expect_golden(trial, "");
    trial_free(trial);
}
