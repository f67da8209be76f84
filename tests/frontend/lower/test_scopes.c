// Scopes, and updates in place. Tasks are counted by hand from the shapes and tiles.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(scopes, .init = scratch_enter, .fini = scratch_leave);

// The options forbid any fusion of different tilings.
#define START                                                                    \
    "local x, y = input('x', 'fp32', {96, 64}), output('y', 'fp32', {96, 64})\n" \
    "option('vec_nbuffer', 1) option('sg_pg_lower_bound', 0) option('sg_parallel_num', 1000)\n"
#define TWO_TILINGS \
    "vec_tile {16, 64} local e = exp(x) vec_tile {24, 64} assemble(sqrt(e), {0, 0}, y)"

static int64_t vector_tasks(const char *body)
{
    return tasks_on(compiled(body, ""), CORE_VECTOR);
}

Test(scopes, connected_tiles_form_a_subgraph)
{
    cr_assert_eq(vector_tasks(START TWO_TILINGS), 6 + 4);
    // The tiles' edges meet every 48 rows.
    const Run *run = compiled(START "scope(1)" TWO_TILINGS, "");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 2);
    cr_assert_eq(count_ops(run, OP_VEXP), 6);
    cr_assert_eq(run_result(run)->workspace_bytes, 0);
    cr_assert_eq(vector_tasks(START "scope(1, {merge_parallel = true})" TWO_TILINGS), 1);
    cr_assert_eq(
        tasks_on(compiled(START "scope(1)" TWO_TILINGS, "opt.sg_set_scope=-1"), CORE_VECTOR),
        6 + 4);
}

Test(scopes, a_computed_row_connects_all_that_broadcast_it)
{
    cr_assert_eq(
        vector_tasks(
            START
            "scope(1) vec_tile {16, 64} assemble(x * exp(view(x, {1, 64}, {0, 0})), {0, 0}, y)"),
        1);
}

#define THEN(first, second) \
    START "vec_tile {16, 64}" first " local e = exp(x) " second " assemble(sqrt(e), {0, 0}, y)"

Test(scopes, others_stay_outside_unless_let_in)
{
    cr_assert_eq(vector_tasks(THEN("scope(1)", "scope(2)")), 6 + 6);
    cr_assert_eq(vector_tasks(THEN("scope(1)", "scope()")), 6 + 6);
    cr_assert_eq(vector_tasks(THEN("", "scope(1)")), 6 + 6);
    cr_assert_eq(vector_tasks(THEN("scope(1, {merge_outside = true})", "scope()")), 6);
    cr_assert_eq(vector_tasks(THEN("", "scope(1, {merge_outside = true})")), 6);
    cr_assert_eq(
        vector_tasks(THEN("scope(1, {merge_outside = true})", "scope(2, {merge_outside = true})")),
        6 + 6);
}

Test(scopes, a_product_parts_the_scope_round_it)
{
    const Run *run = compiled(START "scope(1) vec_tile {96, 64} cube_tile {96, 64, 64}\n"
                                    "local w, e = input('w', 'fp32', {64, 64}), exp(x)\n"
                                    "assemble(matmul(e, w, 'fp32') + e + abs(x), {0, 0}, y)",
                              "");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 2);
    cr_assert_eq(tasks_on(run, CORE_CUBE), 1);
}

Test(scopes, a_long_scope_is_one_task)
{
    const Run *run = compiled(
        START "scope(1) vec_tile {96, 64} for i = 1, 1000 do x = abs(x) end assemble(x, {0, 0}, y)",
        "");
    cr_assert_eq(tasks_on(run, CORE_VECTOR), 1);
    cr_assert_eq(count_ops(run, OP_VABS), 1000);
    cr_assert_eq(run_result(run)->workspace_bytes, 0);
}

Test(scopes, an_id_is_checked)
{
    expect_contains(refusal(START "scope(-2)", ""), "sg_set_scope is -2, but must be from -1");
}

#define IN_PLACE "local t = inout('t', 'fp32', {96, 64}) vec_tile {16, 64}\n"

Test(scopes, an_update_in_place_takes_no_workspace)
{
    const char *const bodies[] = {
        IN_PLACE "assemble(t + 1, {0, 0}, t)", IN_PLACE "assemble(t * exp(t - amax(t)), {0, 0}, t)",
        IN_PLACE
        "vec_tile {32, 32} assemble(reshape(reshape(t, {192, 32}) + 1, {96, 64}), {0, 0}, t)"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const Run *run = compiled(bodies[i], "");
        cr_assert_eq(tasks_on(run, CORE_VECTOR), 6);
        cr_assert_eq(run_result(run)->workspace_bytes, 0);
    }
}

Test(scopes, but_one_that_reads_other_elements_does)
{
    const Run *run = compiled(IN_PLACE "assemble(t + view(t, {1, 64}, {0, 0}), {0, 0}, t)", "");
    cr_assert_eq(run_result(run)->workspace_bytes, 96 * 64 * 4);
}

Test(scopes, a_row_that_is_updated_and_broadcast_is_computed_once)
{
    const Run *run =
        compiled(START "local r = inout('r', 'fp32', {1, 64}) vec_tile {16, 64}\n"
                       "local next = r + 1 assemble(next, {0, 0}, r) assemble(x * next, {0, 0}, y)",
                 "");
    cr_assert_eq(count_ops(run, OP_VADD), 1);
}
