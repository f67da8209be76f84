// A graph that was built in C lives on in the store, as the log of its calls.
#include "driver/cubesim.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

enum { N = 256, USED_ROWS = 192 };

static float x[N][N];

// y = x·x, for as many rows as an input says.
static void build(CubesimGraph *g, void *context)
{
    (void)context;
    cubesim_site(g, "square.c", 7);
    const CubesimValue used = cubesim_tensor(g, "input", "used", "int32", CUBESIM_SHAPE(1), NULL);
    const int64_t rows = cubesim_at(g, used, CUBESIM_SHAPE(0));
    const CubesimValue in = cubesim_tensor(g, "input", "x", "fp32", CUBESIM_SHAPE(N, N), NULL);
    const CubesimValue out = cubesim_tensor(g, "output", "y", "fp32", CUBESIM_SHAPE(rows, N), NULL);
    cubesim_label(g, "product");
    cubesim_cube_tile(g, "16x16x16");
    const CubesimValue top =
        cubesim_view(g, in, CUBESIM_SHAPE(rows, N), CUBESIM_SHAPE(0, 0), (CubesimShape){0});
    cubesim_assemble(g, cubesim_matmul(g, top, in, "fp32", NULL), CUBESIM_SHAPE(0, 0), out, false);
}

// Runs the graph in C, with a tile unless that is NULL, and returns its cycles.
static double run_in_c(const char *tile, const char *store_path)
{
    const int32_t used = USED_ROWS;
    double cycles = 0;
    Cubesim *sim = cubesim_new();
    cubesim_define(sim, "square", build, NULL);
    cubesim_set(sim, "cube_tile", tile);
    cubesim_bind(sim, "used", &used, sizeof used);
    cr_assert(!cubesim_run(sim, CUBESIM_TIMING_ONLY) && !cubesim_metric(sim, "cycles", &cycles) &&
                  !(store_path && cubesim_save(sim, store_path)),
              "%s", cubesim_error(sim));
    cubesim_free(sim);
    return cycles;
}

TestSuite(saved_graphs, .init = scratch_enter, .fini = scratch_leave);

Test(saved_graphs, it_is_repeated_printed_and_swept_with_no_program)
{
    const double cycles = run_in_c("32x32x32", "cubesim.db");
    expect_contains(cli_ok("rerun 1 --check"), "the same as before; its check passes");
    expect_contains(cli_ok("emit run:1 --stage graph"), "[192, 256]");
    expect_contains(cli_ok("report 2 --table tasks --csv -"), "square.c");
    cli_ok("emit run:1 -o square.casm");
    cr_assert_eq(json_field(cli_ok("run square.casm --json"), "cycles"), cycles);

    cli_ok("sweep run:1 -D cube_tile=32x32x32,64x64x64");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT run_id < 3 FROM sweep_rows"), "1\n0");
    cr_assert_eq(
        strtod(sql_text("cubesim.db", "SELECT cycles FROM metrics WHERE run_id = 4"), NULL),
        run_in_c("64x64x64", NULL));
}

Test(saved_graphs, the_tile_that_tune_finds_gives_its_time_in_c)
{
    const double cycles = run_in_c(NULL, "cubesim.db");
    const char *best = cli_ok("tune run:1 --budget 2 --seed 3 --json");
    cr_assert_eq(json_field(best, "default_cycles"), cycles);
    cr_assert_lt(json_field(best, "cycles"), cycles);
    cr_assert_eq(run_in_c(json_field_text(best, "cube_tile"), NULL), json_field(best, "cycles"));
    cr_assert_eq(json_field(shell_ok("%s --json", json_field_text(best, "command")), "cycles"),
                 json_field(best, "cycles"));
}

Test(saved_graphs, the_log_is_a_file_that_holds_only_for_the_integers_that_it_read)
{
    const double cycles = run_in_c(NULL, "cubesim.db");
    shell_ok("mkdir same other && printf '\\300\\0\\0\\0' > same/used.bin && "
             "printf '\\100\\0\\0\\0' > other/used.bin");
    cli_ok("show run:1 > square.calls");
    cr_assert_eq(json_field(cli_ok("run square.calls --inputs same --json"), "cycles"), cycles);
    expect_contains(cli_fails(2, "run run:1 --inputs other"),
                    "square.c:7: at gives 64, but gave 192");
}

Test(saved_graphs, the_library_loads_a_stored_run_and_takes_new_inputs)
{
    static float y[USED_ROWS][N];
    for (int i = 0; i < N; i++)
        x[i][i] = 3;
    run_in_c("64x64x64", "mine.db");
    Cubesim *sim = cubesim_new();
    cr_assert_eq(cubesim_load(sim, "run:1"), CUBESIM_INVALID);
    cubesim_set_store(sim, "mine.db");
    cubesim_bind(sim, "x", x, sizeof x);
    cr_assert(!cubesim_load(sim, "run:1") && !cubesim_run(sim, 0) &&
                  !cubesim_read(sim, "y", y, sizeof y),
              "%s", cubesim_error(sim));
    cr_assert(y[USED_ROWS - 1][USED_ROWS - 1] == 9 && y[0][1] == 0);
    cubesim_free(sim);
}

// Fills as many elements as the sum of an input's floats.
static void build_with_read_back(CubesimGraph *g, void *context)
{
    (void)context;
    const CubesimValue in = cubesim_tensor(g, "input", "x", "fp32", CUBESIM_SHAPE(2), NULL);
    const CubesimValue count =
        cubesim_cast(g, cubesim_reduce(g, "sum", in, 0), "int32", NULL, false);
    const CubesimShape shape = CUBESIM_SHAPE(cubesim_at(g, count, CUBESIM_SHAPE(0)));
    cubesim_assemble(g, cubesim_tensor(g, "input", "a", "fp32", shape, NULL), CUBESIM_SHAPE(0),
                     cubesim_tensor(g, "output", "y", "fp32", shape, NULL), false);
}

Test(saved_graphs, it_keeps_the_inputs_that_a_read_back_depends_on)
{
    const float terms[] = {30, 12};
    Cubesim *sim = cubesim_new();
    cubesim_define(sim, "counted", build_with_read_back, NULL);
    cubesim_bind(sim, "x", terms, sizeof terms);
    cr_assert(!cubesim_run(sim, CUBESIM_TIMING_ONLY) && !cubesim_save(sim, "cubesim.db"), "%s",
              cubesim_error(sim));
    cubesim_free(sim);
    expect_contains(cli_ok("emit run:1 --stage graph"), "[42]");
    expect_contains(cli_ok("rerun 1 --check"), "the same as before; its check passes");
    shell_ok("mkdir zeros && head -c 8 /dev/zero > zeros/x.bin");
    cli_fails(2, "run run:1 --inputs zeros");
}
