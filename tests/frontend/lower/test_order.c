// The stated orders of a product's tiles, against the pictures in frontend/lower/cube/order.h.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(order, .init = scratch_enter, .fini = scratch_leave);

// The result has 3 x 4 tiles of 16 x 16.
#define PRODUCT(options)                                                        \
    "local a, b = input('a', 'fp16', {48, 16}), input('b', 'fp16', {16, 64})\n" \
    "cube_tile {16, 16, 16}\n"                                                  \
    "assemble(matmul(a, b, 'fp16', {" options "}), {0, 0}, output('c', 'fp16', {48, 64}))"

// Lists the tasks of each core. A task is a letter: its first tile, counted row by row from 'a'.
static ShortText tasks_by_core(const char *body, int64_t cores, const char *settings)
{
    const Program *program = run_program(
        compiled(body, short_printf("sched=static cores.cube=%ld %s", cores, settings).text));
    ShortText text = {0};
    size_t length = 0;
    for (uint32_t core = 0; core < cores; core++) {
        VEC_EACH (task, &program->tasks) {
            const uint32_t result = task->first_arg + program_routine(program, task)->arg_count - 1;
            const int64_t element = program->args.items[result].offset_bytes / 2;
            if (task->core == core)
                text.text[length++] = (char)('a' + element / 64 / 16 * 4 + element % 64 / 16);
        }
        text.text[length++] = '|';
    }
    return text;
}

Test(order, cores_take_turns_along_diagonals)
{
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'diagonal'"), 1, "").text, "afkdejchibgl|");
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'diagonal'"), 5, "").text, "ajg|fcl|kh|di|eb|");
}

Test(order, each_core_takes_a_run_of_rows_or_columns)
{
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'rows'"), 5, "").text, "abc|def|gh|ij|kl|");
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'columns'"), 5, "").text, "aei|bfj|cg|kd|hl|");
}

Test(order, patches_wind_through_the_result)
{
    // A square patch has a second diagonal, which starts one column on.
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'diagonal', patch = {2, 2}"), 1, "").text,
                     "afbechdgklij|");
}

Test(order, merged_tiles_stay_with_their_core)
{
    cr_assert_str_eq(tasks_by_core(PRODUCT("order = 'rows'"), 2, "opt.cube_nbuffer=4").text,
                     "ae|gk|");
}

Test(order, refuses_what_contradicts_itself)
{
    expect_contains(refusal(PRODUCT("order = 'rows', swizzle = 2"), ""), "give only one");
    expect_contains(refusal(PRODUCT("patch = {2, 2}"), ""), "needs an order");
    expect_contains(refusal(PRODUCT("order = 'rows', patch = {2}"), ""), "two counts");
    expect_contains(refusal(PRODUCT("order = 'rows', patch = {0, 2}"), ""), "two counts");
    expect_contains(refusal(PRODUCT("order = 'spiral'"), ""), "diagonal");
}
