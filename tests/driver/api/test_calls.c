// cubesim_call says what Lua can, and a saved graph outlives the program that built it.
#include "driver/cubesim.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <stdlib.h>

TestSuite(calls, .init = scratch_enter, .fini = scratch_leave);

#define OPTION(name, arg) cubesim_named(#name, arg)

static const char twin_in_lua[] =
    "return kernel { build = function(p, chip)\n"
    "local x = input('x', 'fp16', {100, 64}, {cache = 'bypass', init = {normal = 0.5}})\n"
    "local w = constant('fp16', {64, 1}, function() return 1 end)\n"
    "local y = output('y', 'fp32', {100, 1}, {rtol = 0.5})\n"
    "option('vec_nbuffer', {DEFAULT = 2, late = 3})\n"
    "for i in loop(0, 999, chip.cores.cube, {unroll = {2, 1}, group = 2, depth = 0}) do\n"
    "  local part = view(x, {chip.cores.cube, 64}, {i, 0})\n"
    "  if part.valid[1] == 0 then break end\n"
    "  local sums = probe('sums', matmul(part, w, 'fp32', {split_k = 'auto'}))\n"
    "  label 'late' assemble(-sums ^ 2, {i, 0}, y) label()\n"
    "end end }";

static void build_twin(CubesimGraph *g, void *context)
{
    (void)context;
    uint16_t ones[64];
    for (size_t i = 0; i < 64; i++)
        ones[i] = 0x3C00;
    const CubesimArg fp16 = CUBESIM_TEXT("fp16"), merge = CUBESIM_TEXT("vec_nbuffer");
    const CubesimValue x = CUBESIM_CALL(g, "input", CUBESIM_TEXT("x"), fp16, CUBESIM_LIST(100, 64),
                                        OPTION(cache, CUBESIM_TEXT("bypass")),
                                        OPTION(init, CUBESIM_TEXT("normal:0.5")));
    const CubesimValue w =
        CUBESIM_CALL(g, "constant", fp16, CUBESIM_LIST(64, 1), CUBESIM_DATA(ones, sizeof ones));
    const CubesimValue y = CUBESIM_CALL(g, "output", CUBESIM_TEXT("y"), CUBESIM_TEXT("fp32"),
                                        CUBESIM_LIST(100, 1), OPTION(rtol, CUBESIM_REAL(0.5)));
    cubesim_option(g, "vec_nbuffer", 2);
    CUBESIM_CALL(g, "option", merge, CUBESIM_INTEGER(3), OPTION(label, CUBESIM_TEXT("late")));
    CubesimArg figure[CUBESIM_MAX_RESULTS];
    cubesim_call(g, "chip_figure", &CUBESIM_TEXT("cores.cube"), 1, figure);
    const int64_t rows = (int64_t)figure->as.real;

    const CubesimLoop options = {.unroll = CUBESIM_SHAPE(2, 1), .group = 2, .sets_depth = true};
    const int64_t loop = cubesim_loop_begin(g, 0, 999, rows, &options);
    for (int64_t i = 0; cubesim_loop_next(g, loop, &i);) {
        const CubesimValue part =
            CUBESIM_CALL(g, "view", CUBESIM_VALUE(x), CUBESIM_LIST(rows, 64), CUBESIM_LIST(i, 0));
        if (cubesim_type(g, part).valid.extent[0] == 0)
            break;
        const CubesimValue sums =
            CUBESIM_CALL(g, "matmul", CUBESIM_VALUE(part), CUBESIM_VALUE(w), CUBESIM_TEXT("fp32"),
                         OPTION(split_k, CUBESIM_TEXT("auto")));
        CUBESIM_CALL(g, "probe", CUBESIM_TEXT("sums"), CUBESIM_VALUE(sums));
        cubesim_label(g, "late");
        const CubesimValue square = CUBESIM_CALL(g, "^", CUBESIM_VALUE(sums), CUBESIM_INTEGER(2));
        cubesim_assemble(g, cubesim_unary(g, "-", square), CUBESIM_SHAPE(i, 0), y, false);
        cubesim_label(g, NULL);
    }
    cubesim_loop_end(g, loop);
}

static void save_twin(void)
{
    Cubesim *sim = cubesim_new();
    cubesim_define(sim, "twin", build_twin, NULL);
    cr_assert(!cubesim_run(sim, CUBESIM_CHECK) && !cubesim_save(sim, "cubesim.db"), "%s",
              cubesim_error(sim));
    cubesim_free(sim);
    scratch_write("twin.lua", twin_in_lua);
}

static void build_with_a_mistake(CubesimGraph *g, void *context)
{
    (void)context;
    cubesim_site(g, "mine.c", 12);
    const CubesimValue x = cubesim_full(g, CUBESIM_SHAPE(4), 1, "fp16");
    cr_assert_null(cubesim_graph_error(g));
    cr_assert_str_eq(cubesim_type(g, x).dtype, "fp16");
    cubesim_site(g, "mine.c", 13);
    cr_assert_eq(CUBESIM_CALL(g, "sum", CUBESIM_VALUE(x), OPTION(axes, CUBESIM_INTEGER(0))), 0);
    expect_contains(cubesim_graph_error(g), "mine.c:13: sum has no parameter 'axes'");
    cubesim_fail(g, "a later error is only an echo");
}

Test(calls, an_error_can_be_read_at_the_call_that_caused_it)
{
    Cubesim *sim = cubesim_new();
    cubesim_define(sim, "wrong", build_with_a_mistake, NULL);
    cr_assert_eq(cubesim_run(sim, 0), CUBESIM_INVALID);
    expect_contains(cubesim_error(sim), "mine.c:13: sum has no parameter 'axes'; it takes x, axis");
    cubesim_free(sim);
}

Test(calls, give_what_the_same_kernel_gives_in_lua)
{
    save_twin();
    cr_assert_eq(
        json_field(cli_ok("run twin.lua --json"), "cycles"),
        strtod(sql_text("cubesim.db", "SELECT cycles FROM metrics WHERE run_id = 1"), NULL));
}
