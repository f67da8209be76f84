// A sweep, a tune and the advice speak to a PyPTO user in edits of the kernel's own lines.
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <string.h>

static void store_kernel(void)
{
    scratch_enter();
    scratch_write("mlp.calls", "cubesim calls 1\n"
                               "@ models/mlp.py 3\n"
                               "follow_pypto\n"
                               "option cube_nbuffer 1\n"
                               "option stitch_function_max_num 128\n"
                               "input x fp16 [256,256]\n"
                               "output y fp16 [256,256]\n"
                               "@ models/mlp.py 5\n"
                               "cube_tile 16x16x16 split_k=true\n"
                               "@ models/mlp.py 6\n"
                               "vec_tile 1x16x7\n"
                               "@ models/mlp.py 7\n"
                               "option vec_nbuffer 1\n"
                               "cube_tile 16x32x32\n"
                               "label first\n"
                               "matmul %0 %0\n"
                               "exp %2\n"
                               "label second\n"
                               "sqrt %3\n"
                               "assemble %4 [0,0] %1\n");
    cli_ok("run mlp.calls --timing-only");
}

TestSuite(edits, .init = store_kernel, .fini = scratch_leave);

Test(edits, a_sweep_gives_its_winner_in_pyptos_words)
{
    const char *out = cli_ok("sweep run:1 -D vec_tile.mlp:6=1x16,16x256 -D opt.vec_nbuffer=4 "
                             "-D cube_tile.first=64x64x32x128x128x128 -D opt.cube_nbuffer=0 "
                             "-D sched=fair -D cache.x=bypass");
    expect_contains(out,
                    "models/mlp.py:3: runtime_options={\"device_sched_mode\": 2}\n"
                    "models/mlp.py:3: x.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, True)");
    expect_contains(
        out, "models/mlp.py:3: pass_options={\"cube_nbuffer_setting\": {}}\n"
             "models/mlp.py:6: pypto.set_vec_tile_shapes(16, 256, 7)\n"
             "models/mlp.py:7: pypto.set_cube_tile_shapes([64, 64], [32, 128], [128, 128])\n"
             "models/mlp.py:7: pypto.set_pass_options(vec_nbuffer_setting={-2: 1, -1: 4})\n");
    expect_contains(cli_ok("sweep run:1 -D vec_tile.second=8x256"),
                    "(8, 256, 7)  # this governs other labels too");
}

Test(edits, the_options_of_one_line_come_as_one_argument)
{
    const char *out =
        cli_ok("sweep run:1 -D sched=fair -D opt.stitch_function_max_num=16 "
               "-D opt.cube_nbuffer=2 -D opt.cube_l1_reuse=4 -D runtime.early_launch=1");
    expect_contains(out, "mlp.py:3: runtime_options={\"device_sched_mode\": 2, "
                         "\"launch_early_mode\": 1, \"stitch_function_max_num\": 16}\n");
    expect_contains(out, "mlp.py:3: pass_options={\"cube_l1_reuse_setting\": {-1: 4}, "
                         "\"cube_nbuffer_setting\": {-1: 2}}\n");
    cr_assert_null(strstr(out, "no edit"));
}

Test(edits, each_operand_keeps_its_own_k)
{
    expect_contains(cli_ok("sweep run:1 -D cube_tile=32x64x16x128x256x48x96"),
                    "set_cube_tile_shapes([32, 64], [16, 128, 256], [48, 96])\n");
}

Test(edits, a_setting_that_has_no_edit_is_not_passed_over)
{
    const char *out = cli_ok("sweep run:1 -D opt.sg_set_scope=1 -D vec_tile.first=8x256 "
                             "-D vec_tile.second=4x256");
    expect_contains(out, "# no edit gives opt.sg_set_scope=1,");
    expect_contains(out, "# no edit gives vec_tile.second=4x256,");
}

Test(edits, a_long_wait_for_the_first_window_is_explained)
{
    const char *words = "until the AICPU has built the first stitch window";
    const char *uncached = "run run:1 --timing-only -D runtime.cached_control_flow=0";
    expect_contains(cli_ok("%s", uncached), words);
    cr_assert_null(strstr(cli_ok("%s -D runtime.early_launch=1", uncached), words));
    cr_assert_null(strstr(cli_ok("report 1"), words));
}

Test(edits, a_sweep_refuses_what_pypto_cannot_say)
{
    const char *out = cli_ok("sweep run:1 -D sched=static,fifo -D vec_tile=auto,8x256");
    expect_contains(out, "PyPTO has no static launch");
    expect_contains(out, "PyPTO cannot say vec_tile=auto");
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM sweep_rows WHERE status = 'ok'"),
                     "1");
}

Test(edits, a_tune_turns_each_call_and_its_command_gives_its_time)
{
    const char *json = cli_ok("tune run:1 --budget 8 --json");
    cr_assert_gt(json_field(json, "speedup"), 2);
    expect_contains(json_field_text(json, "edits"), "models/mlp.py:6: pypto.set_vec_tile_shapes(");
    cr_assert_null(strstr(json, "auto"));
    const char *again = shell_ok("%s --timing-only --json", json_field_text(json, "command"));
    cr_assert_eq(json_field(again, "cycles"), json_field(json, "cycles"));
}

// Subgraphs of two labels do not merge, but the search knows both by their one tile call.
Test(edits, a_tune_gives_the_time_under_the_kernels_own_labels)
{
    scratch_write("pair.calls", "cubesim calls 1\n"
                                "@ pair.py 2\n"
                                "follow_pypto\n"
                                "input a fp32 [8,64]\n"
                                "input b fp32 [8,64]\n"
                                "output c fp32 [8,64]\n"
                                "output d fp32 [8,64]\n"
                                "vec_tile 8x64\n"
                                "label first\n"
                                "exp %0\n"
                                "assemble %4 [0,0] %2\n"
                                "label second\n"
                                "exp %1\n"
                                "assemble %5 [0,0] %3\n");
    const char *tune = "tune pair.calls -D opt.vec_nbuffer=2 --budget 1";
    const char *json = cli_ok("%s --json", tune);
    const char *again = shell_ok("%s --timing-only --json", json_field_text(json, "command"));
    cr_assert_neq(json_field(again, "cycles"), json_field(json, "cycles"));
    cr_assert_eq(json_field(again, "cycles"), json_field(json, "edited_cycles"));
    expect_contains(cli_ok("%s", tune), "With the kernel's own labels");
}

Test(edits, advice_is_an_edit_and_never_a_static_launch)
{
    const char *out = cli_ok("report 1");
    expect_contains(out,
                    "models/mlp.py:7: pypto.set_pass_options(vec_nbuffer_setting={-2: 1, -1: ");
    cr_assert_null(strstr(out, "static"));
    cr_assert_null(strstr(out, "-D "));
    expect_contains(out, "`cubesim run run:1 --advise`");
}

Test(edits, advice_is_simulated_as_its_edits_would_run)
{
    const char *out = cli_ok("run run:1 --timing-only --advise");
    expect_contains(out, "models/mlp.py:");
    expect_contains(out, "Simulated: ");
    cr_assert_null(strstr(out, "static"));
    // A setting for a label would leave the call's other labels as they were.
    cr_assert_str_eq(sql_text("cubesim.db", "SELECT count(*) FROM advice WHERE edits = '' OR "
                                            "instr(flags, 'first') OR instr(flags, 'second')"),
                     "0");
}

Test(edits, a_loop_and_an_option_that_the_kernel_leaves_alone_have_edits_too)
{
    scratch_write("rows.calls", "cubesim calls 1\n"
                                "@ rows.py 2\n"
                                "follow_pypto\n"
                                "input x fp32 [8,64]\n"
                                "output y fp32 [8,64]\n"
                                "vec_tile 8x64\n"
                                "@ rows.py 4\n"
                                "loop 0 1 unroll=[1]\n"
                                "next_iteration 1\n"
                                "assemble %0 [0,0] %1\n"
                                "end_loop 1\n");
    expect_contains(cli_ok("sweep rows.calls -D unroll.rows:4=8 -D opt.combine_axis=0"),
                    "rows.py:2: pypto.experimental.set_operation_options(combine_axis=False)"
                    "  # in its body\n"
                    "rows.py:4: pypto.loop(..., unroll_list=[8, 1])\n");
}
