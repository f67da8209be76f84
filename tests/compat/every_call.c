// Calls every function of release 1's cubesim.h, and prints the values that come out. It is
// compiled with that release's header, so it must use nothing newer.
#include "driver/cubesim.h"

#include <stdio.h>

enum { ROWS = 32, COLS = 16, BAND = 8 };

typedef struct {
    CubesimValue source, dest;
} Bands;

static void centre_band(CubesimGraph *g, int64_t row, void *context)
{
    const Bands *bands = context;
    const CubesimValue band = cubesim_view(g, bands->source, CUBESIM_SHAPE(BAND, COLS),
                                           CUBESIM_SHAPE(row, 0), (CubesimShape){0});
    const CubesimValue centred = cubesim_binary(g, "-", band, cubesim_reduce(g, "amax", band, 1));
    cubesim_assemble(g, cubesim_unary(g, "exp", centred), CUBESIM_SHAPE(row, 0), bands->dest, true);
}

static void build(CubesimGraph *g, void *context)
{
    (void)context;
    const CubesimShape shape = CUBESIM_SHAPE(ROWS, COLS), row = CUBESIM_SHAPE(1, COLS);
    const CubesimValue x = cubesim_tensor(g, "input", "x", "fp16", shape, NULL);
    const CubesimValue w = cubesim_tensor(g, "input", "w", "fp16", CUBESIM_SHAPE(COLS, COLS), "nz");
    const CubesimValue slots = cubesim_tensor(g, "input", "slots", "int32", CUBESIM_SHAPE(2), NULL);
    const CubesimValue cache = cubesim_tensor(g, "inout", "cache", "fp32", shape, NULL);
    const CubesimValue y = cubesim_tensor(g, "output", "y", "fp32", shape, NULL);

    cubesim_label(g, "product");
    cubesim_cube_tile(g, "16x16x16");
    cubesim_vec_tile(g, "8x16");
    cubesim_option(g, "cube_nbuffer", 2);
    const CubesimMatmul options = {.trans_b = true,
                                   .relu = true,
                                   .bias = cubesim_full(g, row, 0.25, "fp32"),
                                   .scale = cubesim_number(g, 0.5),
                                   .split_k = 1,
                                   .swizzle = 2};
    Bands bands = {cubesim_matmul(g, x, w, "fp32", &options), y};
    cubesim_loop(g, 0, ROWS, BAND, centre_band, &bands);
    cubesim_submit(g);

    cubesim_label(g, "rows");
    const CubesimValue ramp =
        cubesim_cast(g, cubesim_arange(g, COLS, "int32"), "fp32", NULL, false);
    const CubesimValue limit = cubesim_number(g, (double)cubesim_at(g, slots, CUBESIM_SHAPE(1)));
    const CubesimValue low = cubesim_where(g, cubesim_binary(g, "lt", ramp, limit), ramp, limit);
    const CubesimValue column = cubesim_reshape(g, ramp, CUBESIM_SHAPE(COLS, 1));
    const CubesimValue parts[] = {cubesim_expand(g, low, row), cubesim_transpose(g, column, 0, 1)};
    cubesim_scatter(g, cache, slots, cubesim_cat(g, parts, 2, 0));
}

static bool print_tensor(Cubesim *sim, const char *name)
{
    float data[ROWS * COLS];
    if (cubesim_read(sim, name, data, sizeof data))
        return false;
    for (int i = 0; i < ROWS * COLS; i++)
        printf("%s[%d] = %a\n", name, i, data[i]);
    return true;
}

static bool run_own_graph(Cubesim *sim)
{
    static const int32_t slots[] = {20, 5};
    cubesim_define(sim, "every_call", build, NULL);
    cubesim_bind(sim, "slots", slots, sizeof slots);
    return !cubesim_run(sim, CUBESIM_CHECK | CUBESIM_TIMELINE) && print_tensor(sim, "y") &&
           print_tensor(sim, "cache") && !cubesim_save(sim, "cubesim.db") &&
           remove("cubesim.db") == 0;
}

static bool run_bundled_kernel(Cubesim *sim)
{
    cubesim_bind(sim, "slots", NULL, 0);
    if (cubesim_load(sim, "matmul"))
        return false;
    cubesim_set(sim, "m", "0");
    printf("a refusal is status %d\n", cubesim_run(sim, CUBESIM_TIMING_ONLY));
    cubesim_set(sim, "m", "64");
    double macs = 0;
    if (cubesim_run(sim, CUBESIM_TIMING_ONLY) || cubesim_metric(sim, "macs", &macs))
        return false;
    printf("macs = %.0f, and the first metric is %s\n", macs, cubesim_metric_name(0));
    return true;
}

int main(void)
{
    Cubesim *sim = cubesim_new();
    cubesim_on_notice(sim, NULL, NULL);
    cubesim_set_jobs(sim, 2);
    const bool ok = run_own_graph(sim) && run_bundled_kernel(sim);
    if (!ok)
        fprintf(stderr, "cubesim %s: %s\n", cubesim_version(), cubesim_error(sim));
    cubesim_free(sim);
    return !ok;
}
