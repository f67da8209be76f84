// The instructions that sort and scan, written by hand and as the compiler emits them.
#include "tests/support/casm_text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(sorting, .init = scratch_enter, .fini = scratch_leave);

// It sorts 40 keys with the chip's own instructions. Key i is i % 5 - 2, so there are many ties.
static const char by_hand[] =
    "return kernel { params = { dtype = 'fp32' }, build = function(p)\n"
    "  local x = input('x', p.dtype, { 1, 40 }, { init = function(_, i) return i % 5 - 2 end })\n"
    "  local y = output('y', 'int32', { 1, 40 })\n"
    "  local cols = p.dtype == 'fp32' and 80 or 160\n"
    "  task(routine('sort', 'vector', function(from, to)\n"
    "    local keys = buffer('keys', 'ub', p.dtype, { 1, 40 })\n"
    "    local places = buffer('places', 'ub', 'int32', { 1, 40 })\n"
    "    local runs = buffer('runs', 'ub', p.dtype, { 1, cols })\n"
    "    local merged = buffer('merged', 'ub', p.dtype, { 1, cols })\n"
    "    move(keys, from) set_flag('MTE2', 'V', 0) wait_flag('MTE2', 'V', 0)\n"
    "    viota(places, 0) barrier 'V'\n"
    "    vsort32(runs, keys, places) barrier 'V'\n"
    "    vmerge4(merged, runs, 32) barrier 'V'\n"
    "    vcompact(places, overlay(merged, 'int32', { 1, 80 }), 1, 2)\n"
    "    set_flag('V', 'MTE3', 0) wait_flag('V', 'MTE3', 0) move(to, places)\n"
    "  end), { x, y })\n"
    "end }\n";

static const char compiled[] =
    "return kernel { build = function()\n"
    "  local x = input('x', 'fp32', { 3, 100 }, { init = { normal = 1 } })\n"
    "  local values, indices = topk(x, 9)\n"
    "  local results = { values, indices, argmax(x), argmin(x), prod(x), cumsum(x),\n"
    "                    cumprod(x) + 1, cumsum(x * 2, 0), compact(x, 3, 4) }\n"
    "  for i, y in ipairs(results) do\n"
    "    assemble(y, { 0, 0 }, output('y' .. i, y.dtype, y.shape))\n"
    "  end\n"
    "end }\n";

Test(sorting, a_hand_schedule_puts_the_largest_first_and_keeps_ties_in_order)
{
    scratch_write("k.lua", by_hand);
    for (int half = 0; half < 2; half++) {
        cli_ok("run k.lua -D dtype=%s --outputs out", half ? "fp16" : "fp32");
        const char *places = shell_ok("tail -c 160 out/y.npy | od -An -v -td4");
        for (long key = 4; key >= 0; key--)
            for (long place = key; place < 40; place += 5)
                cr_assert_eq(strtol(places, (char **)&places, 10), place);
    }
}

Test(sorting, a_saved_program_runs_alike_and_misses_every_flag_and_barrier)
{
    scratch_write("k.lua", compiled);
    const double cycles = json_field(cli_ok("run k.lua --check --json --outputs direct"), "cycles");
    cli_ok("emit k.lua -o k.casm");
    cr_assert_eq(json_field(cli_ok("run k.casm --json --outputs saved"), "cycles"), cycles);
    shell_ok("diff -r direct saved");

    const char *text = file_text("k.casm");
    const char *const mnemonics[] = {"vsort32", "vmerge4", "vcompact", "vargmax",
                                     "vargmin", "vprod",   "scumsum",  "scumprod"};
    for (size_t i = 0; i < COUNT_OF(mnemonics); i++)
        expect_contains(text, mnemonics[i]);
    cr_assert_gt(expect_every_flag_is_missed(text, 1000), 30);

    scratch_write("k.lua", by_hand);
    text = cli_ok("emit k.lua");
    cr_assert_eq(expect_every_flag_is_missed(text, 1000), 4);
    cr_assert_eq(count_needed_lines(text, "barrier", 1000), 3);
}
