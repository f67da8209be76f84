// `emit`, and running the .casm files that it writes.
#include "base/text.h"
#include "tests/driver/cli/kernels.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(saved_programs, .init = scratch_enter, .fini = scratch_leave);

Test(saved_programs, emit_then_run_gives_the_same_values_and_cycles)
{
    static const char *const kernels[] = {"mla_decode --case ragged_quant --chip 910B4",
                                          "mla_prefill --case tiny", SMALL_MATMUL};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        cli_ok("emit %s -o p.casm", kernels[i]);
        cr_assert_eq(json_field(cli_ok("run %s --outputs direct --json", kernels[i]), "cycles"),
                     json_field(cli_ok("run p.casm --outputs saved --json"), "cycles"), "%s",
                     kernels[i]);
        // A saved program has no probes to write.
        shell_ok("cd saved && for file in *; do cmp $file ../direct/$file || exit; done");
    }
}

Test(saved_programs, every_stage_prints_and_nothing_is_stored)
{
    expect_contains(cli_ok("emit " SMALL_MATMUL " --stage graph"), "matmul");
    expect_contains(cli_ok("emit " SMALL_MATMUL " --stage tiles"), "matmul");
    expect_contains(cli_ok("emit " SMALL_MATMUL " --stage tasks"), "task");
    expect_contains(cli_ok("emit " SMALL_MATMUL " | tee p.casm"), "mmad");
    expect_contains(cli_ok("emit p.casm"), "mmad");
    expect_contains(cli_fails(2, "emit p.casm --stage graph"), "--stage isa");
    cr_assert_str_eq(shell_ok("ls -A"), "p.casm\n");
}

Test(saved_programs, a_failed_emit_leaves_the_old_file)
{
    scratch_write("p.casm", "old");
    cli_fails(2, "emit matmul -D cube_tile=512x512x512 -o p.casm");
    cr_assert_str_eq(shell_ok("ls -A && cat p.casm"), "p.casm\nold");
}

Test(saved_programs, settings_that_need_recompiling_are_refused)
{
    static const char *const settings[] = {"-D m=64",
                                           "--case tiny",
                                           "-D cube_tile=16x16x16",
                                           "-D vec_tile.matmul=8",
                                           "-D opt.cube_nbuffer=2",
                                           "--sched fifo",
                                           "-D cores.cube=1"};
    cli_ok("emit matmul -D m=512 -D n=512 -D k=64 -o p.casm");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        expect_contains(cli_fails(2, "run p.casm %s", settings[i]), "recompiling");
    expect_contains(cli_fails(2, "run p.casm --check"), "--golden");
    expect_contains(cli_fails(2, "run p.casm -D cache.aa=bypass"), "did you mean 'a'");
}

Test(saved_programs, other_settings_act_as_on_the_kernel)
{
    static const char *const settings[] = {"--l2 warm", "--sched fair", "-D hbm.gb_per_s=100",
                                           "-D cache.input_a=bypass"};
    cli_ok("emit resolve --case ragged -o p.casm");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        cr_assert_eq(
            json_field(cli_ok("run p.casm --timing-only --json %s", settings[i]), "cycles"),
            json_field(cli_ok("run resolve --case ragged --timing-only --json %s", settings[i]),
                       "cycles"),
            "%s", settings[i]);
}

Test(saved_programs, other_contents_of_a_shaping_input_are_refused)
{
    write_head_kernel();
    shell_ok("mkdir two three && printf '\\2\\0\\0\\0' > two/n.bin && printf '\\3\\0\\0\\0' > "
             "three/n.bin");
    cli_ok("emit head.lua -o p.casm");
    cli_ok("run p.casm --inputs two");
    expect_contains(cli_fails(2, "run p.casm --inputs three"),
                    "three/n.bin: 'n' shaped this program");
    cli_fails(2, "run p.casm --inputs three --timing-only");
}

Test(saved_programs, a_fault_is_status_1_at_the_files_own_line_and_nothing_is_stored)
{
    static const char *const dropped[] = {"set_flag", "wait_flag"};
    cli_ok("emit " SMALL_MATMUL " -o good.casm");
    for (size_t i = 0; i < COUNT_OF(dropped); i++) {
        shell_ok("sed '0,/^ *%s/{//d}' good.casm > bad.casm", dropped[i]);
        const ShellResult result = shell("cubesim run bad.casm --json");
        cr_assert_eq(result.status, 1, "%s", result.err);
        cr_assert_str_empty(result.out);
        expect_contains(result.err, "bad.casm:");
        expect_contains(cli_fails(1, "run bad.casm --check"), "bad.casm:");
    }
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM runs"), "0");
}

Test(saved_programs, a_file_saved_on_windows_runs_the_same)
{
    cli_ok("emit " SMALL_MATMUL " -o p.casm");
    shell_ok("{ printf '\\357\\273\\277'; sed 's/$/\\r/' p.casm; } > WINDOWS.CASM");
    cr_assert_eq(json_field(cli_ok("run WINDOWS.CASM --json"), "cycles"),
                 json_field(cli_ok("run p.casm --json"), "cycles"));
}
