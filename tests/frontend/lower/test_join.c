// Which tasks become one under the AICPU schedulers. Counts are worked out by hand.
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(join, .init = scratch_enter, .fini = scratch_leave);

static int64_t tasks(const char *body, const char *settings)
{
    return (int64_t)run_program(compiled(body, settings))->tasks.count;
}

#define STORE(name, value) \
    " do local y = " value " assemble(y, {0, 0}, output('" name "', y.dtype, y.shape)) end "
#define MATRICES(rows)                                                                 \
    "local a, w = input('a', 'fp16', {" #rows ", 16}), input('w', 'fp16', {16, 16})\n" \
    "cube_tile {16, 16, 16} "

Test(join, products_that_match_one_to_one_share_their_tasks)
{
    const char *const body = MATRICES(64) STORE("y", "matmul(matmul(a, w), w)");
    const Run *run = compiled(body, "");
    cr_assert_eq(tasks_on(run, CORE_CUBE), 4);
    cr_assert_eq(count_ops(run, OP_MMAD), 8);
    cr_assert_eq(run_program(run)->routines.count, 1);
    cr_assert_eq(tasks(body, "opt.copyout_resolve_coalescing=1"), 4);
    cr_assert_eq(tasks(body, "sched=static"), 8);
}

Test(join, not_across_the_other_kind_of_core_or_an_instance)
{
    cr_assert_eq(tasks(MATRICES(16) STORE("y", "matmul(abs(matmul(a, w)), w)"), ""), 3);
    cr_assert_eq(
        tasks(MATRICES(16) "local c = matmul(a, w) submit()" STORE("y", "matmul(c, w)"), ""), 2);
}

Test(join, not_where_each_needs_several)
{
    // Each of the second product's 4 tiles needs 2 of the first's 4.
    cr_assert_eq(tasks("local a = input('a', 'fp16', {32, 32}) cube_tile {16, 16, 16}" STORE(
                           "y", "matmul(matmul(a, a), a)"),
                       ""),
                 4 + 4);
}

// Two ops take the halves of a value of 8 rows, so it must be stored.
#define HALVES(first_rows, second_rows)                                                       \
    "local x = input('x', 'fp32', {8, 64}) vec_tile {" #first_rows ", 64} local e = exp(x)\n" \
    "vec_tile {" #second_rows ", 32}" STORE("y", "abs(view(e, {8, 32}, {0, 0}))")             \
        STORE("z", "sqrt(view(e, {8, 32}, {0, 32}))")

Test(join, a_producer_takes_in_the_consumers_that_match_it)
{
    cr_assert_eq(tasks(HALVES(2, 2), ""), 4);
    cr_assert_eq(tasks(HALVES(2, 2), "sched=static"), 4 + 4 + 4);
}

Test(join, unequal_families_must_be_light_or_stay_wide)
{
    cr_assert_eq(tasks(HALVES(4, 2), ""), 2);
    cr_assert_eq(tasks(HALVES(4, 2), "opt.sg_pg_lower_bound=0"), 2 + 4 + 4);
    cr_assert_eq(tasks(HALVES(4, 2), "opt.sg_pg_lower_bound=0 opt.sg_parallel_num=2"), 2);
    cr_assert_eq(tasks(HALVES(8, 2), ""), 1 + 4 + 4, "a lone task joins only another");
}

Test(join, a_small_instance_keeps_its_tasks_light)
{
    // Such a product has four loads of 512 bytes, and an mmad and a store of 1024. That weighs
    // 4 * 11 + 2 * 13 = 70, so 21 of them fit in 1536.
    cr_assert_eq(tasks(MATRICES(16) "w = input('zeros', 'fp16', {16, 16}, {init = 0}) for i = 1, "
                                    "21 do a = matmul(a, w) end" STORE("y", "a"),
                       ""),
                 1);
    cr_assert_eq(tasks(MATRICES(16) "w = input('zeros', 'fp16', {16, 16}, {init = 0}) for i = 1, "
                                    "22 do a = matmul(a, w) end" STORE("y", "a"),
                       ""),
                 2);
}

// The old rows are copied, the table is changed, and then both are read.
#define CONFLICTS(scope)                                                                    \
    "local t, x = inout('t', 'fp32', {4, 64}), input('x', 'fp32', {4, 64})\n"               \
    "local old = view(t, {4, 64}, {0, 0}) vec_tile {2, 64} " scope                          \
    " assemble(transpose(reshape(exp(x), {64, 4}), 0, 1), {0, 0}, t)" STORE("y", "old + t") \
        STORE("z", "abs(x)")

Test(join, a_scope_stays_whole_across_conflicting_accesses)
{
    cr_assert_eq(tasks(CONFLICTS("scope(1, {merge_parallel = true})"), ""), 1);
    cr_assert_gt(tasks(CONFLICTS("scope(1, {merge_parallel = true})"), "sched=static"), 1);
}

Test(join, different_scopes_stay_apart)
{
    cr_assert_eq(
        tasks(MATRICES(16) "scope(1) a = matmul(a, w) scope(2)" STORE("y", "matmul(a, w)"), ""), 2);
    cr_assert_eq(tasks(MATRICES(16) "scope(1) a = matmul(a, w)" STORE("y", "matmul(a, w)"), ""), 1);
}
