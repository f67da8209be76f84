// Each of the chip's rules is held against a routine that breaks it, and a near one that keeps it.
#include "isa/verify/chip_rules.h"
#include "isa/verify/verify.h"
#include "tests/isa/notices.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// The code under test starts on line 13, after code that has written all that it may read.
static const char cube_start[] = ".routine r cube ($in, $out)\n"
                                 "move [64, 64] l1@0 fp16 nz, $in@0 fp16\n"
                                 "barrier ALL\n"
                                 "move [64, 64] l0a@0 fp16 nz, l1@0 fp16 nz\n"
                                 "move [64, 64] l0b@0 fp16 nz, l1@0 fp16 nz\n"
                                 "barrier ALL\n"
                                 "mmad [64, 64, 64] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz\n"
                                 "barrier ALL\n";
static const char vector_start[] = ".routine r vector ($in, $out)\n"
                                   "vfill [2048] ub@0 int32, 1 int32\n"
                                   "barrier ALL\n\n\n\n\n\n";
#define LINE_UNDER_TEST CASM_PATH ":13: "

static Diag judged(const char *start, const char *code, bool is_strict, Text *notices)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n"
                            ".tensor in input fp16 [8, 65536]\n"
                            ".tensor out output fp16 [64, 64]\n"
                            "%s%s\n.end\n.task t r (in, out)\n.end_program\n",
                            start, code);
    Program *program = program_of_text(text);
    Diag diag = {.notice = keep_notice, .context = notices};
    cr_assert(program_verify(program, &diag), "%s: %s", code, diag.message);
    const bool ok = program_check_chip_rules(program, is_strict, &diag);
    cr_assert_eq(ok, diag_ok(&diag));
    program_free(program);
    free(text);
    return diag;
}

#define FLAG(pipes) "set_flag " pipes "\nwait_flag " pipes

static const struct {
    const char *start, *broken, *kept, *message;
} examples[] = {
    {cube_start, "mmad [16, 16, 32] l0c@0 fp32 nz strip=4096, l0a@0 fp16 nz, l0b@0 fp16 nz",
     "mmad [16, 16, 16] l0c@0 fp32 nz strip=4096, l0a@0 fp16 nz, l0b@0 fp16 nz", "no strides"},
    {cube_start, "mmad [16, 32, 16] l0c@0 fp32 nz, l0a@0 fp16 nz strip=2048, l0b@0 fp16 nz",
     "mmad [50, 32, 16] l0c@0 fp32 nz, l0a@0 fp16 nz strip=2048, l0b@0 fp16 nz", "no strides"},
    {cube_start, "mmad [16, 16, 32] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz strip=2048",
     "mmad [16, 64, 32] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz strip=2048", "no strides"},
    {cube_start, "mmad [8, 16, 16] l0c@512 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz",
     "mmad [8, 16, 16] l0c@1024 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz", "multiple of 1024"},
    {cube_start, "mmad [1, 32, 16] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz",
     "mmad [1, 32, 16] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz, padded", "with m = 1"},
    {cube_start, "move [257] scale@0 fp32, l1@0 fp32", "move [256] scale@0 fp32, l1@0 fp32",
     "takes 8 bytes"},
    {cube_start, "move [16] scale@1024 fp32, l1@0 fp32", "move [16] scale@960 fp32, l1@0 fp32",
     "takes 8 bytes"},
    {cube_start, "move [32, 32] l1@0 fp32 nz, l0c@0 fp32 nz",
     "move [32, 32] l1@0 bf16 nz, l0c@0 fp32 nz", "cannot keep fp32"},
    {cube_start, "move [32, 32] l1@0 int32 nz, l0c@0 int32 nz",
     "move [32, 32] l1@0 fp16 nz, l0c@0 int32 nz, 2 fp32", "cannot keep fp32 or int32"},
    {cube_start, "move [32, 32] $out@0 fp16, l1@0 fp16 nz",
     "move [32, 16] $out@0 fp16 row=64, l1@0 fp16", "NZ into ND"},
    {cube_start, "move [17] $out@0 fp16, l1@0 fp16", "move [32] $out@2 fp16, l1@0 fp16",
     "whole 32-byte blocks"},
    {cube_start, "move [2, 16] $out@0 fp16 row=34, l1@0 fp16",
     "move [2, 16] $out@0 fp16 row=96, l1@0 fp16", "whole 32-byte blocks"},
    {cube_start, "move [8, 32] l1@0 fp16 nz, $in@0 fp16 row=131072",
     "move [8, 32] l1@0 fp16 nz, $in@0 fp16 row=131070", "at most 65,535"},
    {cube_start, FLAG("M, MTE3, 1"), FLAG("M, MTE2, 1"), "between M and MTE3"},
    {cube_start, FLAG("MTE3, M, 1"), FLAG("MTE3, MTE1, 1"), "between M and MTE3"},
    {cube_start, FLAG("FIX, S, 0"), "barrier ALL", "to or from S"},
    {vector_start, FLAG("V, S, 6"), FLAG("V, S, 5"), "are reserved"},
    {vector_start, "vabs [8] ub@256 int32, ub@0 int32", "vabs [8] ub@256 fp32, ub@0 fp32",
     "no `vabs` of int32"},
    {vector_start, "vge [8] ub@256 int8, ub@0 int32, 3 int32",
     "vge [8] ub@256 int8, ub@0 fp32, 3 fp32", "only by `veq`"},
    {vector_start, "vne [8] ub@256 int8, ub@0 int32, 3 int32",
     "veq [8] ub@256 int8, ub@0 int32, 3 int32", "only by `veq`"},
    {vector_start, "vamin [8] ub@256 int32, ub@0 int32", "vprod [8] ub@256 int32, ub@0 int32",
     "no reduction of int32"},
    {vector_start, "vfill [8] ub@0 int8, 1 int8", "vfill [4] ub@0 int16, 257 int16", "`vfill`"},
    {vector_start, "vfill [8] ub@0 int64, 0 int64", "vfill [16] ub@0 int32, 0 int32", "`vfill`"},
    {vector_start, "vgather [8] ub@256 uint8, ub@1 uint8", "scopy [8] ub@256 uint8, ub@1 uint8",
     "`vgather`"},
    {vector_start, "vgather [8] ub@256 int64, ub@8 int64", "vgather [8] ub@256 bf16, ub@2 bf16",
     "`vgather`"},
    {vector_start, "vselect [8] ub@256 int8, ub@0 int8, ub@32 int8, 0 int8",
     "vselect [8] ub@256 int32, ub@0 int8 col=0, ub@32 int32, 0 int32", "`vselect`"},
    {vector_start, "vcopy [8] ub@256 int8, ub@0 int8 col=0", "vcopy [8] ub@256 int8, ub@0 int8",
     "repeated along a row"},
    {vector_start, "vtranspose [4, 4] ub@256 int64, ub@0 int64",
     "vtranspose [4, 4] ub@256 int8, ub@0 int8", "`vtranspose`"},
    {vector_start, "viota [8] ub@0 bf16, 0 int32", "viota [8] ub@0 fp16, 0 int32", "`viota`"},
};

Test(chip_rules, what_the_chip_lacks_is_one_notice_or_a_strict_fault)
{
    Text all = {0};
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        Text notices = {0};
        const Diag strict = judged(examples[i].start, examples[i].broken, true, &notices);
        cr_assert_eq(strict.status, STATUS_FAULT, "%s", examples[i].broken);
        expect_contains(strict.message, LINE_UNDER_TEST "not on the chip: ");
        expect_contains(strict.message, examples[i].message);

        cr_assert_eq(judged(examples[i].start, examples[i].broken, false, &notices).status,
                     STATUS_OK);
        cr_assert_eq(notices.count, strlen(strict.message) + 1, "%s", text_string(&notices));
        expect_contains(text_string(&notices), strict.message);
        text_printf(&all, "%s", strict.message);
        VEC_FREE(&notices);
    }
    for (size_t i = 0; i < chip_rule_count; i++)
        expect_contains(text_string(&all), chip_rules[i].legal_form);
    VEC_FREE(&all);
}

Test(chip_rules, the_nearest_legal_instruction_passes)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        Text notices = {0};
        const Diag diag = judged(examples[i].start, examples[i].kept, true, &notices);
        cr_assert(diag_ok(&diag) && notices.count == 0, "%s: %s", examples[i].kept, diag.message);
    }
}

Test(chip_rules, a_strict_run_names_every_rule_that_is_broken)
{
    Text notices = {0};
    const Diag diag = judged(vector_start,
                             "vfill [8] ub@0 int8, 1 int8\n"
                             "vabs [8] ub@512 int32, ub@256 int32\n"
                             "vfill [8] ub@32 int8, 1 int8",
                             true, &notices);
    expect_contains(diag.message, "vfill (the first of 2 such instructions)");
    expect_contains(text_string(&notices), CASM_PATH ":14: not on the chip: vabs: ");
    VEC_FREE(&notices);
}
