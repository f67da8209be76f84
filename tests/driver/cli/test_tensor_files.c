// --inputs, --outputs and --golden.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <stdio.h>

// x = 0, 1, 2, ... and y = 100, 102, 104, ..., so out = 100, 103, 106, ...
static void set_up(void)
{
    scratch_enter();
    write_add_kernel();
    write_ramp("in/x.bin", 16, 0, 1);
    write_ramp("in/y.bin", 16, 100, 2);
}

TestSuite(tensor_files, .init = set_up, .fini = scratch_leave);

Test(tensor_files, outputs_are_computed_from_the_supplied_inputs)
{
    cr_assert_str_empty(cli_fails(0, "run add.lua --inputs in --outputs deep/out"));
    expect_ramp("deep/out/out.npy", 16, 100, 3);
    cr_assert_str_eq(shell_ok("ls -A deep/out"), "out.npy\n");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT tensor, path, length(hash) FROM inputs"),
                     "x|in/x.bin|32\ny|in/y.bin|32");
}

Test(tensor_files, missing_and_stray_files_are_named)
{
    shell_ok("mv in/y.bin in/yy.bin && touch in/y.pt");
    const char *notices = cli_fails(0, "run add.lua --inputs in");
    expect_contains(notices, "in/yy.bin matches no tensor, and is ignored; did you mean 'y'?");
    expect_contains(notices, "in/y.pt matches no tensor");
    expect_contains(notices, "generated from seed 0: y\n");
    expect_contains(cli_fails(0, "run add.lua --seed 4"), "generated from seed 4: x, y\n");
}

// Each name takes 10 of a list's 600 bytes with its comma, so 60 are shown.
Test(tensor_files, long_lists_of_names_end_with_a_count)
{
    scratch_write("many.lua", "return kernel { params = {step = 1}, build = function(p)\n"
                              "for i = 1000, 1299 do assemble(input('from' .. i, 'fp32', {8}) + "
                              "p.step, {0}, output('into' .. i, 'fp32', {8})) end end }");
    expect_contains(cli_fails(0, "run many.lua --outputs gold"), ", from1059 and 240 more\n");
    expect_contains(cli_fails(2, "run many.lua --golden in"), ", into1059 and 240 more\n");

    const char *error = cli_fails(1, "run many.lua --golden gold -D step=2");
    int told = 0;
    for (const char *at = error; (at = strstr(at, ": mismatch: ")); at++)
        told++;
    cr_assert_gt(told, 0);
    expect_contains(error,
                    short_printf("\n%d more of the outputs' checks failed\n", 300 - told).text);
}

Test(tensor_files, a_bad_file_is_refused_even_without_values)
{
    write_ramp("in/x.bin", 15, 0, 1);
    expect_contains(cli_fails(2, "run add.lua --inputs in"), "in/x.bin");
    expect_contains(cli_fails(2, "run add.lua --inputs in --timing-only"), "in/x.bin");
    write_ramp("in/x.bin", 16, 0, 1);
    shell_ok("touch in/y.npy");
    expect_contains(cli_fails(2, "run add.lua --inputs in"), "both in/y.bin and in/y.npy");
}

Test(tensor_files, files_that_supply_no_input_are_refused)
{
    shell_ok("mkdir other && touch other/x.pt && cp in/x.bin other/xx.bin && "
             "cp in/x.bin other/out.bin");
    const char *message = cli_fails(2, "run add.lua --inputs other --timing-only");
    expect_contains(message, "did you mean 'x'");
    expect_contains(message, "other: nothing here supplies an input");
    expect_contains(message, "with these names: x, y");
    shell_ok("echo junk > other/x.npz");
    expect_contains(cli_fails(2, "run add.lua --inputs other"), "other/x.npz");
    cr_assert_not(file_exists("cubesim.db"));
}

// Writes x and y as they are in the folder, and `out` with its first element.
static void write_archive(const char *path, float first_of_out)
{
    static const char header[] =
        "{\"x\":{\"dtype\":\"F32\",\"shape\":[2,8],\"data_offsets\":[0,64]},"
        "\"y\":{\"dtype\":\"F32\",\"shape\":[2,8],\"data_offsets\":[64,128]},"
        "\"out\":{\"dtype\":\"F32\",\"shape\":[2,8],\"data_offsets\":[128,192]}}";
    FILE *file = fopen(path, "wb");
    fwrite(&(uint64_t){strlen(header)}, sizeof(uint64_t), 1, file);
    fputs(header, file);
    cr_assert(fclose(file) == 0);
    write_ramp("parts/out.bin", 16, first_of_out, 3);
    shell_ok("cat in/x.bin in/y.bin parts/out.bin >> %s", path);
}

Test(tensor_files, an_archive_supplies_inputs_and_expected_values_to_runs_and_reruns)
{
    write_archive("all.safetensors", 100);
    write_archive("wrong.safetensors", 7);
    shell_ok("rm -r in && mkdir folder && cp all.safetensors folder");
    cr_assert_str_eq(cli_fails(0, "run add.lua --inputs all.safetensors --golden all.safetensors"),
                     "comparing with all.safetensors[out]\n");
    cli_ok("run add.lua --inputs folder --golden folder");
    expect_contains(cli_fails(1, "run add.lua --inputs folder --golden wrong.safetensors"),
                    "differs from wrong.safetensors[out]");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(DISTINCT key) FROM runs"), "1");

    cli_ok("rerun 1 --outputs again");
    expect_ramp("again/out.npy", 16, 100, 3);
    write_ramp("in/x.bin", 16, 0, 1);
    write_ramp("in/y.bin", 16, 200, 2);
    write_archive("all.safetensors", 200);
    cli_ok("run run:1 --golden all.safetensors");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(DISTINCT key) FROM runs"), "2");
}

Test(tensor_files, outputs_never_overwrite_inputs_or_expected_files)
{
    write_ramp("gold/out.bin", 16, 100, 3);
    shell_ok("ln -s in alias");
    expect_contains(cli_fails(2, "run add.lua --inputs in --outputs ./in/"), "inputs folder");
    expect_contains(cli_fails(2, "run add.lua --inputs in --outputs alias"), "inputs folder");
    expect_contains(cli_fails(2, "run add.lua --inputs in --golden gold --outputs gold"),
                    "golden folder");
    expect_contains(cli_fails(2, "run add.lua --outputs add.lua"), "outputs folder");
    cr_assert_str_eq(shell_ok("ls -A in"), "x.bin\ny.bin\n");
    cli_ok("run add.lua --outputs kept");
    expect_contains(cli_fails(2, "run add.lua --golden kept/out.npy --outputs kept"),
                    "would overwrite this --golden file");
}

Test(tensor_files, golden_lists_what_it_compares)
{
    write_ramp("gold/out.bin", 16, 100, 3);
    const ShellResult result = shell("cubesim run add.lua --inputs in --golden gold --json");
    cr_assert_eq(result.status, 0, "%s", result.err);
    cr_assert_str_eq(json_field_text(result.out, "check"), "pass");
    expect_contains(result.err, "gold/out.bin");

    shell_ok("mv gold/out.bin in");
    cr_assert_str_eq(cli_fails(0, "run add.lua --inputs in --golden in"),
                     "comparing with in/out.bin\n");
}

Test(tensor_files, golden_needs_something_to_compare_and_all_inputs_or_none)
{
    expect_contains(cli_fails(2, "run add.lua --inputs in --golden absent"), "absent");
    write_ramp("gold/result.bin", 16, 100, 3);
    expect_contains(cli_fails(2, "run add.lua --inputs in --golden gold"), "nothing to compare");
    cli_ok("run add.lua --outputs gold");
    cli_ok("run add.lua --golden gold");
    shell_ok("rm in/y.bin");
    expect_contains(cli_fails(2, "run add.lua --inputs in --golden gold"), "no file for y");
}

Test(tensor_files, a_mismatch_names_the_worst_element_and_leaves_no_cycle_count)
{
    write_ramp("gold/out.bin", 16, 100, 4); // the last element is furthest off: 145 for 160
    const ShellResult result = shell("cubesim run add.lua --inputs in --golden gold --outputs out");
    cr_assert_eq(result.status, 1);
    expect_contains(result.err, "add.lua:5: mismatch: ");
    expect_contains(result.err, "out[1, 7] is 145, expected 160");
    cr_assert_null(strstr(result.out, "cycles"), "%s", result.out);
    expect_ramp("out/out.npy", 16, 100, 3);

    const char *json = shell("cubesim run add.lua --inputs in --golden gold --json").out;
    cr_assert_str_eq(json_field_text(json, "check"), "fail");
    cr_assert(json_field_is_null(json, "cycles") && json_field_is_null(json, "time_us"));
    cr_assert_str_eq(
        sql_text("cubesim.db", "SELECT DISTINCT status, \"check\", cycles FROM run_summary"),
        "fault|fail|NULL");
    cr_assert_str_eq(
        sql_text("cubesim.db", "SELECT count(*) FROM totals UNION SELECT count(*) FROM tasks"),
        "0");
    expect_contains(cli_fails(2, "report --table cores"), "failed");

    cli_ok("run add.lua --inputs in --golden gold -D tol.out=0.2");
}

Test(tensor_files, in_place_tensors_are_written_and_their_untouched_rows_guarded)
{
    scratch_write("bump.lua", "return kernel { build = function()\n"
                              "  local x = inout('x', 'fp32', {2, 8})\n"
                              "  assemble(view(x, {1, 8}, {0, 0}) + 50, {0, 0}, x)\n"
                              "end }\n");
    cli_ok("run bump.lua --inputs in --check --outputs out");
    expect_ramp("out/x.npy", 8, 8, 1);
    cli_ok("run bump.lua --inputs in --golden out");
    const char *refusal = cli_fails(2, "run bump.lua --inputs in --golden in");
    expect_contains(refusal, "nothing to compare");
    expect_contains(refusal, "x is updated in place");
    write_ramp("gold/x.bin", 16, 50, 1); // as if both rows had been bumped
    cli_fails(1, "run bump.lua --inputs in --golden gold");
}

Test(tensor_files, a_bin_file_for_an_nz_tensor_draws_one_warning)
{
    write_ramp("nz/b.bin", 16 * 16, 0, 1);
    const char *notices =
        cli_fails(0, "run matmul -D m=16 -D n=16 -D k=16 -D dtype=fp32 -D b_layout=nz --inputs nz");
    const char *warning = strstr(notices, "nz/b.bin");
    cr_assert(warning && strstr(warning, "NZ") && !strstr(warning + 1, "nz/b.bin"), "%s", notices);
}

Test(tensor_files, a_supplied_length_shapes_the_program_and_is_stored)
{
    write_head_kernel();
    shell_ok("mkdir three && printf '\\3\\0\\0\\0' > three/n.bin");
    const double two_rows = json_field(cli_ok("run head.lua --json"), "instructions");
    cr_assert_eq(
        json_field(cli_ok("run head.lua --inputs three --timing-only --json"), "instructions"),
        two_rows / 2 * 3);
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT hex(contents) FROM inputs ORDER BY run_id"),
                     "02000000\n03000000");
}
