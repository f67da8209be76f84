// The schedulers and their options move compiled kernels in the expected direction.
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(schedulers, .init = scratch_enter, .fini = scratch_leave);

static double metric(const char *name, const char *kernel, const char *more)
{
    return json_field(cli_ok("run %s %s --timing-only --json", kernel, more), name);
}

static void expect_less(const char *name, const char *kernel, const char *less, const char *more)
{
    const double low = metric(name, kernel, less), high = metric(name, kernel, more);
    cr_assert_lt(low, high, "%s of %s: %g with %s, %g with %s", name, kernel, low, less, high,
                 more);
}

Test(schedulers, a_static_launch_pays_nothing_for_dispatch)
{
    expect_less("cycles", "llama_layer --case s128", "--sched static", "--sched fifo");
}

Test(schedulers, early_release_starts_consumers_sooner)
{
    expect_less("cycles", "resolve", "-D opt.copyout_resolve_coalescing=10",
                "-D opt.copyout_resolve_coalescing=0");
}

Test(schedulers, a_small_stitch_window_trades_time_for_workspace)
{
    const char *kernel = "mla_decode --case ragged", *small = "-D opt.stitch_function_max_num=1";
    expect_less("cycles", kernel, "", small);
    expect_less("workspace_bytes", kernel, small, "");
}

Test(schedulers, parallel_chains_run_side_by_side_and_keep_their_values)
{
    scratch_write("chains.lua",
                  "return kernel { build = function()\n"
                  "  local x, y = input('x', 'fp32', {8, 128}), output('y', 'fp32', {8, 128})\n"
                  "  option('stitch_function_max_num', 8)\n"
                  "  for i in loop(0, 8, 1, {parallel = true}) do\n"
                  "    local v = view(x, {1, 128}, {i, 0})\n"
                  "    for _ in loop(0, 8) do v = abs(v - 1) end\n"
                  "    assemble(v, {i, 0}, y)\n"
                  "  end\n"
                  "end }\n");
    const double span_us = json_field(
        cli_ok("run chains.lua -D opt.device_sched_parallelism=4 --check --json"), "span_us");
    cr_assert_lt(2 * span_us, metric("span_us", "chains.lua", ""));
    cli_ok("emit chains.lua -D opt.device_sched_parallelism=4 -o chains.casm");
    cr_assert_eq(metric("span_us", "chains.casm", ""), span_us);
}

Test(schedulers, a_retired_figure_loads_and_changes_nothing)
{
    scratch_write("old.ini", "[chip]\nformat = 1\nname = old\nbase = 910B1\n"
                             "[runtime]\naffinity_keeps_slots = 0\n");
    const char *kernel = "mla_decode --case tiny --sched l2-affinity";
    cr_assert_eq(metric("cycles", kernel, "--chip old.ini"), metric("cycles", kernel, ""));
}

Test(schedulers, no_run_beats_the_cubes_peak)
{
    const char *const settings[] = {"--sched static", "--sched fifo -D runtime.early_launch=1",
                                    "-D dtype=int8", "-D dtype=fp32", "-D cores.cube=1"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const double efficiency = metric("mac_efficiency",
                                         "matmul -D m=1536 -D n=1024 -D k=2048 --l2 warm "
                                         "-D sync.issue_cycles=0 -D cube.setup_cycles=0",
                                         settings[i]);
        cr_assert(efficiency > 0.3 && efficiency <= 1, "%s: %g", settings[i], efficiency);
    }
}
