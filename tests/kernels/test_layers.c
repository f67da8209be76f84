// The operators of a transformer layer besides attention and experts, against their definitions.
#include "tests/kernels/maths.h"

#include <criterion/criterion.h>

TRIAL_SUITE(add_rmsnorm);
TRIAL_SUITE(layernorm);
TRIAL_SUITE(rope);
TRIAL_SUITE(w8a8_linear);

typedef struct {
    int64_t rows, cols;
    DType dtype;
    bool beta, quant;
} Norm;

static void expect_golden_for_both_tilings(Trial *trial)
{
    expect_golden(trial, "");
    expect_golden(trial, "tiling=library");
    trial_free(trial);
}

static Trial *add_rmsnorm_trial(Norm p)
{
    const double eps = 0.25; // It is large enough to show.
    const Shape shape = SHAPE(p.rows, p.cols);
    Trial *trial = trial_new("add_rmsnorm", "rows=%ld cols=%ld dtype=%s beta=%d quant=%d eps=%g",
                             p.rows, p.cols, dtype_names[p.dtype], p.beta, p.quant, eps);
    const double *x1 = trial_input(trial, "x1", p.dtype, shape, -2, 2);
    const double *x2 = trial_input(trial, "x2", p.dtype, shape, -1, 2);
    const double *gamma = trial_input(trial, "gamma", p.dtype, SHAPE(p.cols), 0.5, 1.5);
    const double *beta = p.beta ? trial_input(trial, "beta", p.dtype, SHAPE(p.cols), -1, 1) : NULL;
    const DType y_dtype = p.quant ? DTYPE_INT8 : p.dtype;
    double *z = trial_output(trial, "z", p.dtype, shape, (Tolerance){.elementwise = true});
    Tolerance y_tolerance = tolerance_default(y_dtype);
    y_tolerance.only_where_rounded = false; // Every element of y is rounded from a float.
    double *y = trial_output(trial, "y", y_dtype, shape, y_tolerance);
    double *scale =
        p.quant ? trial_output(trial, "scale", DTYPE_FP32, SHAPE(p.rows, 1), WITHIN(1e-5, 1e-5))
                : NULL;
    for (int64_t i = 0; i < p.rows * p.cols; i++)
        y[i] = z[i] = value_round(x1[i] + x2[i], p.dtype);
    for (int64_t row = 0; row < p.rows; row++) {
        rms_norm(y + row * p.cols, p.cols, eps, gamma);
        if (beta)
            add_scaled(y + row * p.cols, 1, beta, p.cols);
        if (scale)
            scale[row] = quantise(y + row * p.cols, p.cols);
    }
    return trial;
}

Test(add_rmsnorm, short_long_and_many_rows)
{
    static const Norm problems[] = {
        {1, 1, DTYPE_FP32, false, false},     {203, 37, DTYPE_FP16, true, false},
        {51, 2100, DTYPE_BF16, false, false}, {101, 2016, DTYPE_FP16, false, false},
        {150, 301, DTYPE_BF16, true, true},   {2, 30011, DTYPE_FP16, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        expect_golden_for_both_tilings(add_rmsnorm_trial(problems[i]));
}

static Trial *layernorm_trial(int64_t rows, int64_t cols, DType dtype, double centre)
{
    Trial *trial =
        trial_new("layernorm", "rows=%ld cols=%ld dtype=%s", rows, cols, dtype_names[dtype]);
    const double *x = trial_input(trial, "x", dtype, SHAPE(rows, cols), centre - 1, centre + 1);
    const double *gamma = trial_input(trial, "gamma", dtype, SHAPE(cols), 0.5, 1.5);
    const double *beta = trial_input(trial, "beta", dtype, SHAPE(cols), -1, 1);
    double *out = trial_output(trial, "out", dtype, SHAPE(rows, cols), tolerance_default(dtype));
    for (int64_t first = 0; first < rows * cols; first += cols) {
        double mean = 0, variance = 0;
        for (int64_t i = 0; i < cols; i++)
            mean += x[first + i] / (double)cols;
        for (int64_t i = 0; i < cols; i++)
            variance += pow(x[first + i] - mean, 2) / (double)cols;
        for (int64_t i = 0; i < cols; i++)
            out[first + i] = (x[first + i] - mean) / sqrt(variance + 1e-5) * gamma[i] + beta[i];
    }
    return trial;
}

Test(layernorm, short_long_and_many_rows)
{
    expect_golden_for_both_tilings(layernorm_trial(3, 1, DTYPE_FP32, 1));
    expect_golden_for_both_tilings(layernorm_trial(203, 37, DTYPE_BF16, -2));
    expect_golden_for_both_tilings(layernorm_trial(1, 70001, DTYPE_FP16, 0.5));
}

// In fp32, the mean of the squares less the square of the mean would be a tenth out.
Test(layernorm, a_mean_far_beyond_the_spread)
{
    expect_golden_for_both_tilings(layernorm_trial(20, 300, DTYPE_FP16, 700));
}

typedef struct {
    int64_t batch, length, q_heads, k_heads, dim;
    DType dtype;
    bool interleaved, heads_first, per_sequence;
} Rope;

static void expect_rotated(Trial *trial, const Rope *p, const char *name, const char *result,
                           int64_t heads)
{
    const Shape shape = p->heads_first ? SHAPE(p->batch, heads, p->length, p->dim)
                                       : SHAPE(p->batch, p->length, heads, p->dim);
    const double *cosines = trial_find_input(trial, "cos"), *sines = trial_find_input(trial, "sin");
    const double *x = trial_input(trial, name, p->dtype, shape, -2, 2);
    double *out = trial_output(trial, result, p->dtype, shape, tolerance_default(p->dtype));
    for (int64_t row = 0; row < p->batch * p->length * heads; row++) {
        const int64_t sequence = p->per_sequence ? row / (p->length * heads) : 0;
        const int64_t position = (p->heads_first ? row : row / heads) % p->length;
        const int64_t at = row * p->dim, angles = (sequence * p->length + position) * p->dim;
        for (int64_t pair = 0; pair < p->dim / 2; pair++) {
            const int64_t a = p->interleaved ? 2 * pair : pair;
            const int64_t b = a + (p->interleaved ? 1 : p->dim / 2);
            out[at + a] = x[at + a] * cosines[angles + a] - x[at + b] * sines[angles + a];
            out[at + b] = x[at + b] * cosines[angles + b] + x[at + a] * sines[angles + b];
        }
    }
}

static Trial *rope_trial(Rope p)
{
    Trial *trial = trial_new(
        "rope",
        "batch=%ld length=%ld q_heads=%ld k_heads=%ld dim=%ld dtype=%s mode=%s layout=%s "
        "per_sequence=%d",
        p.batch, p.length, p.q_heads, p.k_heads, p.dim, dtype_names[p.dtype],
        p.interleaved ? "interleaved" : "half", p.heads_first ? "BNSD" : "BSND", p.per_sequence);
    const Shape angles = p.per_sequence ? SHAPE(p.batch, p.length, p.dim) : SHAPE(p.length, p.dim);
    trial_input(trial, "cos", p.dtype, angles, -1, 1);
    trial_input(trial, "sin", p.dtype, angles, -1, 1);
    expect_rotated(trial, &p, "q", "q_out", p.q_heads);
    if (p.k_heads > 0)
        expect_rotated(trial, &p, "k", "k_out", p.k_heads);
    return trial;
}

Test(rope, both_pairings_in_both_layouts)
{
    static const Rope problems[] = {
        {1, 1, 1, 0, 2, DTYPE_FP32, .interleaved = true},
        {3, 37, 5, 2, 42, DTYPE_FP16, .per_sequence = true},
        {2, 19, 3, 3, 128, DTYPE_FP32, .heads_first = true},
        {3, 37, 5, 1, 6, DTYPE_BF16, .interleaved = true},
        {2, 53, 7, 2, 50, DTYPE_FP32, true, true, true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        expect_golden_for_both_tilings(rope_trial(problems[i]));
}

Test(rope, refuses_a_feature_without_a_partner)
{
    expect_refused("rope", "dim=7", "dim is 7; it must be even");
    expect_refused("rope", "k_heads=-1", "k_heads is -1");
}

static Trial *w8a8_trial(int64_t m, int64_t n, int64_t k, DType dtype, const char *layout,
                         bool has_bias)
{
    const bool transposed = strcmp(layout, "col") == 0;
    Trial *trial = trial_new("w8a8_linear", "m=%ld n=%ld k=%ld dtype=%s b_layout=%s bias=%d", m, n,
                             k, dtype_names[dtype], layout, has_bias);
    const double *x = trial_input(trial, "x", dtype, SHAPE(m, k), -2, 2);
    const double *stored =
        trial_input(trial, "w", DTYPE_INT8, transposed ? SHAPE(n, k) : SHAPE(k, n), -128, 127);
    const double *scale = trial_input(trial, "w_scale", DTYPE_FP32, SHAPE(n), 0.0005, 0.002);
    const double *bias = has_bias ? trial_input(trial, "bias", dtype, SHAPE(n), -1, 1) : NULL;
    double *out = trial_output(trial, "out", dtype, SHAPE(m, n), tolerance_default(DTYPE_BF16));
    double *matrix = trial_array(trial, k * n);
    for (int64_t i = 0; i < k * n; i++)
        matrix[i] = stored[transposed ? i % n * k + i / n : i];
    for (int64_t row = 0; row < m; row++) {
        linear(x + row * k, (Weight){.k = k, .n = n, .matrix = matrix, .scale = scale},
               out + row * n);
        if (bias)
            add_scaled(out + row * n, 1, bias, n);
    }
    return trial;
}

Test(w8a8_linear, every_layout)
{
    expect_golden_for_both_tilings(w8a8_trial(1, 1, 1, DTYPE_FP32, "row", true));
    expect_golden_for_both_tilings(w8a8_trial(3, 300, 1100, DTYPE_BF16, "nz", false));
    expect_golden_for_both_tilings(w8a8_trial(131, 75, 203, DTYPE_FP16, "col", true));
}

Test(w8a8_linear, sums_that_outgrow_l2_go_in_bands)
{
    Trial *trial = w8a8_trial(600, 500, 20, DTYPE_BF16, "nz", true);
    expect_golden(trial, "l2.size_mib=1");
    expect_golden(trial, "l2.size_mib=1 tiling=library");
    trial_free(trial);
}
