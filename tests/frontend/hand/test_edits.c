// Emitted programs, compiled and hand-written: they run as their kernels do, and miss every flag,
// barrier and dependency that is taken out of them.
#include "tests/support/casm_text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(edits, .init = scratch_enter, .fini = scratch_leave);

#define GEMM "gemm_pingpong -D m=20 -D n=40 -D k=150 -D l0_k=16 -D l1_k=32"
#define ADD "add_pingpong -D rows=5 -D cols=250 -D cores=1 -D tile=256"
#define MATMUL "matmul -D m=70 -D n=90 -D k=600 -D dtype=int8 -D bias=true -D dequant=token"
#define SPLIT "matmul -D m=16 -D n=64 -D k=512 -D split_k=2 -D cube_tile=16x64x64"
#define ATTENTION "attention -D q_heads=2 -D kv_heads=1 -D q_len=70 -D kv_len=300 -D causal=true"
#define DECODE "mla_decode --case tiny"

static size_t sample_size(void)
{
    return getenv("CUBESIM_FULL") ? 2000 : 24;
}

static void expect_same_run(const char *kernel)
{
    const char *direct = cli_ok("run %s --json --outputs direct", kernel);
    cli_ok("emit %s -o saved.casm", kernel);
    const char *saved = cli_ok("run saved.casm --json --outputs saved");
    cr_assert_eq(json_field(saved, "cycles"), json_field(direct, "cycles"), "%s", kernel);
    cr_assert_eq(json_field(saved, "hbm_read_bytes"), json_field(direct, "hbm_read_bytes"));
    // A saved program has no probes to write.
    shell_ok("cd saved && for file in *; do cmp $file ../direct/$file || exit; done && cd .. && "
             "rm -r direct saved");
}

Test(edits, a_saved_program_gives_the_same_values_and_cycles)
{
    const char *const kernels[] = {GEMM, MATMUL, SPLIT, ATTENTION, DECODE};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        expect_same_run(kernels[i]);
    expect_same_run(ADD " --chip 910B4 -D hbm.gb_per_s=300");
}

Test(edits, a_file_saved_on_windows_reads_the_same)
{
    const double cycles = json_field(cli_ok("run " ADD " --json"), "cycles");
    shell_ok("(printf '\\357\\273\\277'; cubesim emit " ADD " | sed 's/$/\\r/') > windows.casm");
    cr_assert_eq(json_field(cli_ok("run windows.casm --json"), "cycles"), cycles);
}

Test(edits, every_flag_is_missed)
{
    const char *const kernels[] = {GEMM, ADD, MATMUL, ATTENTION, DECODE};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        cr_assert_geq(expect_every_flag_is_missed(cli_ok("emit %s", kernels[i]), sample_size()), 8);
}

Test(edits, needed_barriers_and_dependencies_are_missed)
{
    cr_assert_eq(count_needed_lines(cli_ok("emit " GEMM), "barrier", 100), 9);
    const char *const kernels[] = {MATMUL, ATTENTION, DECODE};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const char *text = cli_ok("emit %s", kernels[i]);
        cr_assert_gt(count_needed_lines(text, "barrier", sample_size()), 0);
        cr_assert_gt(count_needed_lines(text, ".after", sample_size()), 0);
    }
}

Test(edits, a_fault_fails_the_run_with_the_files_own_line_and_no_cycles)
{
    cli_ok("emit " ADD " -o whole.casm");
    const int line = atoi(shell_ok("grep -n -m1 '^set_flag' whole.casm")); // NOLINT(cert-err34-c)
    shell_ok("sed %dd whole.casm > cut.casm", line);
    const ShellResult result = shell("cubesim run cut.casm");
    cr_assert_eq(result.status, 1);
    expect_contains(result.err, short_printf("cut.casm:%d: deadlock", line).text);
    cr_assert_null(strstr(result.out, "cycles"));
}
