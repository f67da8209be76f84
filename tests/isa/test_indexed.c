// These test the verifier's rules for the scalar unit and indexed moves.
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

#define HEAD                                                                           \
    ".casm 1\n.chip 910B1\n.tensor x inout fp32 [100, 8]\n.tensor i inout int32 [8]\n" \
    ".routine r vector ($x, $i)\n"
#define ONE_TASK "\n.end\n.task a r (x, i)\n.end_program\n"
#define TWO_TASKS "\n.end\n.task a r (x, i)\n.task b r (x, i)\n.end_program\n"

#define FLAG(pipes) "set_flag " pipes ", 0\nwait_flag " pipes ", 0\n"
#define LOAD_INDICES "move [8] ub@0 int32, $i@0 int32\n"
#define GATHER "indexed_move [8, 8] ub@32 fp32, $x@0 fp32, ub@0 int32, range=100\n"
#define FILL "vfill [8, 8] ub@32 fp32, 1 fp32\n" FLAG("V, MTE3")
#define SCATTER "indexed_move [8, 8] $x@0 fp32, ub@32 fp32, $i@0 int32, range=100\n"

// With an empty `fault`, the program must verify.
static void expect_verdict(const char *text, const char *fault)
{
    const Diag diag = verdict_on_text(text);
    cr_assert_eq(diag.status, fault[0] ? STATUS_FAULT : STATUS_OK, "%s\n%s", text, diag.message);
    expect_contains(diag.message, fault);
}

Test(indexed, indices_must_reach_the_scalar_unit_by_a_flag)
{
    expect_verdict(HEAD LOAD_INDICES FLAG("MTE2, S") GATHER ONE_TASK, "");
    expect_verdict(HEAD LOAD_INDICES GATHER ONE_TASK, "put `set_flag MTE2, S, ID` after the move");
    expect_verdict(HEAD LOAD_INDICES "barrier MTE2\n" GATHER ONE_TASK, "on pipe S reads UB bytes");
    expect_verdict(HEAD LOAD_INDICES "barrier ALL\n" GATHER ONE_TASK, "");
    expect_verdict(HEAD GATHER ONE_TASK, "unwritten read");
    expect_verdict(HEAD "vfill [8] ub@0 int32, 1 int32\n" FLAG(
                       "V, MTE3") "move [8] $i@0 int32, ub@0 int32\n" FILL SCATTER ONE_TASK,
                   "put `set_flag MTE3, S, ID`");
}

Test(indexed, the_scalar_units_reads_need_no_flag_after_them_and_its_writes_do)
{
    expect_verdict(HEAD LOAD_INDICES FLAG("MTE2, S") GATHER LOAD_INDICES ONE_TASK, "");
    expect_verdict(HEAD "scopy [8] ub@0 int32, 1 int32\n" GATHER ONE_TASK, "");
#define WRITE "scopy [8] ub@0 int32, 1 int32\n"
#define USE "vabs [8] ub@64 int32, ub@0 int32"
    expect_verdict(HEAD WRITE USE ONE_TASK, "put `set_flag S, V, ID`");
    expect_verdict(HEAD WRITE FLAG("S, V") USE ONE_TASK, "");
    expect_verdict(HEAD WRITE "barrier S" ONE_TASK, "has no barrier");
}

// The copy takes 8 elements from $from to $to.
static void expect_copy_verdict(const char *arguments, const char *fault)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n.tensor x inout int32 [32]\n"
                            ".tensor y inout int32 [32]\n.routine r vector ($to, $from)\n"
                            "scopy [8] $to@0 int32, $from@16 int32\n.end\n"
                            ".task a r (%s)\n.end_program\n",
                            arguments);
    expect_verdict(text, fault);
    free(text);
}

Test(indexed, a_scalar_copy_may_not_overlap_itself_through_two_arguments)
{
    expect_copy_verdict("x@20, x", "the destination, at byte 20, overlaps the source, at byte 16");
    expect_copy_verdict("x@44, x", "both lie in tensor 'x'\n  t.casm:8: in task t0");
    expect_copy_verdict("x, x@12", "at byte 0, overlaps the source, at byte 28");
    expect_copy_verdict("x@48, x", "");
    expect_copy_verdict("x, x@16", "");
    expect_copy_verdict("x@16, x", ""); // Each element is copied onto itself.
    expect_copy_verdict("y@20, x", "");
}

Test(indexed, a_wait_of_the_scalar_unit_orders_only_what_is_issued_after_it)
{
    expect_verdict(HEAD LOAD_INDICES FLAG("MTE2, S") USE ONE_TASK, "");
    expect_verdict(HEAD LOAD_INDICES "wait_flag S, V, 0\n" USE
                                     "\nset_flag S, V, 0\n" FLAG("MTE2, S") ONE_TASK,
                   "race");
}

Test(indexed, what_holds_the_scalar_unit_holds_a_later_set)
{
    expect_verdict(HEAD "wait_flag V, S, 0\nset_flag V, S, 0" ONE_TASK,
                   "holds the scalar unit until it has passed");
    expect_verdict(HEAD "vfill [8, 8] ub@32 fp32, 1 fp32\nwait_flag V, MTE3, 0\n" SCATTER
                        "set_flag V, MTE3, 0" ONE_TASK,
                   "until it has sent its rows");
}

Test(indexed, the_declared_range_is_what_conflicts)
{
    expect_verdict(HEAD FILL SCATTER TWO_TASKS, "");
    expect_verdict(HEAD FILL SCATTER "move [8] ub@512 fp32, $x@3168 fp32" ONE_TASK,
                   "which may write");
    expect_verdict(HEAD FILL SCATTER FLAG("MTE3, MTE2") "move [8] ub@512 fp32, $x@0 fp32" TWO_TASKS,
                   "add a dependency");
    expect_verdict(HEAD FILL
                   "indexed_move [8, 8] $x@32 fp32, ub@32 fp32, $i@0 int32, range=100" ONE_TASK,
                   "it reaches byte 3231 of tensor 'x'");
    expect_verdict(HEAD FILL SCATTER "\n.end\n.task a r (x, x)\n.end_program\n",
                   "must not reach its own indices");
}

Test(indexed, operands_must_be_what_the_chip_takes)
{
#define LOAD(rest) HEAD "indexed_move [8, 8] ub@32 fp32, $x@0 fp32, " rest ONE_TASK
    expect_verdict(LOAD("$i@0 fp32, range=9"), "the index list is fp32, and must be");
    expect_verdict(LOAD("3 int32, range=9"), "must be in UB or GM");
    expect_contains(verdict_on_text(LOAD("$i@0 int32")).message, "needs range=N");
    expect_verdict(LOAD("$i@4 int32, range=9"), "it reaches byte 35 of tensor 'i'");
    expect_verdict(LOAD("$i@0 int32, $i@0 int32, range=9"), "needs a block size");
    expect_verdict(LOAD("$i@0 int32, range=9, block_size=4"), "but no block table");
    expect_verdict(LOAD("$i@0 int32, range=9, atomic_add"), "does not offer atomic_add");
    expect_verdict(LOAD("$i@0 int32, range=9, skip_negative"), "so fill the rows first");
    expect_verdict(HEAD "indexed_move [8, 8] l0a@0 fp32, $x@0 fp32, $i@0 int32, range=9" ONE_TASK,
                   "from GM to UB or L1, or from UB to GM");
}

Test(indexed, text_reads_back_as_it_was_printed)
{
    static const char line[] =
        "indexed_move [2, 8] $x@0 fp32 nz plane=512, ub@32 fp32, $i@0 int16 col=4, $i@8 int32, "
        "atomic_add, skip_negative, range=48, page_size=16, block_size=8, entries=6";
    char *text = mem_printf(HEAD "%s" ONE_TASK, line);
    Program *program = program_of_text(text);
    char *printed = text_of_program(program);
    expect_contains(printed, "$x@0 fp32 nz, ub@32 fp32, $i@0 int16 col=4, $i@8 int32, atomic_add, "
                             "skip_negative, range=48, page_size=16, block_size=8, entries=6");
    free(printed);
    program_free(program);
    free(text);
}
