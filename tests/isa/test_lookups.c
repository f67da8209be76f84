// The text, the rules and the costs of the instructions in which indices choose columns in UB.
#include "isa/cost/cost.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// The scalar unit fills UB, so that nothing that follows on its own pipe needs a flag.
static char *program_text(const char *line)
{
    return mem_printf(
        ".casm 1\n.chip 910B1\n.routine r vector ()\nscopy [2048] ub@0 int32, 0 int32\n"
        "set_flag S, V, 0\nwait_flag S, V, 0\n%s\n.end\n.task t r ()\n.end_program\n",
        line);
}

static void expect_illegal(const char *line, const char *part)
{
    char *text = program_text(line);
    const Diag verdict = verdict_on_text(text);
    cr_expect_eq(verdict.status, STATUS_FAULT, "%s: %s", line, verdict.message);
    expect_contains(verdict.message, part);
    free(text);
}

// The line must also verify, and be printed as it is given.
static int64_t cycles_of(const char *mnemonic, const char *rest)
{
    char *text = program_text(short_printf("%s %s", mnemonic, rest).text);
    const Diag verdict = verdict_on_text(text);
    expect_ok(diag_ok(&verdict), &verdict);
    Program *program = program_of_text(text);
    char *printed = text_of_program(program);
    expect_contains(printed, rest);
    Chip *chip = &program->chip;
    chip->scalar.step_cycles = 1;
    chip->scalar.store_cycles = 10;
    chip->scalar.ub_load_cycles = 100;
    const int64_t cycles = instr_busy_cycles(chip, &program->routines.items[0].instrs[3]);
    free(printed);
    program_free(program);
    free(text);
    return cycles;
}

Test(lookups, cost_their_loads_and_stores_for_each_index)
{
    cr_expect_eq(cycles_of("soffsets", "[4, 8] ub@2048 int32, ub@1024 int16, 4 int32, range=64"),
                 32 * 111);
    cr_expect_eq(cycles_of("sgather", "[4, 8] ub@3072 fp32, ub@0 fp32, ub@1024 int64, range=64"),
                 32 * 211);
    cr_expect_eq(cycles_of("sscatter", "[4, 8] ub@0 fp32, 1 fp32, ub@1024 int32, range=64"),
                 32 * 111);
    cr_expect_eq(cycles_of("sscatter", "[4, 8] ub@0 fp32, ub@2048 fp32, ub@1024 int32, multiply, "
                                       "range=640, first=128, length=64"),
                 32 * 311);
}

// A repeat of 64 words takes 12 cycles, and rows of 65 need two each.
Test(lookups, the_vector_gather_takes_whole_repeats_for_each_row)
{
    cr_expect_eq(cycles_of("vlookup", "[4, 65] ub@4096 fp32, ub@0 fp32, ub@2048 int32, range=64"),
                 4 * 2 * 12);
}

Test(lookups, keep_their_rules)
{
    expect_illegal("sgather [8] ub@512 fp32, ub@0 fp32, ub@1024 fp32, range=8",
                   "must be int16, int32 or int64");
    expect_illegal("sgather [8] ub@512 fp32, 1 fp32, ub@1024 int32, range=8", "not a number");
    expect_illegal("sgather [8] ub@0 fp32, ub@0 fp32, ub@1024 int32, range=8", "overlaps");
    expect_illegal("sgather [8] ub@512 fp32, ub@0 fp32, ub@1024 int32, range=8, first=1",
                   "only sscatter");
    expect_illegal("sgather [8] ub@512 fp32, ub@2048 fp32, ub@1024 int32, range=99999",
                   "there are only");
    expect_illegal("vlookup [8] ub@512 int8, ub@0 int8, ub@1024 int32, range=8", "is int8");
    expect_illegal("vlookup [8] ub@512 fp32, ub@0 fp32, ub@1024 int16, range=8", "must be int32");
    expect_illegal("soffsets [8] ub@512 int32, ub@0 int32, 0 int32, range=8", "the step");
    expect_illegal("soffsets [8] ub@512 int32, ub@0 int32, 65536 int32, range=65536", "the step");
    expect_illegal("sscatter [8] ub@0 fp32, 1 fp32, ub@1024 int32, range=8, first=4, length=5",
                   "within its range");
    expect_illegal("sscatter [8] ub@0 fp32, 1 fp32, ub@1024 int32, accumulate, multiply, range=8",
                   "not both");
    expect_illegal("sscatter [8] ub@9216 fp32, 1 fp32, ub@1024 int32, range=8", "unwritten");
}
