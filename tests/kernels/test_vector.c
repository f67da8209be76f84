// The vector operators, and the shared module's functions, against their definitions.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(elementwise);
TRIAL_SUITE(rows);
TRIAL_SUITE(user_kernels);

static const DType floats[] = {DTYPE_FP16, DTYPE_BF16, DTYPE_FP32};

enum { ADD, MUL, MAXIMUM, ADD_SCALAR, MUL_SCALAR, EXP, SIGMOID, GELU_TANH, GELU_ERF, CAST, COPY };

static const char *const op_names[] = {"add",        "mul",  "maximum", "add_scalar",
                                       "mul_scalar", "exp",  "sigmoid", "gelu_tanh",
                                       "gelu_erf",   "cast", "copy"};

static double apply(int op, double x, double y)
{
    const double results[] = {
        [ADD] = x + y,
        [MUL] = x * y,
        [MAXIMUM] = fmax(x, y),
        [ADD_SCALAR] = x + 0.3,
        [MUL_SCALAR] = x * 0.3,
        [EXP] = exp(x),
        [SIGMOID] = 1 / (1 + exp(-x)),
        [GELU_TANH] = x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
        [GELU_ERF] = x / 2 * (1 + erf(x / M_SQRT2)),
        [CAST] = x,
        [COPY] = x,
    };
    return results[op];
}

static Trial *elementwise_trial(int op, DType dtype, DType out_dtype, double bound,
                                Tolerance tolerance)
{
    enum { ROWS = 13, COLS = 211 };
    Trial *trial =
        trial_new("elementwise", "op=%s rows=%d cols=%d scalar=0.3 dtype=%s out_dtype=%s",
                  op_names[op], ROWS, COLS, dtype_names[dtype], dtype_names[out_dtype]);
    const double *x = trial_input(trial, "x", dtype, SHAPE(ROWS, COLS), -bound, bound);
    const double *y =
        op <= MAXIMUM ? trial_input(trial, "y", dtype, SHAPE(ROWS, COLS), -bound, bound) : x;
    double *out = trial_output(trial, "out", out_dtype, SHAPE(ROWS, COLS), tolerance);
    for (int i = 0; i < ROWS * COLS; i++)
        out[i] = apply(op, x[i], y[i]);
    return trial;
}

Test(elementwise, every_op_and_dtype)
{
    for (int op = 0; op < (int)COUNT_OF(op_names); op++) {
        for (size_t i = 0; i < COUNT_OF(floats); i++) {
            const DType out_dtype = op == CAST ? floats[(i + 1) % COUNT_OF(floats)] : floats[i];
            Trial *trial =
                elementwise_trial(op, floats[i], out_dtype, 5, tolerance_default(out_dtype));
            expect_golden(trial, "");
            trial_free(trial);
        }
    }
}

// The two forms of GELU differ by up to 5e-4, so neither could pass for the other.
Test(elementwise, gelu_keeps_its_stated_error_far_into_the_tails)
{
    for (int op = GELU_TANH; op <= GELU_ERF; op++) {
        const Tolerance tolerance = {.elementwise = true, .atol = 3e-5};
        Trial *near = elementwise_trial(op, DTYPE_FP32, DTYPE_FP32, 8, tolerance);
        Trial *far = elementwise_trial(op, DTYPE_FP32, DTYPE_FP32, 1e4, tolerance);
        expect_golden_everywhere(near);
        expect_golden(far, "");
        trial_free(near);
        trial_free(far);
    }
}

// Flattened, the tile would be only 512 elements, and fit.
Test(elementwise, a_tile_of_two_extents_covers_rows_and_columns)
{
    expect_refused("elementwise", "vec_tile=512x512", "UB");
}

Test(elementwise, a_tile_need_not_divide_its_axis)
{
    Trial *trial = trial_new("elementwise", "op=add rows=7 cols=7 dtype=fp32");
    const double *x = trial_input(trial, "x", DTYPE_FP32, SHAPE(7, 7), -1, 1);
    const double *y = trial_input(trial, "y", DTYPE_FP32, SHAPE(7, 7), -1, 1);
    double *out = trial_output(trial, "out", DTYPE_FP32, SHAPE(7, 7), WITHIN(1e-6, 1e-6));
    for (int i = 0; i < 7 * 7; i++)
        out[i] = x[i] + y[i];
    expect_golden(trial, "vec_tile=4x4");
    trial_free(trial);
}

Test(elementwise, integers_stay_exact)
{
    Trial *trial =
        elementwise_trial(ADD, DTYPE_INT32, DTYPE_INT32, 1e9, tolerance_default(DTYPE_INT32));
    expect_golden(trial, "");
    trial_free(trial);

    expect_checks("elementwise", "shape=9 dtype=uint8");
    static const char *const names[] = {"add_scalar", "mul_scalar", "axpy"};
    for (size_t op = 0; op < COUNT_OF(names); op++) {
        trial = trial_new("elementwise", "op=%s shape=9 dtype=int32 scalar=3", names[op]);
        const double *x = trial_input(trial, "x", DTYPE_INT32, SHAPE(9), -5e8, 5e8);
        const double *y = op < 2 ? x : trial_input(trial, "y", DTYPE_INT32, SHAPE(9), -5e8, 5e8);
        double *out =
            trial_output(trial, "out", DTYPE_INT32, SHAPE(9), (Tolerance){.elementwise = true});
        for (int i = 0; i < 9; i++)
            out[i] = (double[]){x[i] + 3, x[i] * 3, x[i] + y[i] * 3}[op];
        expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(elementwise, functions_of_one_operand)
{
    static const char *const names[] = {"abs",  "relu", "square", "sin",        "cos", "tanh",
                                        "silu", "sqrt", "rsqrt",  "reciprocal", "ln"};
    enum { FIRST_POSITIVE = 7, COUNT = 3 * 67 };
    for (size_t op = 0; op < COUNT_OF(names); op++) {
        Trial *trial = trial_new("elementwise", "op=%s rows=3 cols=67 dtype=fp32", names[op]);
        const double *in =
            trial_input(trial, "x", DTYPE_FP32, SHAPE(3, 67), op < FIRST_POSITIVE ? -4 : 0.1, 4);
        double *out = trial_output(trial, "out", DTYPE_FP32, SHAPE(3, 67), WITHIN(1e-4, 1e-4));
        for (int i = 0; i < COUNT; i++) {
            const double x = in[i];
            out[i] = (double[]){fabs(x),           fmax(x, 0), x * x,       sin(x), cos(x), tanh(x),
                                x / (1 + exp(-x)), sqrt(x),    1 / sqrt(x), 1 / x,  log(x)}[op];
        }
        expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(elementwise, operands_broadcast_and_differ_in_dtype)
{
    static const char *const names[] = {"sub", "div", "minimum", "axpy"};
    for (size_t op = 0; op < COUNT_OF(names); op++) {
        Trial *trial = trial_new(
            "elementwise", "op=%s shape=3x5x37 x_shape=3x1x37 y_shape=5x1 dtype=fp32 y_dtype=bf16",
            names[op]);
        const double *xs = trial_input(trial, "x", DTYPE_FP32, SHAPE(3, 1, 37), -4, 4);
        const double *ys = trial_input(trial, "y", DTYPE_BF16, SHAPE(5, 1), 1, 4);
        double *out = trial_output(trial, "out", DTYPE_FP32, SHAPE(3, 5, 37), WITHIN(1e-6, 1e-6));
        for (int i = 0; i < 3 * 5 * 37; i++) {
            const double x = xs[i / (5 * 37) * 37 + i % 37], y = ys[i / 37 % 5];
            out[i] = (double[]){x - y, x / y, fmin(x, y), x + 2 * y}[op];
        }
        expect_golden(trial, "");
        trial_free(trial);
    }
    expect_refused("elementwise", "y_shape=3x1024", "does not broadcast to the result's 1024x1024");
}

Test(elementwise, compares_and_masks)
{
    const Tolerance exact = {.elementwise = true};
    for (int is_equal = 0; is_equal <= 1; is_equal++) {
        Trial *trial =
            trial_new("elementwise", "op=%s shape=99 dtype=int32", is_equal ? "equal" : "less");
        const double *x = trial_input(trial, "x", DTYPE_INT32, SHAPE(99), -2, 2);
        const double *y = trial_input(trial, "y", DTYPE_INT32, SHAPE(99), -2, 2);
        double *out = trial_output(trial, "out", DTYPE_BOOL, SHAPE(99), exact);
        for (int i = 0; i < 99; i++)
            out[i] = is_equal ? x[i] == y[i] : x[i] < y[i];
        expect_golden(trial, "");
        trial_free(trial);
    }
    Trial *trial = trial_new("elementwise", "op=masked_fill shape=3x37 y_shape=37 dtype=bf16");
    const double *x = trial_input(trial, "x", DTYPE_BF16, SHAPE(3, 37), -1, 1);
    const double *mask = trial_input(trial, "y", DTYPE_BOOL, SHAPE(37), 0, 1);
    double *out = trial_output(trial, "out", DTYPE_BF16, SHAPE(3, 37), exact);
    for (int i = 0; i < 3 * 37; i++)
        out[i] = mask[i % 37] != 0 ? 2 : x[i];
    expect_golden(trial, "");
    trial_free(trial);
}

Test(elementwise, fills_with_a_number_or_with_a_row)
{
    for (int copies = 0; copies <= 1; copies++) {
        Trial *trial =
            trial_new("elementwise", "shape=5x37 %s", copies ? "op=copy x_shape=37" : "op=fill");
        const double *x = copies ? trial_input(trial, "x", DTYPE_FP16, SHAPE(37), -4, 4) : NULL;
        double *out = trial_output(trial, "out", DTYPE_FP16, SHAPE(5, 37), WITHIN(1e-9, 1e-9));
        for (int i = 0; i < 5 * 37; i++)
            out[i] = x ? x[i % 37] : 2;
        expect_golden(trial, "");
        trial_free(trial);
    }
}

typedef void RowGolden(Trial *trial, double *x, Shape shape, DType dtype);

// One column, primes, and rows too long for the unified buffer.
static void expect_row_kernel(const char *kernel, RowGolden *golden, int64_t width)
{
    const Shape shapes[] = {SHAPE(5, width), SHAPE(101, 67 * width), SHAPE(2, 50021 * width)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        Trial *trial = trial_new(kernel, "rows=%ld cols=%ld dtype=%s", shapes[i].extent[0],
                                 shapes[i].extent[1], dtype_names[floats[i]]);
        golden(trial, trial_input(trial, "x", floats[i], shapes[i], -6, 6), shapes[i], floats[i]);
        if (i == 1)
            expect_golden_everywhere(trial);
        else
            expect_golden(trial, "");
        expect_golden(trial, "tiling=library");
        trial_free(trial);
    }

    // The library works on rows of these lengths singly, or fills UB with them.
    for (int64_t cols = 136; cols < 3000; cols += 2001) {
        const Shape shape = SHAPE(7, cols * width);
        Trial *trial = trial_new(kernel, "rows=7 cols=%ld dtype=bf16", cols * width);
        golden(trial, trial_input(trial, "x", DTYPE_BF16, shape, -6, 6), shape, DTYPE_BF16);
        expect_golden(trial, "tiling=library cores.vector=2");
        trial_free(trial);
    }
}

static double *output_like(Trial *trial, const double *x, Shape shape, DType dtype)
{
    double *out = trial_output(trial, "out", dtype, shape, tolerance_default(dtype));
    return memcpy(out, x, (size_t)shape_elements(&shape) * sizeof *x);
}

static void softmax_golden(Trial *trial, double *x, Shape shape, DType dtype)
{
    x[0] = 200; // its exp would overflow
    double *out = output_like(trial, x, shape, dtype);
    for (int64_t row = 0; row < shape.extent[0]; row++)
        softmax(out + row * shape.extent[1], shape.extent[1]);
}

static void rmsnorm_golden(Trial *trial, double *x, Shape shape, DType dtype)
{
    const int64_t cols = shape.extent[1];
    for (int64_t i = 0; i < cols; i++)
        x[i] = 0x1p-10; // so small that eps shows
    const double *gamma = trial_input(trial, "gamma", dtype, SHAPE(cols), 0.5, 1.5);
    double *out = output_like(trial, x, shape, dtype);
    for (int64_t row = 0; row < shape.extent[0]; row++)
        rms_norm(out + row * cols, cols, 1e-6, gamma);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the other goldens edit x
static void swiglu_golden(Trial *trial, double *x, Shape shape, DType dtype)
{
    const int64_t rows = shape.extent[0], half = shape.extent[1] / 2;
    double *out = trial_output(trial, "out", dtype, SHAPE(rows, half), tolerance_default(dtype));
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < half; col++)
            out[row * half + col] = silu(x[2 * row * half + col]) * x[(2 * row + 1) * half + col];
}

static void dynamic_quant_golden(Trial *trial, double *x, Shape shape, DType dtype)
{
    (void)dtype;
    const int64_t rows = shape.extent[0], cols = shape.extent[1];
    memset(x, 0, (size_t)cols * sizeof *x); // a row of zeros must not divide by zero
    double *out = output_like(trial, x, shape, DTYPE_INT8);
    double *scale = trial_output(trial, "scale", DTYPE_FP32, SHAPE(rows, 1),
                                 (Tolerance){.elementwise = true, .rtol = 1e-6, .atol = 1e-30});
    for (int64_t row = 0; row < rows; row++)
        scale[row] = quantise(out + row * cols, cols);
}

Test(rows, softmax)
{
    expect_row_kernel("softmax", softmax_golden, 1);
}

Test(rows, rmsnorm)
{
    expect_row_kernel("rmsnorm", rmsnorm_golden, 1);
}

Test(rows, swiglu)
{
    expect_row_kernel("swiglu", swiglu_golden, 2);
    expect_refused("swiglu", "cols=7", "must be even");
}

Test(rows, dynamic_quant)
{
    expect_row_kernel("dynamic_quant", dynamic_quant_golden, 1);
}

Test(user_kernels, tanh_and_erf_of_the_shared_module)
{
    enum { COUNT = 4001 };
    const Tolerance tolerance = {.elementwise = true, .atol = 1e-6};
    Trial *trial = trial_new(SOURCE_DIR "/tests/kernels/special_functions.lua", "count=%d", COUNT);
    double *x = trial_input(trial, "x", DTYPE_FP32, SHAPE(COUNT), -6, 6);
    x[0] = 0, x[1] = 1000, x[2] = -1000;
    double *tanh_x = trial_output(trial, "tanh_x", DTYPE_FP32, SHAPE(COUNT), tolerance);
    double *erf_x = trial_output(trial, "erf_x", DTYPE_FP32, SHAPE(COUNT), tolerance);
    for (int i = 0; i < COUNT; i++)
        tanh_x[i] = tanh(x[i]), erf_x[i] = erf(x[i]);
    expect_golden(trial, "");
    trial_free(trial);
}

Test(user_kernels, a_gated_projection_with_a_short_last_step)
{
    enum { TOKENS = 45, WIDTH = 72, INNER = 104 };
    Trial *trial = trial_new(SOURCE_DIR "/tests/kernels/gated.lua", "tokens=%d", TOKENS);
    const double *x = trial_input(trial, "x", DTYPE_FP16, SHAPE(TOKENS, WIDTH), -2, 2);
    const Weight w_gate =
        trial_weight(trial, "w_gate", DTYPE_FP16, SHAPE(WIDTH, INNER), NULL, NULL);
    const Weight w_up = trial_weight(trial, "w_up", DTYPE_FP16, SHAPE(WIDTH, INNER), NULL, NULL);
    double *y =
        trial_output(trial, "y", DTYPE_FP16, SHAPE(TOKENS, INNER), tolerance_default(DTYPE_FP16));
    for (int64_t row = 0; row < TOKENS; row++) {
        double gate[INNER], up[INNER];
        linear(x + row * WIDTH, w_gate, gate);
        linear(x + row * WIDTH, w_up, up);
        for (int col = 0; col < INNER; col++)
            y[row * INNER + col] = silu(gate[col]) * up[col];
    }
    expect_golden_everywhere(trial);
    trial_free(trial);
}
