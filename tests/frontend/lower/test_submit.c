#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(submit, .init = scratch_enter, .fini = scratch_leave);

// Each task of label "late" must lie in a later window than each task of any other label.
static void expect_fence(const Run *run)
{
    const Program *program = run_program(run);
    int64_t late_tasks = 0;
    VEC_EACH (task, &program->tasks) {
        const bool is_late = text_equal(program->labels.items[task->label].name, "late");
        cr_assert_eq(task->window, is_late);
        late_tasks += is_late;
    }
    cr_assert(late_tasks > 0 && late_tasks < (int64_t)program->tasks.count);
}

#define EARLY                                   \
    "local x = input('x', 'fp16', {256, 256}) " \
    "assemble(exp(x), {0, 0}, output('a', 'fp16', x.shape)) "
#define LATE " label 'late' assemble(matmul(x, x), {0, 0}, output('b', 'fp16', x.shape))"

Test(submit, holds_independent_ops_apart_under_every_scheduler)
{
    expect_fence(compiled(EARLY "submit()" LATE, "sched=fifo"));
    const Run *fenced = compiled(EARLY "submit()" LATE, "sched=static");
    expect_fence(fenced);
    cr_assert_gt(cycles_of(fenced), cycles_of(compiled(EARLY LATE, "sched=static")));
}

Test(submit, is_all_that_ends_a_window_under_static)
{
    const Run *run =
        compiled("local x, y = input('x', 'fp32', {8, 64}), output('y', 'fp32', {8, 64}) "
                 "submit() for i in loop(0, 8) do "
                 "assemble(exp(view(x, {1, 64}, {i, 0})), {i, 0}, y) end submit()",
                 "sched=static opt.stitch_function_max_num=2");
    cr_assert_eq(run_result(run)->windows, 1);
}

Test(submit, holds_between_and_inside_group_loops)
{
    static const char *const steps =
        "local x = input('x', 'fp16', {128, 32}) local w = input('w', 'fp16', {32, 32}) "
        "local function step(i, y) "
        "  local scores = abs(matmul(view(x, {16, 32}, {16 * i, 0}), w, 'fp16')) "
        "  assemble(matmul(scores, w, 'fp16'), {16 * i, 0}, y) "
        "end "
        "local a, b = output('a', 'fp16', x.shape), output('b', 'fp16', x.shape) ";
    Text between = {0}, inside = {0};
    text_printf(&between,
                "%s for i in loop(0, 8, 1, {group = true}) do step(i, a) end submit() "
                "label 'late' for i in loop(0, 8, 1, {group = true}) do step(i, b) end",
                steps);
    text_printf(&inside,
                "%s for _ in loop(0, 1, 1, {group = true, depth = 2}) do "
                "for i in loop(0, 8) do if i == 4 then submit() label 'late' end step(i, a) "
                "step(i, b) end end",
                steps);
    expect_fence(compiled(text_string(&between), "sched=static"));
    expect_fence(compiled(text_string(&inside), "sched=static"));
    VEC_FREE(&between);
    VEC_FREE(&inside);
}
