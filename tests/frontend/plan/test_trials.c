// The trials are given a judge of the test's own, so that the right outcome is known.
#include "frontend/lower/lower.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

// It favours the program that it is shown in the turn `favoured`, and notes that one's tile.
typedef struct {
    int64_t calls, favoured;
    ShortText tile;
} Jury;

static int64_t judge(void *context, const Program *program)
{
    Jury *jury = context;
    if (++jury->calls != jury->favoured)
        return 10000;
    const Label *label = &program->labels.items[program->tasks.items[0].label];
    jury->tile = short_printf("%s %s", label->cube_tile, label->options);
    return 9000;
}

// Returns the tile and options of the program that the compiler settles on.
static ShortText judged(const char *settings, Jury *jury)
{
    Traced traced = {.settings = settings};
    expect_ok(trace_named(&traced, "matmul"), &traced.diag);
    const LowerOptions options = {.judge = &(Judge){judge, jury}};
    Program *program =
        lower_graph(traced.trace.graph, &traced.chip, SCHED_STATIC, &options, NULL, &traced.diag);
    expect_ok(program != NULL, &traced.diag);
    const Label *label = &program->labels.items[program->tasks.items[0].label];
    const ShortText tile = short_printf("%s %s", label->cube_tile, label->options);
    program_free(program);
    traced_free(&traced);
    return tile;
}

Test(trials, the_program_with_the_fewest_cycles_is_returned)
{
    Jury first = {.favoured = 1}, third = {.favoured = 3};
    cr_assert_str_eq(judged("m=64 n=256 k=256", &first).text, first.tile.text);
    cr_assert_str_eq(judged("m=64 n=256 k=256", &third).text, third.tile.text);
    cr_assert_str_neq(first.tile.text, third.tile.text);
}

Test(trials, a_longer_program_gets_fewer)
{
    Jury small = {0}, middling = {0}, large = {0};
    judged("m=64 n=256 k=256", &small);
    judged("m=1024 n=2048 k=1024", &middling);
    judged("m=4096 n=4096 k=4096", &large);
    cr_assert_gt(small.calls, middling.calls);
    cr_assert_geq(middling.calls, 2);
    cr_assert_eq(large.calls, 0);
}

Test(trials, a_stated_tile_gets_none)
{
    Jury jury = {0};
    judged("m=64 n=256 k=256 cube_tile=64x64x64", &jury);
    cr_assert_eq(jury.calls, 0);
}
