// vundef, and the mode, in a hand schedule.
#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(by_hand, .init = scratch_enter, .fini = scratch_leave);

// The body of the routine is line 3. It has `a` in UB and the arguments w and y, all of [2, 8].
static void write_schedule(const char *prelude, const char *body)
{
    char *text = mem_printf("local r = routine('r', 'vector', function(w, y)\n"
                            "local a = buffer('a', 'ub', 'fp32', {2, 8})\n%s\nend)\n"
                            "return kernel { sched = 'static', build = function() %s\n"
                            "local w = tensor('fp32', {2, 8})\n"
                            "task(r, {w, alias(output('y', 'fp32', {16}), {2, 8})}, {core = 0})\n"
                            "end }\n",
                            body, prelude);
    scratch_write("k.lua", text);
    free(text);
}

#define THEN(from, to) " set_flag('" from "', '" to "', 0) wait_flag('" from "', '" to "', 0) "

Test(by_hand, vundef_marks_only_its_elements)
{
    write_schedule("", "vfill(a, 1) barrier 'V' vundef(slice(a, {2, 2}, {0, 3}))" THEN(
                           "V", "MTE3") "move(y, a)");
    const char *error = cli_fails(1, "run k.lua");
    expect_contains(error, "y[3] and 3 more of its elements\n  k.lua:3: it arises here");
    cli_ok("emit k.lua > k.casm");
    expect_contains(cli_fails(1, "run k.casm"), "y[3] and 3 more");
}

Test(by_hand, vundef_is_a_write_that_keeps_the_unit_idle)
{
    write_schedule("", "vundef(a) move(y, a)");
    expect_contains(cli_fails(1, "run k.lua --timing-only"), "race");
    write_schedule("", "vundef(a)" THEN("V", "MTE3") "move(y, a)");
    cr_expect_eq(json_field(cli_ok("run k.lua --timing-only --json"), "aiv_vec_ratio"), 0);
}

Test(by_hand, the_mode_lets_workspace_be_read_but_no_buffer)
{
    const char *copy = "move(a, w)" THEN("MTE2", "MTE3") "move(y, a)";
    write_schedule("", copy);
    expect_contains(cli_fails(1, "run k.lua"), "unwritten read");
    write_schedule("allow_undefined()", copy);
    expect_contains(cli_fails(1, "run k.lua"),
                    "y[0] and 15 more of its elements\n  k.lua:6: it arises");
    write_schedule("allow_undefined()", "move(y, a)");
    expect_contains(cli_fails(1, "run k.lua"), "unwritten read");
}
