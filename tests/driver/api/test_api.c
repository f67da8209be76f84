// The public API, through the shared library.
#include "driver/cubesim.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static Cubesim *sim;

static void set_up(void)
{
    scratch_enter();
    sim = cubesim_new();
}

static void tear_down(void)
{
    cubesim_free(sim);
    scratch_leave();
}

TestSuite(api, .init = set_up, .fini = tear_down);

static void expect_success(CubesimStatus status)
{
    cr_assert_eq(status, CUBESIM_OK, "%s", cubesim_error(sim));
}

static void expect_refusal(CubesimStatus status, const char *message)
{
    cr_assert_eq(status, CUBESIM_INVALID, "expected: %s", message);
    expect_contains(cubesim_error(sim), message);
}

static double metric(const char *name)
{
    double value = 0;
    expect_success(cubesim_metric(sim, name, &value));
    return value;
}

Test(api, a_loaded_kernel_gives_the_command_lines_metrics)
{
    expect_success(cubesim_load(sim, "resolve"));
    cubesim_set(sim, "case", "ragged");
    cubesim_set(sim, "chip", "910B4");
    cubesim_set(sim, "l2", "warm");
    cubesim_set(sim, "l2", NULL);
    cubesim_set_jobs(sim, 1);
    expect_success(cubesim_run(sim, CUBESIM_CHECK | CUBESIM_TIMELINE));
    cr_assert(metric("check") == 1 && isnan(metric("run_id")));

    const char *json = cli_ok("run resolve --case ragged --chip 910B4 --json");
    for (size_t i = 2; cubesim_metric_name(i); i++) {
        const char *name = cubesim_metric_name(i);
        cr_assert(json_field_is_null(json, name) ? isnan(metric(name))
                                                 : metric(name) == json_field(json, name),
                  "%s", name);
    }
    expect_success(cubesim_save(sim, "cubesim.db"));
    cr_assert_eq(metric("run_id"), 2);
    expect_contains(cli_ok("report 2 --table timeline"), "mmad");
    expect_contains(cli_ok("--version"), cubesim_version());
}

Test(api, a_run_lists_its_tensors_and_gives_the_summarys_verdict)
{
    CubesimTensorInfo info;
    const char *bound = NULL, *text = NULL;
    cr_assert_not(cubesim_tensor_info(sim, 0, &info));
    expect_refusal(cubesim_verdict(sim, &bound, &text), "there is no result");

    // One row of a wide matrix uses each weight once, so reading them takes all the time.
    expect_success(cubesim_load(sim, "matmul"));
    const char *const settings[][2] = {
        {"m", "1"}, {"k", "4096"}, {"n", "8192"}, {"b_layout", "nz"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        cubesim_set(sim, settings[i][0], settings[i][1]);
    expect_success(cubesim_run(sim, CUBESIM_TIMING_ONLY));
    expect_success(cubesim_verdict(sim, &bound, &text));
    cr_assert_str_eq(bound, "hbm");
    cr_assert(isnan(metric("run_id")));
    expect_success(cubesim_save(sim, "cubesim.db"));
    expect_contains(cli_ok("report | sed 's/^  //'"), text);

    cr_assert(cubesim_tensor_info(sim, 1, &info) && !cubesim_tensor_info(sim, 99, &info));
    cr_assert(!strcmp(info.name, "b") && !strcmp(info.role, "input") && !strcmp(info.layout, "nz"));
    cr_assert(!strcmp(info.dtype, "fp16") && info.shape.rank == 2 && info.shape.extent[1] == 8192);
}

Test(api, bound_tensors_are_row_major_whatever_the_layout)
{
    enum { M = 3, K = 24, N = 40 };
    float a[M][K], b[K][N], c[M][N];
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < M; i++)
            a[i][k] = (float)(i + 1);
        for (int j = 0; j < N; j++)
            b[k][j] = (float)(k + j);
    }
    expect_success(cubesim_load(sim, "matmul"));
    const char *const settings[][2] = {
        {"m", "3"}, {"k", "24"}, {"n", "40"}, {"dtype", "fp32"}, {"b_layout", "nz"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        cubesim_set(sim, settings[i][0], settings[i][1]);
    cubesim_bind(sim, "a", a, sizeof a);
    cubesim_bind(sim, "b", b, sizeof b);
    expect_success(cubesim_run(sim, 0));
    expect_success(cubesim_read(sim, "c", c, sizeof c));
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            cr_assert_eq(c[i][j], (i + 1) * (K * (K - 1) + 2 * K * j) / 2.0);
}

typedef struct {
    CubesimValue x, out;
} RowTensors;

// out[row] = |x[row]| where x[row] < 0, else the row's sum
static void transform_row(CubesimGraph *g, int64_t row, void *context)
{
    const RowTensors *tensors = context;
    const CubesimShape shape = CUBESIM_SHAPE(1, 8);
    const CubesimValue part =
        cubesim_view(g, tensors->x, shape, CUBESIM_SHAPE(row, 0), (CubesimShape){0});
    const CubesimValue negative = cubesim_binary(g, "lt", part, cubesim_number(g, 0));
    const CubesimValue sums = cubesim_expand(g, cubesim_reduce(g, "sum", part, -1), shape);
    cubesim_assemble(g, cubesim_where(g, negative, cubesim_unary(g, "abs", part), sums),
                     CUBESIM_SHAPE(row, 0), tensors->out, false);
}

static void build_rows(CubesimGraph *g, void *context)
{
    (void)context;
    const CubesimValue count = cubesim_tensor(g, "input", "count", "int32", CUBESIM_SHAPE(1), NULL);
    RowTensors tensors = {cubesim_tensor(g, "input", "x", "fp32", CUBESIM_SHAPE(3, 8), NULL),
                          cubesim_tensor(g, "output", "out", "fp32", CUBESIM_SHAPE(3, 8), NULL)};
    cubesim_label(g, "rows");
    cubesim_vec_tile(g, "1x8");
    cubesim_option(g, "vec_nbuffer", 1);
    cubesim_loop(g, 0, cubesim_at(g, count, CUBESIM_SHAPE(0)), 1, transform_row, &tensors);
}

Test(api, a_graph_built_in_c_may_be_shaped_by_a_bound_input)
{
    const float x[3][8] = {{-1, 2, 3}, {4, -5, 6}, {7, 8, 9}};
    const float expected[3][8] = {{1, 4, 4, 4, 4, 4, 4, 4}, {5, 5, 5, 5, 5, 5, 5, 5}};
    float out[3][8];
    const int32_t count = 2;
    cubesim_define(sim, "rows", build_rows, NULL);
    cubesim_bind(sim, "x", x, sizeof x);
    cubesim_bind(sim, "count", &count, sizeof count);
    expect_success(cubesim_run(sim, CUBESIM_CHECK));
    expect_success(cubesim_read(sim, "out", out, sizeof out));
    cr_assert_arr_eq(out, expected, sizeof out);
    cubesim_set(sim, "vec_tile.row", "8");
    expect_refusal(cubesim_run(sim, 0), "did you mean 'rows'");
}

// cache[slot] = (ones[1, 16] * table[16, 16]ᵀ) joined with -table[0], where table[i, j] = j.
static void build_the_rest(CubesimGraph *g, void *context)
{
    (void)context;
    const CubesimValue slot = cubesim_tensor(g, "input", "slot", "int64", CUBESIM_SHAPE(1), NULL);
    const CubesimValue cache =
        cubesim_tensor(g, "output", "cache", "fp16", CUBESIM_SHAPE(2, 32), NULL);
    const CubesimValue row =
        cubesim_reshape(g, cubesim_arange(g, 16, "fp16"), CUBESIM_SHAPE(1, 16));
    const CubesimValue table =
        cubesim_transpose(g, cubesim_expand(g, row, CUBESIM_SHAPE(16, 16)), 0, 1);
    cubesim_cube_tile(g, "16x16x16");
    const CubesimValue sums =
        cubesim_matmul(g, cubesim_full(g, CUBESIM_SHAPE(1, 16), 1, "fp16"), table, "fp32", NULL);
    cubesim_submit(g);
    const CubesimValue parts[] = {cubesim_cast(g, sums, "fp16", "rint", false),
                                  cubesim_unary(g, "-", row)};
    cubesim_scatter(g, cache, slot, cubesim_cat(g, parts, 2, -1));
}

Test(api, the_rest_of_the_vocabulary)
{
    enum { FP16_120 = 0x5780, FP16_MINUS_2 = 0xC000 };
    uint16_t cache[2][32];
    const int64_t slot = 1;
    cubesim_define(sim, "rest", build_the_rest, NULL);
    cubesim_bind(sim, "slot", &slot, sizeof slot);
    expect_success(cubesim_run(sim, CUBESIM_CHECK));
    expect_success(cubesim_read(sim, "cache", cache, sizeof cache));
    cr_assert(cache[0][5] == 0 && cache[1][5] == FP16_120 && cache[1][18] == FP16_MINUS_2);
}

static void build_wrongly(CubesimGraph *g, void *mistake)
{
    const CubesimValue x = cubesim_tensor(
        g, "input", "x", strcmp(mistake, "fp16") ? "fp32" : "fp61", CUBESIM_SHAPE(8), NULL);
    cubesim_unary(g, strcmp(mistake, "exp") ? "abs" : "epx",
                  strcmp(mistake, "not a value") ? x : 99);
    cubesim_reshape(g, x, (CubesimShape){.rank = 7});
}

Test(api, mistakes_come_back_as_errors)
{
    double value = 0;
    char bytes[4] = {0};
    expect_refusal(cubesim_run(sim, 0), "no kernel");
    expect_refusal(cubesim_metric(sim, "cycles", &value), "no result");
    expect_refusal(cubesim_load(sim, "resolv"), "'resolve'");
    expect_success(cubesim_load(sim, "resolve"));
    cubesim_set(sim, "case", "tiny");
    cubesim_bind(sim, "input_a", bytes, sizeof bytes);
    expect_refusal(cubesim_run(sim, 0), "512 bytes, but 4");
    cubesim_bind(sim, "input_a", NULL, 0);
    cubesim_bind(sim, "inputb", bytes, sizeof bytes);
    expect_refusal(cubesim_run(sim, 0), "'input_b'");
    cubesim_bind(sim, "inputb", NULL, 0);
    expect_success(cubesim_run(sim, CUBESIM_TIMING_ONLY));
    cr_assert_str_empty(cubesim_error(sim));
    expect_refusal(cubesim_read(sim, "output", bytes, sizeof bytes), "timing-only");
    expect_refusal(cubesim_metric(sim, "cycle", &value), "'cycles'");

    static char mistakes[][16] = {"fp16", "exp", "not a value", "7 axes"};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        cubesim_set(sim, "case", NULL);
        cubesim_define(sim, "wrong", build_wrongly, mistakes[i]);
        expect_refusal(cubesim_run(sim, 0), mistakes[i]);
    }
}
