// matmul and resolve against their definitions.
#include "tests/kernels/maths.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TRIAL_SUITE(matmul);
TRIAL_SUITE(resolve);

typedef struct {
    int64_t batch, m, n, k;
    DType dtype, out_dtype;
    const char *a_layout, *b_layout, *dequant;
    bool bias;
} Problem;

static Shape batched(const Problem *p, int64_t rows, int64_t cols)
{
    return p->batch > 1 ? SHAPE(p->batch, rows, cols) : SHAPE(rows, cols);
}

static Trial *trial_of(const char *kernel, Problem p)
{
    Trial *trial =
        trial_new(kernel,
                  "batch=%ld m=%ld n=%ld k=%ld dtype=%s out_dtype=%s a_layout=%s b_layout=%s "
                  "dequant=%s bias=%d",
                  p.batch, p.m, p.n, p.k, dtype_names[p.dtype], dtype_names[p.out_dtype],
                  p.a_layout, p.b_layout, p.dequant, p.bias);
    const bool a_col = text_equal(p.a_layout, "col"), b_col = text_equal(p.b_layout, "col");
    const bool is_int8 = p.dtype == DTYPE_INT8;
    const double bound = is_int8 ? 127 : 1;
    const double *a = trial_input(
        trial, "a", p.dtype, a_col ? batched(&p, p.k, p.m) : batched(&p, p.m, p.k), -bound, bound);
    const double *b = trial_input(
        trial, "b", p.dtype, b_col ? batched(&p, p.n, p.k) : batched(&p, p.k, p.n), -bound, bound);
    const DType bias_dtype = p.dtype == DTYPE_FP16 ? DTYPE_FP16 : dtype_accumulator(p.dtype);
    const double *bias = p.bias ? trial_input(trial, "bias", bias_dtype, SHAPE(1, p.n),
                                              -bound * bound, bound * bound)
                                : NULL;
    const int64_t scales = text_equal(p.dequant, "tensor") ? 1 : p.n;
    const double *scale = text_equal(p.dequant, "none") ? NULL
                                                        : trial_input(trial, "scale", DTYPE_FP32,
                                                                      SHAPE(1, scales), 1e-5, 4e-5);
    const double *token_scale =
        text_equal(p.dequant, "token")
            ? trial_input(trial, "token_scale", DTYPE_FP32, batched(&p, p.m, 1), 0.5, 2)
            : NULL;
    double *c = trial_output(trial, "c", p.out_dtype, batched(&p, p.m, p.n),
                             tolerance_default(p.out_dtype));

    for (int64_t index = 0; index < p.batch * p.m * p.n; index++) {
        const int64_t batch = index / p.n / p.m, i = index / p.n % p.m, j = index % p.n;
        double sum = bias ? bias[j] : 0;
        for (int64_t k = 0; k < p.k; k++)
            sum += a[batch * p.m * p.k + (a_col ? k * p.m + i : i * p.k + k)] *
                   b[batch * p.k * p.n + (b_col ? j * p.k + k : k * p.n + j)];
        c[index] =
            sum * (scale ? scale[j % scales] : 1) * (token_scale ? token_scale[index / p.n] : 1);
    }
    return trial;
}

static Trial *matmul_trial(Problem p)
{
    return trial_of("matmul", p);
}

Test(matmul, every_dtype_layout_and_epilogue)
{
    static const Problem problems[] = {
        {1, 1, 1, 1, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", false},
        {1, 37, 53, 71, DTYPE_BF16, DTYPE_BF16, "row", "col", "none", true},
        {3, 19, 41, 23, DTYPE_FP32, DTYPE_FP32, "col", "row", "none", true},
        {2, 33, 50, 100, DTYPE_FP16, DTYPE_FP32, "nz", "nz", "none", true},
        {1, 7, 131, 67, DTYPE_INT8, DTYPE_INT32, "col", "col", "none", true},
        {1, 20, 70, 96, DTYPE_INT8, DTYPE_BF16, "row", "nz", "tensor", false},
        {2, 17, 45, 80, DTYPE_INT8, DTYPE_FP16, "row", "row", "channel", true},
        {1, 17, 45, 80, DTYPE_INT8, DTYPE_BF16, "row", "row", "channel", true},
        {2, 29, 61, 130, DTYPE_INT8, DTYPE_FP16, "row", "col", "token", true},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = matmul_trial(problems[i]);
        expect_golden(trial, "");
        expect_golden(trial, "cube_tile=32x32x32 split_k=2 swizzle=2");
        expect_golden(trial, "tiling=library");
        expect_golden(trial, "repack=both");
        trial_free(trial);
    }
}

Test(matmul, any_schedule)
{
    Trial *trial = matmul_trial(
        (Problem){1, 131, 97, 300, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", true});
    expect_golden_everywhere(trial);
    expect_golden(trial, "cube_tile=32x64x32x128x32x64 split_k=3");
    trial_free(trial);
}

Test(matmul, each_variant_of_the_library)
{
    static const struct {
        Problem problem;
        const char *settings;
    } variants[] = {
        // Both operands are rewritten as NZ first.
        {{1, 263, 21, 251, DTYPE_FP16, DTYPE_FP16, "col", "col", "none", true}, ""},
        // Three cores go through several patches, two blocks to a task.
        {{1, 650, 300, 16, DTYPE_BF16, DTYPE_BF16, "row", "col", "none", false}, "cores.cube=3"},
        // K is split across the cores.
        {{1, 9, 17, 1100, DTYPE_FP32, DTYPE_FP32, "col", "row", "none", true}, ""},
        {{1, 128, 16, 1160, DTYPE_BF16, DTYPE_BF16, "col", "row", "none", false}, ""},
        // The same, in three regions that take turns in two sets of buffers.
        {{1, 3, 300, 3072, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", true},
         "cores.cube=8 l2.size_mib=1"},
        // B stays in L1, and then A does.
        {{1, 1100, 32, 32, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", true}, "cores.cube=2"},
        {{1, 3, 19, 4096, DTYPE_FP32, DTYPE_FP32, "row", "col", "none", false}, ""},
        // A few tokens meet NZ weights.
        {{1, 5, 300, 128, DTYPE_INT8, DTYPE_BF16, "row", "nz", "token", true}, "cores.cube=2"},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        Trial *trial = matmul_trial(variants[i].problem);
        expect_golden(trial, short_printf("tiling=library %s", variants[i].settings).text);
        trial_free(trial);
    }
}

Test(matmul, the_library_sums_regions_in_global_memory)
{
    static const Problem problems[] = {
        {1, 150, 270, 300, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", true},
        {1, 150, 270, 150, DTYPE_FP32, DTYPE_FP32, "col", "col", "none", false},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        Trial *trial = trial_of(SOURCE_DIR "/tests/kernels/small_regions.lua", problems[i]);
        expect_golden(trial, "");
        trial_free(trial);
    }
}

Test(matmul, the_library_yields_to_settings_and_to_small_buffers)
{
    Trial *trial = matmul_trial(
        (Problem){1, 131, 97, 300, DTYPE_FP16, DTYPE_FP16, "row", "row", "none", true});
    static const char *const settings[] = {"cube_tile=32x64x32x128x32x64",
                                           "cube_tile=auto",
                                           "split_k=3",
                                           "swizzle=2",
                                           "sched=fifo opt.cube_l1_reuse=2",
                                           "buffers.l0c_kib=16 buffers.l1_kib=64"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        expect_golden(trial, short_printf("tiling=library %s", settings[i]).text);
    trial_free(trial);
}

Test(matmul, refuses_unknown_choices)
{
    expect_refused("matmul", "a_layout=column", "row, col, nz");
    expect_refused("matmul", "tiling=vendor", "auto, library");
    expect_refused("matmul", "m=0", "m is 0");
}

static Trial *resolve_trial(const char *name, int64_t m, int64_t k, int64_t n, int64_t count)
{
    Trial *trial = trial_new("resolve", "case=%s", name);
    const double *a = trial_input(trial, "input_a", DTYPE_BF16, SHAPE(m, k), -1, 1);
    const double *b = trial_input(trial, "input_b", DTYPE_BF16, SHAPE(n, k * count), -1, 1);
    const double *c = trial_input(trial, "input_c", DTYPE_FP32, SHAPE(m, n * count), -1, 1);
    double *out =
        trial_output(trial, "output", DTYPE_FP32, SHAPE(m, n * count), WITHIN(0.001, 1e-5));
    for (int64_t index = 0; index < m * n * count; index++) {
        const int64_t row = index / (n * count), j = index / n % count, col = index % n;
        out[index] = c[index] + dot(a + row * k, b + (col * count + j) * k, k);
    }
    return trial;
}

Test(resolve, small_cases)
{
    Trial *tiny = resolve_trial("tiny", 16, 16, 16, 2),
          *ragged = resolve_trial("ragged", 70, 144, 80, 5);
    expect_golden(tiny, "");
    expect_golden_everywhere(ragged);
    trial_free(tiny);
    trial_free(ragged);
}

Test(resolve, base_equals_its_closed_form)
{
    enum { ROWS = 64, COLS = 128 * 64 };
    Trial *trial = trial_new("resolve", "case=base");
    double *out = trial_output(trial, "output", DTYPE_FP32, SHAPE(ROWS, COLS), WITHIN(0.001, 0));
    for (int index = 0; index < ROWS * COLS; index++)
        out[index] = 256 * floor(index % COLS / 128.0) + 3;
    expect_golden(trial, "");
    trial_free(trial);
}

Test(matmul, short_products_under_the_unit_flag_keep_time_in_order)
{
    // Each block is one mmad, so the loads of later blocks come due while a store is under way.
    const char *json = cli_ok("run matmul --chip 910B2 -D m=1536 -D n=6280 -D k=96 -D dtype=bf16"
                              " -D a_layout=col -D b_layout=col -D swizzle=4 -D opt.cube_l1_reuse=4"
                              " -D cube_tile=112x112x96x96x144x288 --timing-only --json");
    cr_assert_gt(json_field(json, "cycles"), 1536.0 * 6280 * 96 / (24 * 16 * 16 * 16));
}
