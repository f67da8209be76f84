// Kernels built to have one bottleneck get that verdict, and following a finding speeds them up.
#include "driver/run/run.h"
#include "reports/verdict/advice.h"
#include "reports/verdict/verdict.h"
#include "tests/support/cli.h"
#include "traces/runs.h"

#include <criterion/criterion.h>

TestSuite(verdict, .init = scratch_enter, .fini = scratch_leave);

// `settings` are NAME=VALUE, separated by spaces; later ones win.
static Verdict judge(const char *settings_text)
{
    Diag diag = {0};
    Settings settings = {0};
    char *copy = mem_string(settings_text), *rest = copy;
    for (const char *setting; (setting = strsep(&rest, " "));)
        expect_ok(settings_assign(&settings, setting, NO_SITE, &diag), &diag);
    Store *store = store_open("verdict.db", STORE_WRITE, &diag);
    Run *run = store ? run_open(&settings, &(RunOptions){.timing_only = true}, &diag) : NULL;
    Verdict verdict;
    expect_ok(
        run && run_simulate(run, &diag) && run_save(run, store, &diag) &&
            verdict_read(store, run_metrics(run)->value[METRIC_RUN_ID].integer, &verdict, &diag),
        &diag);
    run_free(run);
    store_close(store);
    settings_free(&settings);
    free(copy);

    int64_t spent_cycles = 0;
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        spent_cycles += verdict.spent[spent];
    cr_assert_eq(spent_cycles, verdict.cycles);
    cr_assert_leq(verdict.roofline.cycles, verdict.cycles, "%s", settings_text);
    return verdict;
}

// The caller frees the findings.
static Findings findings_of_latest_run(void)
{
    Diag diag = {0};
    int64_t run_id = 0;
    Advice advice;
    Store *store = store_open("verdict.db", STORE_READ, &diag);
    expect_ok(store && store_find_run(store, NULL, &run_id, &diag) &&
                  advice_read(store, run_id, &advice, &diag),
              &diag);
    store_close(store);
    return advice.findings;
}

static Verdict expect_bound(const char *settings, Bound bound)
{
    const Verdict verdict = judge(settings);
    cr_assert_eq(verdict.bound, bound, "%s: %s", settings, verdict.reason.text);
    return verdict;
}

// The run gets a finding of this kind, whose setting saves at least a tenth of its time.
static void expect_advice_helps(const char *settings, FindingKind kind, const char *evidence)
{
    const Verdict before = judge(settings);
    Findings findings = findings_of_latest_run();
    const Finding *finding = NULL;
    VEC_EACH (each, &findings)
        finding = !finding && each->kind == kind ? each : finding;
    cr_assert(finding, "%s: no finding %s", settings, finding_kind_names[kind]);
    expect_contains(finding->evidence.text, evidence);

    Text text = {0};
    text_printf(&text, "%s", settings);
    VEC_EACH (setting, &finding->settings.list)
        text_printf(&text, " %s=%s", setting->name, setting->text);
    findings_free(&findings);
    const char *followed = text_string(&text);
    const Verdict after = judge(followed);
    cr_assert_lt(after.cycles, before.cycles / 10 * 9, "%s: %ld cycles, from %ld", followed,
                 after.cycles, before.cycles);
    VEC_FREE(&text);
}

// y = exp(x), `repeats` times over, in one loop instance for each `step` rows.
static void write_exp_kernel(void)
{
    scratch_write("exp.lua", "return kernel {\n"
                             "  sched = 'static',\n"
                             "  params = { rows = 4096, cols = 1024, step = 4096, repeats = 1 },\n"
                             "  build = function(p)\n"
                             "    local x = input('x', 'fp32', {p.rows, p.cols})\n"
                             "    local y = output('y', 'fp32', {p.rows, p.cols})\n"
                             "    label 'exp'\n"
                             "    for row in loop(0, p.rows, p.step) do\n"
                             "      local part = view(x, {p.step, p.cols}, {row, 0})\n"
                             "      for _ = 1, p.repeats do part = exp(part) end\n"
                             "      assemble(part, {row, 0}, y)\n"
                             "    end\n"
                             "  end,\n"
                             "}\n");
}

Test(verdict, a_large_product_is_bound_by_the_cube_and_needs_no_advice)
{
    const Verdict verdict = expect_bound("kernel=matmul m=3072 n=2048 k=4096", BOUND_CUBE);
    cr_assert_eq(verdict.roofline.roof, BOUND_CUBE);
    cr_assert_eq(verdict.roofline.cycles, 3072LL * 2048 * 4096 / 4096 / 24);
    cr_assert_eq(findings_of_latest_run().count, 0);
}

Test(verdict, a_long_stream_is_bound_by_hbm)
{
    cr_assert_eq(expect_bound("kernel=elementwise rows=4096 cols=4096", BOUND_HBM).roofline.roof,
                 BOUND_HBM);
    expect_bound("kernel=matmul m=16 n=8192 k=8192", BOUND_HBM);
}

Test(verdict, much_arithmetic_is_bound_by_the_vector_unit)
{
    write_exp_kernel();
    cr_assert_eq(expect_bound("kernel=exp.lua repeats=40", BOUND_VECTOR).roofline.roof,
                 BOUND_VECTOR);
}

Test(verdict, next_to_no_work_is_bound_by_the_launch)
{
    expect_bound("kernel=elementwise rows=1 cols=64", BOUND_LAUNCH);
}

Test(verdict, small_tasks_are_bound_by_dispatch)
{
    const char *settings = "kernel=exp.lua sched=fifo rows=1024 vec_tile=1x512 opt.vec_nbuffer=1";
    write_exp_kernel();
    expect_bound(settings, BOUND_DISPATCH);
    expect_advice_helps(settings, FINDING_SMALL_TASKS, "The 2,048 tasks of 'exp'");
    expect_advice_helps(settings, FINDING_RUNTIME, "AICPU");
}

Test(verdict, four_tiles_are_bound_by_imbalance)
{
    const char *settings = "kernel=matmul m=256 n=512 k=8192 cube_tile=128x64x256 split_k=1";
    expect_bound(settings, BOUND_IMBALANCE);
    expect_advice_helps(settings, FINDING_IDLE_CORES, "Only 4 of 24 cube cores");
}

Test(verdict, few_vector_tiles_leave_cores_idle)
{
    write_exp_kernel();
    expect_advice_helps("kernel=exp.lua rows=64 repeats=40 vec_tile=16x1024", FINDING_IDLE_CORES,
                        "Only 4 of 48 vector cores");
}

Test(verdict, a_run_stored_without_vector_advice_keeps_its_finding)
{
    write_exp_kernel();
    cli_ok("run exp.lua -D rows=64 -D repeats=40 -D vec_tile=16x1024 --timing-only");
    sql_text("cubesim.db",
             "UPDATE labels SET quicker_vec_tile = NULL, quicker_vec_tile_saving = NULL");
    const char *report = cli_ok("report 1");
    expect_contains(report, "Only 4 of 48 vector cores");
    expect_contains(report, "`cubesim rerun` will look for a tile");
    cli_ok("rerun 1");
    expect_contains(cli_ok("report 2"), "try -D vec_tile.exp=");
}

Test(verdict, a_last_round_of_one_tile_is_found)
{
    write_exp_kernel();
    expect_advice_helps("kernel=exp.lua rows=784 repeats=40 vec_tile=16x1024", FINDING_IDLE_CORES,
                        "The 49 tasks of 'exp'");
}

Test(verdict, a_vector_tile_that_fills_ub_is_single_buffered)
{
    const char *settings = "kernel=exp.lua cores.vector=4 rows=1536 repeats=2 vec_tile=48x1024";
    write_exp_kernel();
    expect_bound(settings, BOUND_OVERLAP);
    expect_advice_helps(settings, FINDING_SINGLE_BUFFER, "no room for a second buffer");
}

Test(verdict, a_cube_tile_that_fills_l0_is_single_buffered)
{
    const char *settings = "kernel=matmul m=256 n=512 k=8192 cores.cube=2 l2=warm "
                           "a_layout=nz b_layout=nz cube_tile=128x256x128";
    expect_bound(settings, BOUND_OVERLAP);
    expect_advice_helps(settings, FINDING_SINGLE_BUFFER, "no room for a second buffer");
}

Test(verdict, small_tiles_starve_their_unit)
{
    expect_advice_helps("kernel=matmul m=1024 n=1536 k=1024 cube_tile=32x256x32 b_layout=col",
                        FINDING_SMALL_TILES, "transfers rather than the cube set the pace");
    write_exp_kernel();
    expect_advice_helps("kernel=exp.lua cores.vector=4 rows=256 vec_tile=1x256 opt.vec_nbuffer=1",
                        FINDING_SMALL_TILES, "fills only");
}

Test(verdict, narrow_tiles_make_short_rows)
{
    write_exp_kernel();
    expect_advice_helps("kernel=exp.lua rows=2048 vec_tile=512x16", FINDING_SHORT_ROWS,
                        "rows of 64 bytes");
}

Test(verdict, an_operand_that_l2_does_not_keep_is_read_again)
{
    expect_advice_helps("kernel=matmul m=2048 n=2048 k=2048 cube_tile=128x64x256 cache.b=bypass",
                        FINDING_REREAD, "'b' (8 MiB) is read from HBM 16.0 times");
    expect_advice_helps("kernel=matmul m=2048 n=8192 k=2048 l2.size_mib=16 swizzle=1",
                        FINDING_REREAD, "'b'");
    expect_advice_helps(
        "kernel=matmul m=8192 n=2048 k=2048 l2.size_mib=16 swizzle=64 hbm.gb_per_s=800",
        FINDING_REREAD, "'a'");
}

Test(verdict, small_windows_are_bound_by_stitching)
{
    const char *settings = "kernel=exp.lua sched=fifo rows=1024 step=16 vec_tile=16x1024 "
                           "opt.stitch_function_max_num=2";
    write_exp_kernel();
    expect_bound(settings, BOUND_STITCH);
    expect_advice_helps(settings, FINDING_STITCH_WINDOW, "32 stitch windows of up to 2 loop");
}

// A wide intermediate between two products, in 256 loop instances.
static void write_chain_kernel(void)
{
    scratch_write("chain.lua", "return kernel { build = function()\n"
                               "  local x = input('x', 'fp16', {32768, 16})\n"
                               "  local up = input('up', 'fp16', {16, 256})\n"
                               "  local down = input('down', 'fp16', {256, 16})\n"
                               "  local y = output('y', 'fp16', {32768, 16})\n"
                               "  cube_tile {128, 64, 256}\n"
                               "  for row in loop(0, 32768, 128) do\n"
                               "    local wide = matmul(view(x, {128, 16}, {row, 0}), up, 'fp16')\n"
                               "    assemble(matmul(wide, down, 'fp16'), {row, 0}, y)\n"
                               "  end\n"
                               "end }\n");
}

Test(verdict, intermediates_that_leave_l2_are_found)
{
    const char *settings = "kernel=chain.lua l2.size_mib=4 hbm.gb_per_s=100";
    write_chain_kernel();
    expect_advice_helps(settings, FINDING_LOST_HANDOFFS, "Tasks write 16 MiB for each other");
    expect_advice_helps(settings, FINDING_LARGE_WORKSPACE, "does not fit the 4 MiB of L2");
}

Test(verdict, a_hand_schedule_gets_evidence_and_no_setting)
{
    const Verdict verdict = judge("kernel=add_pingpong cores.vector=2 buffers=1 l2=warm");
    Findings findings = findings_of_latest_run();
    cr_assert_eq(findings.items[0].kind, FINDING_SINGLE_BUFFER);
    cr_assert_eq(findings.items[0].settings.list.count, 0);
    findings_free(&findings);
    cr_assert_lt(judge("kernel=add_pingpong cores.vector=2 buffers=2 l2=warm").cycles,
                 verdict.cycles);
}

Test(verdict, a_difference_names_its_largest_parts)
{
    const Verdict slow = {.spent = {[SPENT_HBM] = 5000, [SPENT_CUBE] = 100, [SPENT_LAUNCH] = 9}};
    const Verdict fast = {.spent = {[SPENT_HBM] = 800, [SPENT_CUBE] = 1100, [SPENT_LAUNCH] = 10}};
    cr_assert_str_eq(verdict_difference(&fast, &slow).text,
                     "it spends 4,200 fewer cycles waiting for HBM and 1,000 more on the cube");
    cr_assert_str_eq(verdict_difference(&fast, &fast).text, "its critical path is spent alike");
}

Test(verdict, merging_that_a_cap_has_cut_short_is_undone_from_where_it_stopped)
{
    // Each tile loads 1 MiB of B, so the cap leaves two to a task.
    expect_advice_helps("kernel=matmul sched=fifo m=16 n=1536 k=8192 cube_tile=16x256x64 split_k=1 "
                        "opt.cube_l1_reuse=16 opt.mg_copyin_upper_bound=2621440",
                        FINDING_IDLE_CORES, "Only 12 of 24 cube cores");
}

Test(verdict, the_roofline_is_the_same_for_every_schedule_of_a_problem)
{
    static const char *const problems[] = {
        "kernel=exp.lua rows=256 step=64 repeats=30",
        "kernel=softmax rows=300 cols=1000 l2.size_mib=1",
        "kernel=layernorm rows=100 cols=700 l2=warm",
        "kernel=matmul m=500 n=700 k=900",
        "kernel=matmul m=16 n=1000 k=2048 l2.size_mib=1 l2=warm",
        "kernel=mla_decode case=tiny",
    };
    static const char *const schedules[] = {
        "sched=static vec_tile=4x96 cube_tile=32x64x32",
        "sched=fifo vec_tile=2x512 cube_tile=128x128x128 opt.vec_nbuffer=1 opt.combine_axis=0",
        "sched=l2-affinity vec_tile=8x128 opt.vec_nbuffer=8 opt.cube_nbuffer=4 opt.cube_l1_reuse=2",
    };
    write_exp_kernel();
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        const Roofline first = judge(problems[i]).roofline;
        for (size_t j = 0; j < COUNT_OF(schedules); j++) {
            const ShortText settings = short_printf("%s %s", problems[i], schedules[j]);
            cr_assert_eq(judge(settings.text).roofline.cycles, first.cycles, "%s", settings.text);
        }
    }
}

Test(verdict, the_vector_roofline_counts_each_element_once)
{
    // Each of 30 exponentials takes 256 * 1024 / 64 repeats of 2 cycles, shared among 48 cores.
    write_exp_kernel();
    cr_assert_eq(judge("kernel=exp.lua rows=256 step=256 repeats=30").roofline.cycles,
                 30 * 4096 * 2 / 48);
}
