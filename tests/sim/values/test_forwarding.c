// Forwarding must leave the bytes that the instructions give as they stand. Flags are left out.
#include "base/tensor/generate.h"
#include "sim/values/forwarding.h"
#include "sim/values/values.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// $a and $b are read, and $c is written.
#define PRODUCT                                                       \
    ".casm 1\n.chip 910B1\n.scheduler static\n"                       \
    ".tensor x inout fp16 [64, 64]\n.tensor y inout fp16 [64, 64]\n"  \
    ".tensor z output fp16 [64, 64]\n"                                \
    ".routine product cube ($a, $b, $c)\n"                            \
    "move [64, 64] l1@0 fp16 nz, $a fp16\n"                           \
    "move [32, 16] l0b@0 fp16 nz, $b fp16 row=128\n"                  \
    "move [16, 32] l0a@0 fp16 nz, l1@2560 fp16 nz strip=2048\n"       \
    "mmad [16, 32, 16] l0c@0 fp32 nz, l0a@0 fp16 nz, l0b@0 fp16 nz\n" \
    "move [16, 16] $c fp16, l0c@0 fp32 nz\n.end\n"                    \
    ".routine fill vector ($out)\nvfill [16] ub@0 fp16, 0 fp16\n"     \
    "move [16] $out fp16, ub@0 fp16\n.end\n"

enum { MMAD = 3 };

static Forwarding forwarding_of(const Program *program)
{
    uint32_t *orders[2] = {NULL, NULL};
    return forwarding_find(program, orders);
}

Test(forwarding, an_mmad_reads_its_rectangle_of_gm_and_the_moves_go)
{
    Program *program = program_of_text(PRODUCT ".task t product (x, y, z) core=0\n.end_program\n");
    Forwarding forwarding = forwarding_of(program);
    const Instr *const *instrs = forwarded_instrs(&forwarding, 0);
    cr_expect(!instrs[0] && !instrs[1] && !instrs[2] && instrs[4]);
    // 2560 is row 16 of the second strip.
    const Operand *a = &instrs[MMAD]->src[0];
    cr_expect(a->space == SPACE_GM && a->arg == 0 && a->address == 16 * 128 + 32);
    forwarding_free(&forwarding);
    program_free(program);
}

Test(forwarding, a_tensor_that_the_task_or_a_fused_part_writes_is_copied)
{
    const char *const texts[] = {
        PRODUCT
        ".task t product (x, y, z) core=0\n.task u product (x, y, x) core=1\n.end_program\n",
        PRODUCT ".fuse\n.task t product (x, y, z) core=0\n.task u fill (x) core=0\n.end_fuse\n"
                ".end_program\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Program *program = program_of_text(texts[i]);
        Forwarding forwarding = forwarding_of(program);
        const Instr *const *instrs = forwarded_instrs(&forwarding, 0);
        cr_expect(instrs[0] && !instrs[1] && instrs[2]);
        cr_expect(instrs[MMAD]->src[0].space == SPACE_L0A &&
                  instrs[MMAD]->src[1].space == SPACE_GM);
        forwarding_free(&forwarding);
        program_free(program);
    }
}

// Random products, some of whose operands are overwritten on the way, or addressed a little
// wrongly.

enum { SOURCE_ARG, RESULT_ARG, ARG_COUNT, PRODUCTS = 3, TENSOR_BYTES = 64 * KIB };

typedef struct {
    uint64_t random;
    DType dtype;
    int64_t width; // A strip has so many columns.
    VEC(Instr) instrs;
} Draft;

static int64_t below(Draft *draft, int64_t limit)
{
    draft->random = draft->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int64_t)(draft->random >> 33) % limit;
}

static Operand packed(Space space, DType dtype, bool nz, int64_t address, const int64_t *extent)
{
    Operand operand = {.space = space, .dtype = dtype, .nz = nz, .address = address};
    const Dim inner_first[] = {DIM_ROW, DIM_COL, DIM_PLANE};
    for (size_t i = 0; i < COUNT_OF(inner_first); i++)
        operand.stride_bytes[inner_first[i]] =
            operand_packed_stride(&operand, extent, inner_first[i]);
    return operand;
}

// Moves the same bytes in ND order, as the load of a paged cache does.
static Instr with_planes_for_strips(Instr load, int64_t width)
{
    load.extent[DIM_PLANE] = load.extent[DIM_COL] / width;
    load.extent[DIM_COL] = width;
    Operand *const sides[] = {&load.dst, &load.src[0]};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        sides[i]->nz = false;
        sides[i]->stride_bytes[DIM_PLANE] = sides[i]->stride_bytes[DIM_COL];
        sides[i]->stride_bytes[DIM_COL] = BLOCK_BYTES / width;
    }
    return load;
}

static Operand add_load(Draft *draft, Space space, int64_t address, const int64_t *extent)
{
    const Instr load = {
        .op = OP_MOVE,
        .extent = {extent[0], extent[1], extent[2]},
        .dst = packed(space, draft->dtype, true, address, extent),
        .src = {packed(SPACE_GM, draft->dtype, below(draft, 2), 32 * below(draft, 64), extent)},
    };
    const bool is_paged = load.src[0].nz && extent[DIM_PLANE] == 1 &&
                          extent[DIM_COL] % draft->width == 0 && below(draft, 2);
    VEC_PUSH(&draft->instrs, is_paged ? with_planes_for_strips(load, draft->width) : load);
    return load.dst;
}

static void maybe_overwrite(Draft *draft, const Operand *operand)
{
    if (below(draft, 6) == 0)
        add_load(draft, operand->space, operand->address + 32 * below(draft, 8),
                 (int64_t[]){1, 1 + below(draft, 4), draft->width});
}

// Loads a block with room round it, and returns a matrix that mostly lies within that.
static Operand load_matrix(Draft *draft, Space space, int64_t rows, int64_t cols)
{
    const int64_t plane = below(draft, 2), row = below(draft, 9), strip = below(draft, 3);
    const int64_t extent[] = {plane + 1, row + rows + below(draft, 2),
                              strip * draft->width + cols + below(draft, 2)};
    Operand matrix = add_load(draft, space, 512 + 512 * below(draft, 4), extent);
    int64_t *stride = matrix.stride_bytes;
    matrix.address += plane * stride[DIM_PLANE] + row * stride[DIM_ROW] + strip * stride[DIM_COL];
    const int64_t slip = below(draft, 16);
    const int64_t slips[] = {32, -32, stride[DIM_COL], stride[DIM_PLANE]};
    matrix.address += slip < 4 ? slips[slip] : 0;
    stride[DIM_COL] += slip == 4 ? 32 : slip == 5 && row > 0 ? -32 : 0;
    maybe_overwrite(draft, &matrix);
    return matrix;
}

static Operand bring_operand(Draft *draft, Space space, int64_t rows, int64_t cols)
{
    if (below(draft, 4) == 0)
        return load_matrix(draft, space, rows, cols);
    Instr move = {.op = OP_MOVE, .extent = {1, rows, cols}, .transpose = below(draft, 3) == 0};
    move.src[0] =
        load_matrix(draft, SPACE_L1, move.transpose ? cols : rows, move.transpose ? rows : cols);
    move.dst = packed(space, draft->dtype, true, 0, move.extent);
    VEC_PUSH(&draft->instrs, move);
    maybe_overwrite(draft, &move.src[0]);
    maybe_overwrite(draft, &move.dst);
    return move.dst;
}

static int64_t random_cols(Draft *draft)
{
    return draft->width * (1 + below(draft, 2)) - (below(draft, 4) ? 0 : 3);
}

// Each product is stored only after the next one's operands have been loaded.
static void add_products(Draft *draft)
{
    const DType wide = dtype_accumulator(draft->dtype);
    const DType stored = dtype_is_float(wide) ? draft->dtype : wide;
    Instr store = {0};
    for (int64_t i = 0; i < PRODUCTS; i++) {
        const int64_t m = 1 + below(draft, 9), k = random_cols(draft), n = random_cols(draft);
        const int64_t result[] = {1, m, n};
        Instr mmad = {.op = OP_MMAD, .extent = {m, k, n}};
        mmad.dst = packed(SPACE_L0C, wide, true, 0, result);
        mmad.src[0] = bring_operand(draft, SPACE_L0A, m, k);
        mmad.src[1] = bring_operand(draft, SPACE_L0B, k, n);
        if (i > 0)
            VEC_PUSH(&draft->instrs, store);
        VEC_PUSH(&draft->instrs, mmad);
        store = (Instr){.op = OP_MOVE, .extent = {1, m, n}, .src = {mmad.dst}};
        store.dst = packed(SPACE_GM, stored, false, 2560 * i, result);
        store.dst.arg = RESULT_ARG;
    }
    VEC_PUSH(&draft->instrs, store);
}

// A quarter of the programs store into the tensor that they load.
static Program *random_program(const Chip *chip, uint64_t seed)
{
    static const DType dtypes[] = {DTYPE_FP16, DTYPE_BF16, DTYPE_FP32, DTYPE_INT8};
    Draft draft = {.random = seed, .dtype = dtypes[seed % COUNT_OF(dtypes)]};
    draft.width = BLOCK_BYTES / dtype_bytes(draft.dtype);
    add_products(&draft);
    Program *program = program_new("test", chip, SCHED_FIFO);
    const Shape shape = {1, {TENSOR_BYTES / dtype_bytes(draft.dtype)}};
    for (int i = 0; i < ARG_COUNT; i++)
        program_add_tensor(
            program,
            &(Tensor){.name = "x", .type = {draft.dtype, LAYOUT_ND, shape}, .role = ROLE_INOUT});
    program_add_routine(program, &(Routine){.name = "r",
                                            .core_kind = CORE_CUBE,
                                            .arg_count = ARG_COUNT,
                                            .instr_count = (uint32_t)draft.instrs.count,
                                            .instrs = draft.instrs.items});
    const Argument args[] = {{SOURCE_ARG, 0}, {below(&draft, 4) ? RESULT_ARG : SOURCE_ARG, 0}};
    program_add_task(program, &(Task){.core = NO_INDEX}, args, NULL);
    VEC_FREE(&draft.instrs);
    return program;
}

static void run_on_random_bytes(const Program *program, bool scalar, HostTensor *tensors)
{
    const InitRecipe recipe = {
        .kind = INIT_UNIFORM, .low = integer_number(-3), .high = integer_number(3)};
    Diag diag = {0};
    for (int i = 0; i < ARG_COUNT; i++)
        cr_assert(host_tensor_alloc(&tensors[i], &program->tensors.items[i].type, &diag));
    tensor_generate(&tensors[SOURCE_ARG], &recipe, 0, "x", 1);
    expect_ok(values_run(program, tensors, &(ValuesOptions){.scalar = scalar}, NULL, &diag), &diag);
}

static int count_forwarded_operands(const Program *program)
{
    Forwarding forwarding = forwarding_of(program);
    const Instr *const *instrs = forwarded_instrs(&forwarding, 0);
    int count = 0;
    for (uint32_t i = 0; i < program->routines.items[0].instr_count; i++)
        if (instrs[i] && instrs[i]->op == OP_MMAD)
            count += (instrs[i]->src[0].space == SPACE_GM) + (instrs[i]->src[1].space == SPACE_GM);
    forwarding_free(&forwarding);
    return count;
}

Test(forwarding, random_products_give_the_same_bytes)
{
    const int trials = getenv("CUBESIM_FULL") ? 5000 : 200;
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    int forwarded = 0;
    for (int seed = 0; seed < trials; seed++) {
        Program *program = random_program(&chip, (uint64_t)seed);
        HostTensor defined[ARG_COUNT], fast[ARG_COUNT];
        run_on_random_bytes(program, true, defined);
        run_on_random_bytes(program, false, fast);
        for (int i = 0; i < ARG_COUNT; i++) {
            cr_assert_eq(memcmp(fast[i].bytes, defined[i].bytes, TENSOR_BYTES), 0, "seed %d", seed);
            host_tensor_free(&fast[i]);
            host_tensor_free(&defined[i]);
        }
        forwarded += count_forwarded_operands(program);
        program_free(program);
    }
    cr_expect_gt(forwarded, trials, "only %d operands were forwarded", forwarded);
}
