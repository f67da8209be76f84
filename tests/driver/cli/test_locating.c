// Saying where a kernel went wrong: wrong elements and their lines, unwritten outputs, and probes.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(locating, .init = scratch_enter, .fini = scratch_leave);

// The first line of `body` is line 2 of k.lua.
static void write_kernel(const char *body)
{
    char *text =
        mem_printf("return kernel { params = { v = 1 }, build = function(p)\n%s\nend }\n", body);
    scratch_write("k.lua", text);
    free(text);
}

static int line_holding(const char *path, const char *part)
{
    return (int)strtol(shell_ok("grep -nF '%s' %s", part, path), NULL, 10);
}

// ---- Mismatches

Test(locating, a_mismatch_names_the_lines_whose_values_remain)
{
    write_kernel("local y = output('y', 'fp32', {6, 8})\n"
                 "assemble(full({5, 8}, 9, 'fp32'), {0, 0}, y)\n"   // overwritten where it matters
                 "assemble(full({1, 2}, p.v, 'fp32'), {1, 3}, y)\n" // wrong
                 "assemble(full({1, 8}, 1, 'fp32'), {2, 0}, y)\n"   // right, but inside the box
                 "assemble(full({1, 3}, p.v, 'fp32'), {3, 4}, y)\n"); // wrong
    write_ramp("gold/y.bin", 48, 0, 0);
    cli_ok("run k.lua --outputs expected");
    const char *location = "5 wrong in y[1:4, 3:7]; first: y[1, 3] is 2, expected 1; written by "
                           "k.lua:4, k.lua:6\n";
    expect_contains(cli_fails(1, "run k.lua -D v=2 --golden expected"), location);
    expect_contains(cli_ok("report"), location);
    expect_contains(cli_fails(1, "run k.lua --golden gold"),
                    "written by k.lua:3, k.lua:4, k.lua:5, k.lua:6\n");
    write_ramp("gold/y.bin", 48, 9, 0);
    expect_contains(cli_fails(1, "run k.lua --golden gold"),
                    "written by k.lua:4, k.lua:5, k.lua:6; no line writes 8 of them");
}

Test(locating, atomic_adds_share_the_blame_with_the_store_before_them)
{
    write_kernel("local y = output('y', 'fp32', {20, 24}, {layout = 'nz'})\n"
                 "assemble(full({20, 24}, 5, 'fp32'), {0, 0}, y)\n"
                 "assemble(full({20, 24}, 1, 'fp32'), {0, 0}, y)\n"
                 "assemble(full({2, 8}, p.v, 'fp32'), {17, 8}, y, {add = true})");
    cli_ok("run k.lua --outputs expected");
    expect_contains(cli_fails(1, "run k.lua -D v=2 --golden expected"),
                    "16 wrong in y[17:19, 8:16]; first: y[17, 8] is 3, expected 2; written by "
                    "k.lua:4, k.lua:5\n");
}

Test(locating, a_saved_program_is_blamed_at_its_own_store)
{
    write_kernel("assemble(full({1, 8}, p.v, 'fp32'), {0, 0}, output('y', 'fp32', {1, 8}))");
    cli_ok("run k.lua --outputs expected && cubesim emit k.lua -D v=2 -o k.casm");
    expect_contains(cli_fails(1, "run k.casm --golden expected"),
                    short_printf("written by k.casm:%d\n", line_holding("k.casm", "move")).text);
}

Test(locating, a_pass_says_what_it_does_not_prove)
{
    write_add_kernel();
    expect_contains(cli_ok("run add.lua --check --outputs expected"),
                    "does not prove the kernel's mathematics");
    expect_contains(cli_ok("run add.lua --golden expected"), "does not prove other inputs");
    cr_assert_null(strstr(cli_ok("run add.lua"), "prove"));
}

// ---- Unwritten outputs

Test(locating, an_output_that_is_never_written_draws_a_stored_warning)
{
    write_kernel("local x = input('x', 'fp32', {4})\n"
                 "assemble(view(x, {2}, {10}) + 1, {0}, output('y', 'fp32', {2}))");
    const char *warning =
        "k.lua:3: warning: 2 of the 2 elements of output 'y' are never written, within y[0:2]";
    expect_contains(cli_fails(0, "run k.lua --check"), warning);
    expect_contains(cli_fails(0, "run k.lua --timing-only --json"), warning);
    expect_contains(cli_ok("report"), warning);
    expect_contains(cli_ok("report --html -"), "are never written");
    expect_contains(cli_fails(0, "sweep k.lua -D v=2,3"), warning);
}

Test(locating, gaps_are_counted_and_bounded_in_every_layout)
{
    static const struct {
        const char *output, *stores, *warning;
    } cases[] = {
        {"{4, 8}", "put({4, 5}, {0, 0}) put({4, 5}, {0, 3})", NULL},
        {"{20, 20}, {layout = 'nz'}", "put({20, 20}, {0, 0})", NULL},
        {"{4, 8}", "put({4, 4}, {0, 0}) put({4, 4}, {0, 0})", "16 of the 32 *y[0:4, 4:8]"},
        {"{4, 8}", "put({3, 8}, {0, 0}) put({1, 7}, {3, 0})", "1 of the 32 *y[3:4, 7:8]"},
        {"{2, 3, 8}", "put({1, 2, 8}, {0, 0, 0}) put({1, 2, 8}, {1, 1, 0})",
         "16 of the 48 *y[0:2, 0:3, 0:8]"},
        {"{20, 20}, {layout = 'nz'}", "put({18, 20}, {0, 0}) put({2, 8}, {18, 0})",
         "24 of the 400 *y[18:20, 8:20]"},
        {"{2, 16, 2, 8}, {layout = 'pa_nz'}",
         "put({1, 16, 2, 8}, {0, 0, 0, 0}) put({1, 16, 1, 8}, {1, 0, 0, 0})",
         "128 of the 512 *y[1:2, 0:16, 1:2, 0:8]"},
        {"{100000, 100000}", "put({2, 8}, {0, 0})", "9999999984 of the 10000000000 *y[0:100000, "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *body = mem_printf(
            "local y = output('y', 'fp32', %s)\n"
            "local function put(shape, at) assemble(full(shape, 1, 'fp32'), at, y) end\n%s",
            cases[i].output, cases[i].stores);
        write_kernel(body);
        free(body);
        const char *said = cli_fails(0, "run k.lua --timing-only");
        const char *warning = cases[i].warning;
        if (!warning) {
            cr_assert_str_empty(said);
            continue;
        }
        expect_contains(said,
                        short_printf("warning: %.*s", (int)strcspn(warning, "*"), warning).text);
        expect_contains(said, strchr(warning, '*') + 1);
    }
}

// ---- Probes

// x is 0, 1, 2, ... in five rows of 8, taken two rows at a time. With v = 2, the last part is
// wrong.
static void write_probed_kernel(void)
{
    write_kernel("local x, y = input('x', 'fp32', {5, 8}), output('y', 'fp32', {5, 8})\n"
                 "for i in loop(0, 5, 2) do\n"
                 "  local part = probe('part', view(x, {2, 8}, {i, 0}) + 1)\n"
                 "  local twice = probe('twice', part * (i == 4 and 2 * p.v or 2))\n"
                 "  assemble(probe('more', twice + 1), {i, 0}, y)\n"
                 "end");
    write_ramp("in/x.bin", 40, 0, 1);
}

Test(locating, probes_stack_with_zeros_round_the_short_ones_and_change_no_cycle)
{
    write_probed_kernel();
    const double cycles =
        json_field(cli_ok("run k.lua --inputs in --outputs out --json"), "cycles");
    expect_contains(shell_ok("head -c 100 out/twice.npy | tail -c 90"), "(3, 2, 8)");
    expect_ramp("out/twice.npy", 8, 0, 0);
    shell_ok("head -c -32 out/twice.npy > valid");
    expect_ramp("valid", 40, 2, 2);
    shell_ok("sed -i 's/probe(/select(2, /' k.lua");
    cr_assert_eq(json_field(cli_ok("run k.lua --inputs in --json"), "cycles"), cycles);
}

Test(locating, the_first_wrong_probe_comes_before_the_outputs)
{
    write_probed_kernel();
    write_ramp("gold/part.bin", 48, 1, 1); // The last row is padding, and is not compared.
    write_ramp("gold/twice.bin", 48, 2, 2);
    write_ramp("gold/more.bin", 48, 3, 2);
    write_ramp("gold/y.bin", 40, 3, 2);
    cli_ok("run k.lua --inputs in --golden gold");
    const char *message =
        strstr(cli_fails(1, "run k.lua --inputs in --golden gold -D v=2"), "k.lua:");
    cr_assert(
        text_after(message,
                   "k.lua:5: mismatch: the first wrong probe is 'twice' in loop iteration (4)"),
        "%s", message);
    expect_contains(message,
                    "8 wrong in twice[2][0:1, 0:8]; first: twice[2][0, 0] is 132, expected 66");
    expect_contains(message, "before it is 'part', at k.lua:4 in loop iteration (4)");
    expect_contains(message, "k.lua:2: mismatch: 'y' differs");
    cr_assert_str_eq(
        sql_text("cubesim.db", "SELECT tensor, is_probe, passed FROM checks WHERE run_id = 2"),
        "part|1|1\ntwice|1|0\nmore|1|0\ny|0|0");

    // Program order decides, not the order of the names' first calls.
    write_ramp("gold/more.bin", 48, 4, 2);
    expect_contains(cli_fails(1, "run k.lua --inputs in --golden gold -D v=2"),
                    "first wrong probe is 'more' in loop iteration (0)");
    cli_ok("run k.lua --inputs in --golden gold -D tol.more=0.5");
}

Test(locating, a_probes_file_of_another_shape_is_not_compared)
{
    write_probed_kernel();
    write_ramp("gold/twice.bin", 40, 2, 2);
    expect_contains(cli_fails(2, "run k.lua --inputs in --golden gold"), "nothing to compare");
    write_ramp("gold/y.bin", 40, 3, 2);
    expect_contains(cli_fails(0, "run k.lua --inputs in --golden gold"),
                    "gold/twice.bin is not compared: it has another shape than probe 'twice', "
                    "which is [3, 2, 8]");
}

Test(locating, a_probe_may_be_infinite_where_its_expected_value_is)
{
    write_kernel("local x = input('x', 'fp32', {1, 8})\n"
                 "local masked = probe('masked', where(lt(x, 0), -math.huge * p.v, x))\n"
                 "assemble(exp(-abs(masked)), {0, 0}, output('y', 'fp32', {1, 8}))");
    write_ramp("in/x.bin", 8, -2, 1);
    cli_ok("run k.lua --inputs in --outputs expected && cubesim run k.lua --inputs in --golden "
           "expected");
    expect_contains(cli_fails(1, "run k.lua --inputs in --golden expected -D v=-1"),
                    "2 wrong in masked[0:1, 0:2]; first: masked[0, 0] is inf, expected -inf");
}

Test(locating, an_int8_probe_may_be_off_by_one_only_if_floats_were_rounded_into_it)
{
    write_kernel("local x = input('x', 'fp16', {1, 32})\n"
                 "probe('level', cast(x * 20 + p.v * 0.25, 'int8'))\n"
                 "probe('mask', gt(x * p.v, 0))\n"
                 "assemble(x, {0, 0}, output('y', 'fp16', {1, 32}))");
    cli_ok("run k.lua --outputs expected");
    expect_contains(cli_fails(1, "run k.lua --golden expected -D v=-1"),
                    "first wrong probe is 'mask'");
    cr_assert_str_eq(
        sql_text("cubesim.db", "SELECT passed, max_error FROM checks WHERE tensor = 'level'"),
        "1|1.0");
}

Test(locating, a_probe_is_stored_even_where_the_stated_tile_could_not_hold_it)
{
    write_kernel("local a = input('a', 'fp16', {256, 16}, {init = 1})\n"
                 "vec_tile {256, 256}\n"
                 "local product = matmul(a, a, 'fp32', {trans_b = true})\n"
                 "probe('unused', product + 1)\n"
                 "assemble(product, {0, 0}, output('y', 'fp32', {256, 256}))");
    cli_ok("run k.lua --outputs out");
    expect_ramp("out/unused.npy", 256 * 256, 17, 0);
}

Test(locating, a_sign_planted_in_mla_decode_is_traced_to_its_line)
{
    static const struct {
        const char *file, *right, *wrong, *probe;
    } plants[] = {
        {"mla.lua", "(t.absorb or", "-(t.absorb or", "'q_nope' in loop iteration (0)"},
        {"decode.lua", "matmul(q, k,", "matmul(j == 2 and -q or q, k,",
         "'scores' in loop iteration (0, 0, 2)"},
    };
    cli_ok("run mla_decode --case ragged --outputs expected");
    cli_ok("run mla_decode --case ragged --golden expected -D cube_tile=auto -D vec_tile=auto");
    for (size_t i = 0; i < COUNT_OF(plants); i++) {
        cli_ok("show mla_decode > decode.lua && cubesim show mla > mla.lua");
        shell_ok("sed -i 's/%s/%s/' %s", plants[i].right, plants[i].wrong, plants[i].file);
        const int line = line_holding(plants[i].file, plants[i].wrong + 1);
        expect_contains(cli_fails(1, "run decode.lua --case ragged --golden expected"),
                        short_printf("\n%s:%d: mismatch: the first wrong probe is %s",
                                     plants[i].file, line, plants[i].probe)
                            .text);
    }
}
