// The costs and the rules of the instructions that sort, compact and scan. Every count follows
// docs/machine-model.md.
#include "isa/cost/cost.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// The instruction finds the first 16 KiB of UB filled.
static char *program_with(const char *instr)
{
    return mem_printf(".casm 1\n.chip 910B1\n.routine r vector ()\nvfill [4096] ub fp32, 0 fp32\n"
                      "barrier ALL\n%s\n.end\n.task t r ()\n.end_program\n",
                      instr);
}

static void expect_cycles(const char *instr, int64_t busy, int64_t latency)
{
    char *text = program_with(instr);
    const Diag diag = verdict_on_text(text);
    expect_ok(diag_ok(&diag), &diag);
    Program *program = program_of_text(text);
    const Instr *last = &program->routines.items[0].instrs[2];
    cr_expect_eq(instr_busy_cycles(&program->chip, last), busy, "%s takes %d", instr,
                 (int)instr_busy_cycles(&program->chip, last));
    cr_expect_eq(instr_latency_cycles(&program->chip, last), latency, "%s", instr);
    program_free(program);
    free(text);
}

static void expect_illegal(const char *instr, const char *part)
{
    char *text = program_with(instr);
    const Diag diag = verdict_on_text(text);
    cr_expect_eq(diag.status, STATUS_FAULT, "%s: %s", instr, diag.message);
    expect_contains(diag.message, part);
    free(text);
}

Test(sorting, a_sort_costs_by_the_run)
{
    expect_cycles("vsort32 [2, 256] ub@16384 fp32, ub fp32, ub@4096 int32", 2 * 8 * 4, 28);
    expect_cycles("vsort32 [2, 33] ub@16384 fp16, ub fp16, ub@4096 int32", 2 + 24 + 2 * 2 * 4, 28);
}

Test(sorting, a_merge_costs_by_the_record_and_copies_a_lone_run)
{
    expect_cycles("vmerge4 [3, 512] ub@16384 fp32, ub fp32, 32 int32", 3 * (2 * 6 + 256), 28);
    expect_cycles("vmerge4 [512] ub@16384 fp16, ub fp16, 32 int32", 6 + 128, 28);
    expect_cycles("vmerge4 [320] ub@16384 fp32, ub fp32, 32 int32", 6 + 128 + 1, 28);
    expect_cycles("vmerge4 [322] ub@16384 fp32, ub fp32, 32 int32", 2 * 6 + 161, 28);
}

Test(sorting, compaction_costs_by_the_repeats_of_each_row)
{
    expect_cycles("vcompact [5, 65] ub@16384 fp32, ub fp32, 1 int32, 2 int32", 5 * 2 * 14, 34);
}

Test(sorting, a_reduction_with_an_index_takes_rounds)
{
    expect_cycles("vargmax [4, 64] ub@16384 int32, ub fp32", 4 * 7, 38);
    expect_cycles("vargmin [4, 256] ub@16384 int32, ub fp32", 16 * 7 + 38 + 12 + 24 + 4 * 7, 38);
}

// The halves are 8, 4, 2 and 1 long, and the last three start inside a block.
Test(sorting, a_product_takes_a_pass_for_each_halving)
{
    expect_cycles("vprod [16] ub@16384 fp32, ub fp32", 3 + 4 * (3 + 24) + 3 * (12 + 24), 38);
}

// Of 5 elements, the passes change 4, 3 and 1.
Test(sorting, a_scan_takes_two_steps_for_each_element_of_each_pass)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    const int64_t steps =
        3 * chip.scalar.ub_load_cycles + 2 * (chip.scalar.store_cycles + chip.scalar.step_cycles);
    expect_cycles("scumsum [2, 5] ub@16384 fp32, ub fp32", 2 * (4 + 3 + 1) * steps, 0);
}

Test(sorting, what_the_chip_cannot_do_is_refused)
{
    expect_illegal("vsort32 [32] ub@16384 int32, ub int32, ub@512 int32", "must be fp16 or fp32");
    expect_illegal("vsort32 [32] ub@16384 fp32, ub fp32, ub@512 fp32", "must be int32");
    expect_illegal("vsort32 [32] ub@16384 fp32, ub fp32, 3 int32", "must have rows in UB");
    expect_illegal("vsort32 [32] ub@196480 fp32, ub fp32, ub@512 int32", "there are only");
    expect_illegal("vmerge4 [64] ub fp32, ub fp32, 8 int32", "overlaps");
    expect_illegal("vmerge4 [64] ub@16384 fp32, ub fp32 col=0, 8 int32", "must have rows in UB");
    expect_illegal("vmerge4 [66] ub@16384 fp16, ub fp16, 8 int32", "no whole number of records");
    expect_illegal("vmerge4 [64] ub@16384 fp32, ub fp32, 4096 int32", "from 1 to 4095");
    expect_illegal("vmerge4 [64] ub@16384 fp32, ub fp32, ub@512 int32", "from 1 to 4095");
    expect_illegal("vcompact [64] ub@16384 fp32, ub fp32, 0 int32, 3 int32", "2 or 4");
    expect_illegal("vcompact [64] ub@16384 fp32, ub fp32, -1 int32, 2 int32", "from 0 to 1");
    expect_illegal("vcompact [2] ub@16384 fp32, ub fp32, 2 int32, 4 int32", "from 0 to 1");
    expect_illegal("vargmax [64] ub@16384 fp32, ub fp32", "must be int32");
    expect_illegal("scumsum [64] ub@16384 fp16, ub fp16", "fp32 or int32");
}
