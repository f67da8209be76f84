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

Test(schedulers, affinity_keeps_more_handoffs_in_a_small_l2)
{
    expect_less("handoff_hit_rate", "mla_decode --case high -D l2.size_mib=24", "--sched fifo",
                "--sched l2-affinity");
}

Test(schedulers, fairness_spreads_what_one_task_releases)
{
    scratch_write("fan.lua", "return kernel { build = function()\n"
                             "  local x = input('x', 'fp32', {16, 1024})\n"
                             "  local y = output('y', 'fp16', {16, 24 * 128})\n"
                             "  local w = input('w', 'fp16', {16384, 24 * 128}, {layout = 'nz'})\n"
                             "  vec_tile {16, 1024}\n"
                             "  cube_tile {16, 128, 128}\n"
                             "  option('cube_l1_reuse', 1)\n"
                             "  local half, copies = cast(x, 'fp16'), {}\n"
                             "  for i = 1, 16 do copies[i] = half end\n"
                             "  assemble(matmul(cat(copies, 1), w, 'fp16'), {0, 0}, y)\n"
                             "end }\n");
    expect_less("cycles", "fan.lua --l2 warm", "--sched l2-affinity+fair", "--sched l2-affinity");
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

Test(schedulers, no_run_beats_the_cubes_peak)
{
    const char *const settings[] = {"--sched static", "--sched fifo", "-D dtype=int8",
                                    "-D dtype=fp32", "-D cores.cube=1"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const double efficiency = metric("mac_efficiency",
                                         "matmul -D m=1536 -D n=1024 -D k=2048 --l2 warm "
                                         "-D sync.issue_cycles=0 -D cube.setup_cycles=0",
                                         settings[i]);
        cr_assert(efficiency > 0.3 && efficiency <= 1, "%s: %g", settings[i], efficiency);
    }
}
