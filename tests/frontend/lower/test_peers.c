// Which products the planner takes to run side by side. A product that has the chip to itself is
// cut into more tasks than one that shares it with many.
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(peers, .init = scratch_enter, .fini = scratch_leave);

enum { PRODUCTS = 24 };

// Each product reads tensor `from` and writes the next. `between` separates the statements.
static int64_t cube_tasks(const char *from, const char *between)
{
    Text body = {0};
    text_printf(&body,
                "local w, t = input('w', 'fp16', {256, 256}, {init = 0}), {} "
                "t[0] = input('x', 'fp16', {128, 256}) "
                "for i = 1, %d do t[i] = output('y' .. i, 'fp16', {128, 256}) end ",
                PRODUCTS);
    for (int i = 1; i <= PRODUCTS; i++)
        text_printf(&body, "do local i = %d assemble(matmul(t[%s], w), {0, 0}, t[i]) end%s", i,
                    from, between);
    const int64_t count = tasks_on(compiled(text_string(&body), "opt.cube_l1_reuse=1"), CORE_CUBE);
    VEC_FREE(&body);
    return count;
}

Test(peers, line_breaks_change_nothing)
{
    cr_assert_eq(cube_tasks("0", " "), PRODUCTS, "one task each fills the 24 cores");
    cr_assert_eq(cube_tasks("0", "\n"), PRODUCTS);
}

Test(peers, products_that_cannot_overlap_are_each_planned_for_the_whole_chip)
{
    // Trials choose the tile, so the two kernels need not get the same one.
    enum { LEAST_TASKS_EACH = 8 };
    cr_assert_geq(cube_tasks("0", " submit() "), LEAST_TASKS_EACH * PRODUCTS);
    cr_assert_geq(cube_tasks("i - 1", " "), LEAST_TASKS_EACH * PRODUCTS);
}
