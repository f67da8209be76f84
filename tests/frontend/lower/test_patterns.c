// Tasks that follow a pattern are not drafted, so only their values show that they moved rightly.
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(patterns, .init = scratch_enter, .fini = scratch_leave);

// The value is a function of x, which is [40, 40]. There are 5 x 3 bands, and the last are narrow.
static const Run *compiled_of_x(const char *value)
{
    char *body =
        mem_printf("local x, y = input('x', 'fp32', {40, 40}), output('y', 'fp32', {50, 64})\n"
                   "vec_tile {8, 16} option('vec_nbuffer', 1)\n"
                   "assemble(%s, {3, 8}, y)",
                   value);
    const Run *run = compiled(body, "sched=static");
    free(body);
    return run;
}

Test(patterns, each_argument_moves_by_its_own_strides)
{
    const Run *run =
        compiled_of_x("x * input('row', 'fp32', {1, 40}) + input('col', 'fp32', {40, 1})");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 15);
    compiled_of_x("transpose(x)");
}

Test(patterns, two_views_of_one_value_may_move_apart)
{
    compiled_of_x("x - view(x, {1, 40}, {20, 0})");
}

Test(patterns, an_arange_counts_on_from_task_to_task)
{
    compiled_of_x("x + reshape(arange(40, 'fp32'), {1, 40})");
    compiled_of_x("cast(cast(x, 'int32') + reshape(arange(40), {40, 1}), 'fp32')");
}

Test(patterns, a_broadcast_value_is_stored_once)
{
    const Run *run =
        compiled("local x, row = input('x', 'fp32', {40, 16}), input('row', 'fp32', {1, 16})\n"
                 "vec_tile {8, 16} option('vec_nbuffer', 1)\n"
                 "local twice = row * 2\n"
                 "assemble(twice, {0, 0}, output('z', 'fp32', {1, 16}), {add = true})\n"
                 "assemble(x + twice, {0, 0}, output('y', 'fp32', {40, 16}))",
                 "sched=static");
    cr_assert_eq(count_moves(run, SPACE_UB, SPACE_GM), 5 + 1);
}
