// What `run` prints, stores and promises.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(run, .init = scratch_enter, .fini = scratch_leave);

enum { FP16_MACS_PER_CYCLE = 24 * 16 * 16 * 16 }; // of the 910B1's 24 cubes

static double cycles_of(const char *arguments)
{
    return json_field(cli_ok("run %s --json", arguments), "cycles");
}

Test(run, json_csv_and_the_view_agree_on_every_metric)
{
    static const char names[] =
        "run_id,cycles,time_us,tasks,instructions,macs,mac_efficiency,aic_mac_ratio,aic_mte1_ratio,"
        "aic_mte2_ratio,aic_fixpipe_ratio,aiv_vec_ratio,aiv_mte2_ratio,aiv_mte3_ratio,hbm_read_"
        "bytes,"
        "hbm_write_bytes,l2_hit_rate,handoff_hit_rate,hbm_amplification,l1_reuse,workspace_bytes,";
    const char *json = cli_ok("run resolve --case ragged --check --json");
    cli_ok("report --csv r.csv");
    cr_assert_str_eq(json_field_text(json, "check"), "pass");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT \"check\", \"case\" FROM run_summary"),
                     "pass|ragged");
    for (const char *rest = names; *rest; rest = strchr(rest, ',') + 1) {
        const ShortText name = short_printf("%.*s", (int)strcspn(rest, ","), rest);
        const double value = json_field(json, name.text);
        const char *cell =
            shell_ok("awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == \"%s\") c = i }"
                     " NR == 2 { print $c }' r.csv",
                     name.text);
        cr_assert_eq(strtod(cell, NULL), value, "%s", name.text);
        cr_assert_float_eq(
            strtod(sql_text("cubesim.db", "SELECT %s FROM run_summary", name.text), NULL), value,
            1e-12 * value, "%s", name.text);
    }
}

Test(run, metrics_follow_their_definitions)
{
    const char *json = cli_ok("run " SMALL_MATMUL " --json");
    const double cycles = json_field(json, "cycles");
    const double clock_mhz = strtod(sql_text("cubesim.db", "SELECT clock_mhz FROM totals"), NULL);
    cr_assert(json_field_is_null(json, "check"));
    expect_contains(json, "\"bias\": false");
    cr_assert_eq(json_field(json, "macs"), 48 * 80 * 96);
    cr_assert_float_eq(json_field(json, "time_us"), cycles / clock_mhz, 1e-9);
    cr_assert_float_eq(json_field(json, "mac_efficiency"),
                       48 * 80 * 96 / cycles / FP16_MACS_PER_CYCLE, 1e-12);
    cr_assert_float_eq(json_field(json, "hbm_amplification"),
                       json_field(json, "hbm_read_bytes") / (2 * (48 * 96 + 96 * 80)), 1e-9);
    cr_assert_eq(json_field(json, "aiv_vec_ratio"), 0);
}

Test(run, the_summary_is_plain_text_and_can_be_made_again)
{
    const ShellResult result = shell("cubesim run " SMALL_MATMUL " --check");
    cr_assert_eq(result.status, 0, "%s", result.err);
    expect_contains(result.out, "matmul k=96 m=48 n=80\nrun 1 on 910B1, sched static, L2 cold\n");
    expect_contains(result.out, " cycles");
    expect_contains(result.out, "check pass");
    cr_assert(!strpbrk(result.out, "\033\r") && !strpbrk(result.err, "\033\r"));
    cr_assert_str_eq(cli_ok("report 1"), result.out);
}

Test(run, a_terminal_gets_colour_unless_told_not_to)
{
    static const char line[] = "script -qec 'cubesim run " SMALL_MATMUL "' /dev/null < /dev/null";
    expect_contains(shell_ok("TERM=xterm NO_COLOR= %s", line), "\033[1m");
    cr_assert_null(strstr(shell_ok("TERM=xterm NO_COLOR=1 %s", line), "\033[1m"));
}

Test(run, settings_override_the_case_and_all_are_stored)
{
    write_add_kernel();
    cr_assert_eq(json_field(cli_ok("run add.lua --case tall --json"), "rows"), 9);
    cr_assert_eq(
        json_field(cli_ok("run add.lua -D rows=4.0 --case tall -D cores.cube=2 --json"), "rows"),
        4);
    cr_assert_str_eq(sql_text("cubesim.db",
                              "SELECT name, value, given FROM settings WHERE run_id = 2"
                              " AND name IN ('rows', 'seed') ORDER BY name"),
                     "rows|4|1\nseed|0|0");
    cr_assert_str_eq(sql_text("cubesim.db",
                              "SELECT value FROM runs JOIN chip_figures USING (chip_key)"
                              " WHERE name = 'cores.cube' ORDER BY id"),
                     "24\n2");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT text FROM sources"), file_text("add.lua"));
}

Test(run, the_key_follows_all_that_decides_the_result_and_nothing_else)
{
    write_add_kernel();
    write_ramp("in/x.bin", 16, 0, 1);
    shell_ok("cp -r in same && cubesim run add.lua --inputs in -D rows=2 && cubesim run add.lua "
             "--inputs same --timing-only -j 1");
    write_ramp("in/x.bin", 16, 1, 1);
    shell_ok("for more in '' '--seed 1' '--l2 warm' '-D hbm.gb_per_s=900' '-D vec_tile=1x8'; do\n"
             "  cubesim run add.lua --inputs in $more || exit; done\n"
             "echo '-- edited' >> add.lua && cubesim run add.lua --inputs in");
    cr_assert_str_eq(
        sql_text("cubesim.db", "SELECT group_concat(id) FROM runs GROUP BY key ORDER BY 1"),
        "1,2\n3\n4\n5\n6\n7\n8");
}

Test(run, cycles_and_bits_do_not_depend_on_values_or_threads)
{
    static const char *const kernels[] = {"mla_decode --case ragged",
                                          "matmul -D m=300 -D n=200 -D k=520"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const double cycles = cycles_of(short_printf("%s --timing-only", kernels[i]).text);
        cr_assert_eq(cycles_of(short_printf("%s --jobs 1 --outputs one", kernels[i]).text), cycles);
        cr_assert_eq(
            cycles_of(short_printf("%s --jobs 3 --outputs three --timeline", kernels[i]).text),
            cycles);
        shell_ok("diff -r one three");
    }
}

Test(run, one_row_shows_a_low_efficiency_whatever_the_busy_ratio)
{
    const char *json =
        cli_ok("run matmul -D m=1 -D n=2048 -D k=2048 --l2 warm --timing-only --json");
    cr_assert_eq(json_field(json, "macs"), 2048 * 2048);
    cr_assert_leq(json_field(json, "mac_efficiency"), json_field(json, "aic_mac_ratio") / 16);
}

Test(run, a_square_matmul_is_within_twice_the_floor_and_its_counters_pass_32_bits)
{
    const char *json = cli_ok("run matmul -D m=2048 -D n=2048 -D k=2048 --timing-only --json");
    const double macs = 2048.0 * 2048 * 2048;
    cr_assert_eq(json_field(json, "macs"), macs);
    cr_assert_geq(json_field(json, "cycles"), macs / FP16_MACS_PER_CYCLE);
    cr_assert_lt(json_field(json, "cycles"), 2 * macs / FP16_MACS_PER_CYCLE);
}

Test(run, the_largest_matmul_runs_timing_only)
{
    only_when_full();
    const char *json = cli_ok("run matmul -D m=16384 -D n=16384 -D k=16384 --timing-only --json");
    cr_assert_eq(json_field(json, "macs"), 0x1p42);
    cr_assert_geq(json_field(json, "cycles"), 0x1p42 / FP16_MACS_PER_CYCLE);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT read_bytes > 1 << 32 FROM totals"), "1");
}

static void write_masked_kernel(const char *result)
{
    char *text = mem_printf(
        "return kernel { build = function()\n"
        "  local x = input('x', 'fp16', {2, 2}, {init = {0, 1, 2, 300}})\n"
        "  local mask = input('mask', 'fp16', {2, 2}, {init = {-math.huge, 0, 0, 0}})\n"
        "  local masked, held = x + mask, tensor('fp16', {2, 2})\n"
        "  local function store(y, add) assemble(y, {0, 0}, held, {add = add}) return held end\n"
        "  local y = %s\n"
        "  assemble(y, {0, 0}, output('y', y.dtype, y.shape))\n"
        "end }\n",
        result);
    scratch_write("mask.lua", text);
    free(text);
}

// 300 squared and ln(0) are infinite in fp16.
Test(run, check_passes_the_infinities_of_a_mask_and_no_others)
{
    static const char *const given[] = {
        "where(lt(x, 1), -math.huge, x)",
        "cast(transpose(store(masked * 2)), 'fp32')",
        "cat {amin(masked), full({2, 1}, math.huge, 'fp16')}",
        "masked + 1 / exp(x)",
        "where(lt(x, 1), mask, ln(x))",
    };
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        write_masked_kernel(given[i]);
        cli_ok("run mask.lua --check --outputs out");
    }
    cli_ok("run mask.lua --check --golden out");

    static const char *const computed[][2] = {
        {"masked * x * x + 0 * x", "NaN on both sides"},
        {"masked * 300", "mask.lua:6: an infinity was computed here"},
        {"transpose(store(x * x)) + mask", "mask.lua:6: an infinity was computed here"},
        {"cast(cast(masked, 'fp32') * 300, 'fp16')", "mask.lua:6: an infinity was computed here"},
        {"(x + 1) * 1e5", "mask.lua:6: an infinity was computed here"},
        {"sinh(cast(masked, 'fp32'))", "mask.lua:6: an infinity was computed here"},
        {"sum(masked + 40000)", "mask.lua:6: an infinity was computed here"},
        {"store(masked * 200) and store(x * 200, true)", "mask.lua:5: an infinity was computed"},
    };
    for (size_t i = 0; i < COUNT_OF(computed); i++) {
        write_masked_kernel(computed[i][0]);
        expect_contains(cli_fails(1, "run mask.lua --check"), computed[i][1]);
    }
}

Test(run, check_says_where_nan_arose_and_which_casts_wrapped)
{
    scratch_write("nan.lua", "return kernel { build = function()\n"
                             "  local x = input('x', 'fp32', {2, 8}, {init = -1})\n"
                             "  local root = sqrt(x)\n"
                             "  assemble(root + 1, {0, 0}, output('out', 'fp32', {2, 8}))\n"
                             "end }\n");
    const char *error = cli_fails(1, "run nan.lua --check");
    expect_contains(error, "nan.lua:4: mismatch");
    expect_contains(error, "nan.lua:3: the first NaN or infinity");

    scratch_write("wrap.lua",
                  "return kernel { build = function()\n"
                  "  local x = input('x', 'int32', {2, 32}, {init = 300})\n"
                  "  assemble(cast(x, 'int8'), {0, 0}, output('out', 'int8', {2, 32}))\n"
                  "end }\n");
    expect_contains(cli_fails(0, "run wrap.lua --check"), "wrap.lua:3: an integer cast wrapped");
}
