// Recorded graphs, launched on one device.
#include "driver/cubesim.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

enum { ROWS = 32, COLS = 128, BYTES = ROWS * COLS * sizeof(float) };

TestSuite(launch, .init = scratch_enter, .fini = scratch_leave);

// Records y = x + x, with a probe of the sum.
static Cubesim *record_double(void)
{
    Cubesim *sim = cubesim_new();
    CubesimGraph *graph = cubesim_begin(sim, "double");
    const CubesimValue x = CUBESIM_CALL(graph, "argument", CUBESIM_TEXT("x"), CUBESIM_TEXT("fp32"),
                                        CUBESIM_LIST(ROWS, COLS));
    const CubesimValue y = CUBESIM_CALL(graph, "argument", CUBESIM_TEXT("y"), CUBESIM_TEXT("fp32"),
                                        CUBESIM_LIST(ROWS, COLS));
    const CubesimValue sum = cubesim_binary(graph, "+", x, x);
    CUBESIM_CALL(graph, "probe", CUBESIM_TEXT("sum"), CUBESIM_VALUE(sum));
    cubesim_assemble(graph, sum, CUBESIM_SHAPE(0, 0), y, false);
    cr_assert_eq(cubesim_run(sim, 0), CUBESIM_INVALID, "an open graph must not run");
    cr_assert_eq(cubesim_end(sim), CUBESIM_OK, "%s", cubesim_error(sim));
    return sim;
}

static double bytes_from_hbm(Cubesim *sim, CubesimDevice *device, float *x, float *y)
{
    const CubesimBuffer buffers[] = {{"x", x, BYTES, x, BYTES, true},
                                     {"y", y, BYTES, y, BYTES, false}};
    double bytes = 0;
    cr_assert_eq(cubesim_launch(sim, device, buffers, 2, CUBESIM_CHECK | CUBESIM_PROBES),
                 CUBESIM_OK, "%s", cubesim_error(sim));
    cubesim_metric(sim, "hbm_read_bytes", &bytes);
    return bytes;
}

Test(launch, finds_in_l2_what_the_host_has_neither_changed_nor_released)
{
    float x[ROWS * COLS] = {3}, y[ROWS * COLS] = {0};
    Cubesim *sim = record_double();
    CubesimDevice *device = cubesim_device_new();
    cr_assert_eq(bytes_from_hbm(sim, device, x, y), BYTES);
    cr_assert_eq(bytes_from_hbm(sim, device, y, x), 0);
    cr_assert_eq(x[0], 12);
    x[1] = 1;
    cr_assert_eq(bytes_from_hbm(sim, device, x, y), BYTES);
    cubesim_device_release(device, x);
    cr_assert_eq(bytes_from_hbm(sim, device, x, y), BYTES);
    cubesim_free(sim);
    cubesim_device_free(device);
}

Test(launch, its_run_outlives_the_device)
{
    float x[ROWS * COLS] = {3}, y[ROWS * COLS] = {0};
    Cubesim *sim = record_double();
    CubesimDevice *device = cubesim_device_new();
    bytes_from_hbm(sim, device, x, y);
    cubesim_device_free(device);

    CubesimTensorInfo probe;
    cr_assert(cubesim_probe_info(sim, 0, &probe) && !cubesim_probe_info(sim, 1, &probe));
    cr_assert_eq(cubesim_read(sim, probe.name, x, BYTES), CUBESIM_OK);
    cr_assert_eq(x[0], 6);
    const char *text = NULL;
    cr_assert_eq(cubesim_save(sim, "cubesim.db"), CUBESIM_OK);
    cr_assert_eq(cubesim_report(sim, 1, CUBESIM_REPORT_SUMMARY, &text), CUBESIM_OK);
    cr_assert_str_eq(text, shell_ok("cubesim report 1"));
    cubesim_free(sim);
}

Test(launch, refuses_a_buffer_outside_its_block_and_stops_when_cancelled)
{
    float x[ROWS * COLS] = {0};
    Cubesim *sim = record_double();
    CubesimDevice *device = cubesim_device_new();
    cr_assert_eq(cubesim_launch(sim, device, &(CubesimBuffer){"x", x, BYTES, x, 4, true}, 1, 0),
                 CUBESIM_INVALID);
    expect_contains(cubesim_error(sim), "within its block");
    cubesim_set_cancelled(sim, true);
    cr_assert_eq(cubesim_launch(sim, device, NULL, 0, 0), CUBESIM_INVALID);
    expect_contains(cubesim_error(sim), "interrupted");
    cubesim_free(sim);
    cubesim_device_free(device);
}

Test(launch, a_recording_that_fails_or_never_ends_leaves_no_kernel)
{
    Cubesim *sim = cubesim_new();
    cubesim_begin(sim, "matmul");
    cubesim_fail(cubesim_begin(sim, "matmul"), "no good");
    cr_assert_eq(cubesim_end(sim), CUBESIM_INVALID);
    cr_assert_str_eq(cubesim_error(sim), "no good");
    cr_assert_eq(cubesim_run(sim, 0), CUBESIM_INVALID);
    expect_contains(cubesim_error(sim), "there is no kernel");
    cubesim_begin(sim, "open");
    cubesim_free(sim);
}

Test(launch, a_sweep_gives_a_line_for_each_row)
{
    Cubesim *sim = cubesim_new();
    const char *text = NULL;
    cubesim_load(sim, "matmul");
    cubesim_set(sim, "m", "64");
    cubesim_set(sim, "cube_tile", "auto,7x7x7");
    cr_assert_eq(cubesim_sweep(sim, CUBESIM_TIMING_ONLY, NULL), CUBESIM_OK);
    cr_assert_eq(cubesim_report(sim, 0, CUBESIM_REPORT_JSON, &text), CUBESIM_OK);
    expect_contains(text, "\"status\": \"ok\"");
    expect_contains(strchr(text, '\n'), "\"status\": \"illegal\"");
    cr_assert_eq(cubesim_verdict(sim, NULL, NULL), CUBESIM_INVALID);
    cubesim_free(sim);
}

// Returns the status of a static sweep's only row.
static const char *swept_status(const char *kernel, unsigned flags)
{
    Cubesim *sim = cubesim_new();
    cubesim_set(sim, "sched", "static");
    cr_assert(!cubesim_load(sim, kernel) && !cubesim_sweep(sim, flags, "cubesim.db"), "%s",
              cubesim_error(sim));
    cubesim_free(sim);
    return sql_text("cubesim.db", "SELECT status FROM sweep_rows ORDER BY sweep_id DESC LIMIT 1");
}

Test(launch, a_sweep_without_values_does_not_stand_in_for_one_with)
{
    scratch_write("k.lua", "return kernel { build = function() allow_undefined()\n"
                           "assemble(tensor('fp32', {8}), {0}, output('y', 'fp32', {8})) end }");
    cr_assert_str_eq(swept_status("k.lua", CUBESIM_TIMING_ONLY), "ok");
    cr_assert_str_eq(swept_status("k.lua", 0), "fault");
}

Test(launch, a_sweep_past_what_pypto_can_express_leaves_the_commands_rows_alone)
{
    scratch_write("k.calls", "cubesim calls 1\nfollow_pypto\ninput x fp32 [8]\noutput y fp32 [8]\n"
                             "vec_tile 8\nassemble %0 [0] %1\n");
    expect_contains(cli_fails(2, "sweep k.calls --sched static"), "PyPTO has no static launch");
    cr_assert_str_eq(swept_status("k.calls", CUBESIM_TIMING_ONLY), "ok");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT status FROM sweep_rows WHERE sweep_id = 1"),
                     "illegal");
}
