// The verifier is all that stands between a user's edit and the simulator. So whatever instruction
// it accepts must run, within bounds, to the bytes that the element-by-element definitions give.
#include "base/tensor/generate.h"
#include "isa/casm/casm.h"
#include "isa/verify/verify.h"
#include "sim/device.h"
#include "sim/values/values.h"
#include "tests/isa/dice.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// Small buffers, all filled before the instruction on trial and, where a path allows, stored after.
#define HEAD                                                                            \
    ".casm 1\n.chip 910B1\n.figure buffers.ub_kib=8\n.figure buffers.l1_kib=8\n"        \
    ".figure buffers.l0a_kib=8\n.figure buffers.l0b_kib=8\n.figure buffers.l0c_kib=8\n" \
    ".tensor x inout int8 [8192] uniform=[0, 63]\n.tensor seen output int8 [16384]\n"
#define TAIL ".end\n.task t r (x, seen)\n.end_program\n"

static const char *const frames[CORE_KIND_COUNT] = {
    [CORE_VECTOR] =
        HEAD ".routine r vector ($x, $seen)\nmove [8192] ub int8, $x int8\nbarrier ALL\n"
             "%s\nbarrier ALL\nmove [8192] $seen int8, ub int8\n" TAIL,
    [CORE_CUBE] = HEAD ".routine r cube ($x, $seen)\nmove [8192] l1 int8, $x int8\n"
                       "move [8192] l0a int8, $x int8\nmove [8192] l0b int8, $x int8\nbarrier ALL\n"
                       "move [256] bias fp32, l1 fp32\nmove [512] scale fp32, l1 fp32\n"
                       "mmad [32, 16, 64] l0c fp32 nz, l0a fp16 nz, l0b fp16 nz\nbarrier ALL\n"
                       "%s\nbarrier ALL\nmove [8192] $seen int8, l1 int8\n"
                       "move [32, 64] $seen@8192 int32, l0c int32 nz\n" TAIL,
};

static const struct {
    CoreKind kind;
    const char *line;
} seeds[] = {
    {CORE_VECTOR, "vadd [2, 3, 20] ub fp32, ub@2048 fp32, ub@4096 fp32"},
    {CORE_VECTOR, "vmax [5, 33] ub fp16, ub fp16, 0.5 fp16"},
    {CORE_VECTOR, "vcast [5, 9] ub int8, ub@4096 fp32, saturate"},
    {CORE_VECTOR, "vmadd [3, 17] ub fp16, ub fp16, ub@2048 fp16, 0.5 fp16"},
    {CORE_VECTOR, "vround [3, 17] ub fp32, ub@2048 fp32, mode=floor"},
    {CORE_VECTOR, "vor [3, 17] ub uint8, ub@2048 uint8, ub@4096 uint8"},
    {CORE_VECTOR, "vshl [3, 17] ub int16, ub@2048 int16, 5 int16"},
    {CORE_VECTOR, "vsum [2, 3, 70] ub fp32, ub@2048 fp32"},
    {CORE_VECTOR, "vselect [3, 17] ub fp32, ub@1024 int8, ub@2048 fp32, ub@4096 fp32"},
    {CORE_VECTOR, "vlt [3, 17] ub int8, ub@2048 int32, ub@4096 int32"},
    {CORE_VECTOR, "vtranspose [2, 9, 17] ub fp16, ub@4096 fp16"},
    {CORE_VECTOR, "viota [3, 17] ub fp32, 5 int32"},
    {CORE_VECTOR, "move [2, 5, 20] ub fp16, $x fp16"},
    {CORE_VECTOR, "move [2, 5, 20] $x fp16 nz, ub fp16, atomic_add"},
    {CORE_CUBE, "move [2, 5, 20] l1 fp16 nz, $x fp16"},
    {CORE_CUBE, "move [2, 5, 20] $x fp32, l1 fp32 nz"},
    {CORE_CUBE, "move [17, 20] l0a fp16 nz, l1 fp16 nz, transpose"},
    {CORE_CUBE, "move [17, 20] $x int8, l0c fp32 nz, scale fp32, relu"},
    {CORE_CUBE, "move [17, 20] l1 bf16 nz, l0c fp32 nz"},
    {CORE_CUBE, "mmad [17, 20, 33] l0c fp32 nz, l0a fp16 nz, l0b fp16 nz, bias fp32"},
    {CORE_CUBE, "mmad [17, 40, 33] l0c int32 nz, l0a int8 nz, l0b int8 nz, accumulate"},
};

static int64_t odd_number(uint64_t *seed)
{
    static const int64_t numbers[] = {0,    0,  1,        1,        2,        4,   8,
                                      32,   32, 64,       96,       512,      512, 1024,
                                      7680, -1, 1L << 32, 1L << 56, INT64_MAX};
    return numbers[roll(seed, 0, COUNT_OF(numbers) - 1)];
}

static void mutate(Instr *instr, uint64_t *seed)
{
    Operand *const operands[] = {&instr->dst, &instr->src[0], &instr->src[1], &instr->src[2]};
    Operand *operand = operands[roll(seed, 0, roll(seed, 1, 3))];
    const DType dtype = (DType)roll(seed, 0, DTYPE_COUNT - 1), before = operand->dtype;
    const int64_t choice = roll(seed, 0, 11);
    if (choice < 2)
        instr->extent[roll(seed, 0, 2)] = odd_number(seed);
    else if (choice < 6)
        operand->stride_bytes[roll(seed, 0, 2)] = odd_number(seed);
    else if (choice == 6 && operand->space != SPACE_IMMEDIATE)
        operand->address = odd_number(seed);
    else if (choice == 7)
        operand->nz = !operand->nz;
    else if (choice == 8)
        instr->op = (uint8_t)roll(seed, 0, OP_VTRANSPOSE);
    else if (choice == 9)
        *operand = immediate_operand(integer_number(3), operand->dtype);
    else
        for (size_t i = 0; i < COUNT_OF(operands); i++)
            operands[i]->dtype = operands[i]->dtype == before ? dtype : operands[i]->dtype;
}

static void compute(const Program *program, bool scalar, HostTensor tensors[2])
{
    Diag diag = {0};
    for (size_t i = 0; i < 2; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        cr_assert(host_tensor_alloc(&tensors[i], &tensor->type, &diag));
        tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    const ValuesOptions options = {.jobs = 1, .scalar = scalar};
    expect_ok(values_run(program, tensors, &options, NULL, &diag), &diag);
}

static int64_t cycles_of(const Program *program)
{
    Diag diag = {0};
    SimResult result;
    expect_ok(device_launch_alone(program, L2_COLD, &(TimingOptions){0}, &result, &diag), &diag);
    const int64_t cycles = result.cycles;
    sim_result_free(&result);
    return cycles;
}

// The second run is of the program's text, by the definitions.
static void expect_one_result(const Program *program)
{
    char *text = text_of_program(program);
    Program *reread = program_of_text(text);
    cr_assert_eq(cycles_of(program), cycles_of(reread), "%s", text);
    HostTensor fast[2], defined[2];
    compute(program, false, fast);
    compute(reread, true, defined);
    for (size_t i = 0; i < 2; i++) {
        cr_assert(!memcmp(fast[i].bytes, defined[i].bytes, (size_t)tensor_bytes(&fast[i].type)),
                  "%s", text);
        host_tensor_free(&fast[i]);
        host_tensor_free(&defined[i]);
    }
    program_free(reread);
    free(text);
}

Test(gate, whatever_verifies_runs_as_defined)
{
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        char *text = mem_printf(frames[seeds[i].kind], seeds[i].line);
        Program *program = program_of_text(text);
        Instr *instr =
            (Instr *)&program->routines.items[0].instrs[seeds[i].kind == CORE_CUBE ? 8 : 2];
        const Instr original = *instr;
        int accepted = 0;
        for (int trial = 0; trial < trial_count(30); trial++) {
            *instr = original;
            for (int64_t left = trial ? roll(&seed, 1, 3) : 0; left > 0; left--)
                mutate(instr, &seed);
            if (program_verify(program, &(Diag){0})) {
                expect_one_result(program);
                accepted++;
            }
        }
        cr_assert_gt(accepted, 1, "%s", seeds[i].line);
        program_free(program);
        free(text);
    }
}
