// What the verifier says of fused tasks, and their .casm text.
#include "base/text.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// Each `;` ends a line, and the first routine's body starts on line 7.
static char *text_of(const char *cube, const char *vector, const char *tasks)
{
    char *text = mem_printf(".casm 1;.chip 910B1;.scheduler static;.tensor x input fp32 [8];"
                            ".tensor w workspace fp32 [8];.routine c cube ($x, $w);%s;.end;"
                            ".routine v vector ($x, $w);%s;.end;%s;.end_program;",
                            cube, vector, tasks);
    for (char *at = strchr(text, ';'); at; at = strchr(at, ';'))
        *at = '\n';
    return text;
}

static Diag verdict(const char *cube, const char *vector, const char *tasks)
{
    char *text = text_of(cube, vector, tasks);
    const Diag diag = verdict_on_text(text);
    free(text);
    return diag;
}

#define PARTS ".task c c (x, w) core=1;.task a v (x, w) core=2;.task b v (x, w) core=3"
#define GROUP ".fuse;" PARTS ";.end_fuse"
#define PRODUCE "move [8] l1 fp32, $x fp32;barrier ALL;move [8] $w fp32, l1 fp32;"
#define CONSUME "move [8] ub fp32, $w fp32"

static void expect_fault(Diag diag, const char *first, const char *second)
{
    cr_assert_eq(diag.status, STATUS_FAULT, "%s", diag.message);
    expect_contains(diag.message, first);
    expect_contains(diag.message, second);
}

Test(fused, a_counter_orders_a_store_on_its_own_pipe_before_a_load)
{
    cr_expect_str_empty(
        verdict(PRODUCE "cross_set 2, MTE3, 5", "cross_wait 5;" CONSUME, GROUP).message);
    const Diag diag = verdict(PRODUCE "cross_set 2, MTE2, 5", "cross_wait 5;" CONSUME, GROUP);
    expect_fault(diag, "t.casm:14: race: move GM->UB in task t1 (vector core 2) reads tensor 'w'",
                 "t.casm:9: move L1->GM in task t0 (cube core 1), which writes");
    expect_contains(diag.message, "cross_set on pipe MTE3");
}

Test(fused, a_load_that_comes_too_early_cites_the_store)
{
    expect_fault(
        verdict("cross_wait 0;" PRODUCE "barrier ALL", CONSUME ";cross_set 2, MTE2, 0", GROUP),
        "t.casm:14: unwritten read", "t.casm:10: move L1->GM in task t0");
}

Test(fused, a_deadlock_shows_the_cycle_or_the_missing_set)
{
    const Diag cycle =
        verdict("cross_wait 1;cross_set 2, FIX, 0", "cross_wait 0;cross_set 2, V, 1", GROUP);
    expect_fault(cycle, "t.casm:7: deadlock: cross_wait 1 in task t0",
                 "t.casm:12: cross_set 2, V, 1 in task t1 (vector core 2) would release it");
    expect_contains(cycle.message, "t.casm:11: cross_wait 0 in task t1");
    expect_contains(cycle.message, "closes the cycle");
    expect_fault(verdict("cross_set 2, FIX, 0", "cross_wait 0;cross_wait 0", GROUP),
                 "t.casm:11: deadlock", "t.casm:7: cross_set 2, FIX, 0");
    expect_fault(verdict("cross_wait 3", "barrier V", GROUP), "t.casm:7: deadlock",
                 "no cross_set of id 3");
}

Test(fused, a_set_that_is_left_over_cites_the_last_wait)
{
    expect_fault(verdict("cross_set 2, FIX, 0;cross_set 2, FIX, 0", "cross_wait 0", GROUP),
                 "t.casm:8: leftover flag", "t.casm:11: cross_wait 0");
}

static Diag verdict_on_burst(int count)
{
    Text sets = {0}, waits = {0};
    for (int i = 0; i < count; i++) {
        text_printf(&sets, "%scross_set 2, FIX, 0", i ? ";" : "");
        text_printf(&waits, "%scross_wait 0", i ? ";" : "");
    }
    const Diag diag = verdict(text_string(&sets), text_string(&waits), GROUP);
    VEC_FREE(&sets);
    VEC_FREE(&waits);
    return diag;
}

Test(fused, a_counter_holds_15_sets)
{
    cr_expect_str_empty(verdict_on_burst(15).message);
    expect_fault(verdict_on_burst(16), "t.casm:22: counter overflow", "t.casm:25: cross_wait 0");
}

Test(fused, a_counter_has_one_mode_and_its_sets_keep_their_order)
{
    expect_fault(
        verdict("cross_set 2, FIX, 0", "cross_set 1, V, 0;cross_wait 0;cross_wait 0", GROUP),
        "t.casm:7: illegal instruction", "t.casm:10: cross_set 1, V, 0");
    expect_fault(
        verdict("cross_set 2, FIX, 0;cross_set 2, M, 0", "cross_wait 0;cross_wait 0", GROUP),
        "t.casm:8: race", "t.casm:7: cross_set 2, FIX, 0");
}

Test(fused, a_set_needs_a_pipe_mode_and_id_of_the_chip)
{
    const char *const cases[][2] = {
        {"cross_set 2, S, 0", "other than S"},  {"cross_set 2, ALL, 0", "one pipe"},
        {"cross_set 2, V, 0", "has no pipe V"}, {"cross_set 1, M, 0", "among vector cores"},
        {"cross_set 2, M, 16", "ids 0 to 15"},  {"cross_wait 4000000000", "ids 0 to 15"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_fault(verdict(cases[i][0], "barrier V", GROUP), "t.casm:7: illegal instruction",
                     cases[i][1]);
}

Test(fused, parts_must_be_able_to_run_side_by_side)
{
    const char *const cases[][2] = {
        {PARTS, "only the parts of a fused task"},
        {".fuse;" PARTS ";.task d v (x, w) core=3;.end_fuse", "shares its core"},
        {".fuse;" PARTS ";.after c;.end_fuse", "a part of its own fused task"},
        {".window;.fuse;.task c c (x, w) core=1;.window;.task a v (x, w) core=2;.end_fuse",
         "later stitch window"},
        {".fuse;.task c c (x, w) core=1;.task a v (x, w) core=1;.end_fuse",
         "goes with vector cores 2 to 3"},
        {GROUP ";.fuse;.task d c (x, w) core=1;.task e v (x, w) core=2;.end_fuse",
         "also needs the core of"},
        {GROUP ";.routine r cube ();.end;.task d r () core=5;.after e;.task e r () core=6",
         "not listed before it"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_fault(verdict("cross_set 2, FIX, 0", "cross_wait 0", cases[i][0]), "illegal task",
                     cases[i][1]);
}

#define AGAIN_AFTER(tasks)                                                                    \
    GROUP ";.fuse;.task d c (x, w) core=1;.after " tasks ";.task e v (x, w) core=2;.after c;" \
          ".task f v (x, w) core=3;.after c;.end_fuse"

Test(fused, counters_do_not_order_another_fused_task)
{
    const char *cube = PRODUCE "cross_set 2, MTE3, 5", *vector = "cross_wait 5;" CONSUME;
    cr_expect_str_empty(verdict(cube, vector, AGAIN_AFTER("c, a, b")).message);
    expect_fault(verdict(cube, vector, AGAIN_AFTER("c, a")), "race", "after t2");
}

Test(fused, its_text_reads_back_the_same)
{
    char *text = text_of("cross_set 2, FIX, 9", "cross_wait 9", GROUP);
    Program *program = program_of_text(text);
    char *printed = text_of_program(program);
    Program *again = program_of_text(printed);
    cr_assert(again->fused.count == 1 && again->fused.items[0].part_count == 3);
    const Instr *set = again->routines.items[0].instrs, *wait = again->routines.items[1].instrs;
    cr_assert(set->mode == CROSS_GROUP_KINDS && set->pipe == PIPE_FIX && set->id == 9);
    cr_assert(wait->op == OP_CROSS_WAIT && wait->id == 9);
    program_free(again);
    program_free(program);
    free(printed);
    free(text);
}
