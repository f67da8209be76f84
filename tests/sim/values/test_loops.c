// Random instructions on random bytes: every target that this host can run must leave the same
// memory as the element-by-element definition, the bytes around the destination included.
#include "base/arith.h"
#include "base/tensor/numeric.h"
#include "isa/opcodes.h"
#include "sim/values/semantics.h"
#include "sim/values/simd/simd.h"

#include <criterion/criterion.h>

enum { OPERANDS = 1 + MAX_SOURCES };

typedef struct {
    uint64_t random;
    bool wild;    // any bit pattern, rather than numbers of moderate size
    int exponent; // Those numbers are multiplied by this power of two.
    Instr instr;
    View views[OPERANDS];          // dst, then the sources
    int64_t block_bytes[OPERANDS]; // each has a block of its own, so that ASan sees overruns
} Trial;

static int64_t below(Trial *trial, int64_t limit)
{
    trial->random = trial->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int64_t)(trial->random >> 33) % limit;
}

static uint32_t member_of(Trial *trial, EnumSet set)
{
    for (;;) {
        const uint32_t member = (uint32_t)below(trial, 32);
        if (set_has(set, member))
            return member;
    }
}

// Mostly small; round numbers and ones past the loops' blocks come up too.
static int64_t length(Trial *trial, int64_t usual, int64_t rare)
{
    const int64_t kind = below(trial, 12);
    return kind == 0  ? rare + below(trial, 40)
           : kind < 4 ? 16 << below(trial, 2)
                      : 1 + below(trial, usual);
}

static void fill(Trial *trial, uint8_t *bytes, int64_t size_bytes, DType dtype)
{
    static const double special[] = {0,     -0.0,   0.5,     127.5,    -128.5,
                                     65520, 0x1p31, 0x1p-20, INFINITY, NAN};
    uint8_t pool[64][8];
    for (size_t i = 0; i < COUNT_OF(pool); i++) {
        const double value = (double)(below(trial, 4001) - 2000) / (below(trial, 2) ? 14 : 8);
        element_store(pool[i], dtype, ldexp(value, trial->exponent));
        if (trial->wild && i % 4 == 0)
            element_store(pool[i], dtype, special[below(trial, COUNT_OF(special))]);
        for (int j = 0; trial->wild && i % 4 == 1 && j < 8; j++)
            pool[i][j] = (uint8_t)below(trial, 256);
    }
    for (int64_t at = 0; at < size_bytes; at += dtype_bytes(dtype))
        memcpy(bytes + at, pool[below(trial, COUNT_OF(pool))], (size_t)dtype_bytes(dtype));
}

typedef enum { PLAIN, IN_NZ, MAY_REPEAT, REPEATS, ANY_STRIDES } Arrangement;

static void arrange_nd(Trial *trial, View *view, const int64_t *extent, Arrangement arrangement)
{
    const int64_t size = view->element_bytes;
    const bool one_column =
        arrangement == REPEATS || (arrangement == MAY_REPEAT && !below(trial, 4));
    const bool one_row = arrangement == REPEATS || (arrangement == MAY_REPEAT && !below(trial, 4));
    view->strip_bytes =
        one_column ? 0 : size * (arrangement == ANY_STRIDES ? 1 + below(trial, 3) : 1);
    view->row_bytes = one_row
                          ? 0
                          : round_up(max_i64(extent[DIM_COL] * view->strip_bytes, 1), BLOCK_BYTES) +
                                BLOCK_BYTES * (below(trial, 3) / 2);
    view->plane_bytes = extent[DIM_ROW] * view->row_bytes;
}

static void add_operand(Trial *trial, int index, Space space, DType dtype, Arrangement arrangement)
{
    Operand *operand = index ? &trial->instr.src[index - 1] : &trial->instr.dst;
    *operand = (Operand){.space = space, .dtype = dtype, .nz = arrangement == IN_NZ};
    int64_t extent[DIM_COUNT];
    instr_operand_extent(&trial->instr, operand, extent);
    View *view = &trial->views[index];
    *view = (View){.dtype = dtype, .element_bytes = dtype_bytes(dtype)};
    if (arrangement == IN_NZ) {
        view->row_bytes = space_table[space].nz_row_bytes;
        const int64_t width = view->row_bytes / view->element_bytes;
        view->strip_shift = __builtin_ctzll((uint64_t)width);
        view->strip_bytes = round_up(extent[DIM_ROW], below(trial, 2) ? 16 : 1) * view->row_bytes;
        view->plane_bytes = ceil_div(extent[DIM_COL], width) * view->strip_bytes;
    } else {
        arrange_nd(trial, view, extent, arrangement);
    }
    trial->block_bytes[index] = extent[DIM_PLANE] * view->plane_bytes + view->row_bytes +
                                extent[DIM_COL] * 3 * view->element_bytes + LOCAL_SLACK_BYTES;
    view->base = malloc((size_t)trial->block_bytes[index]);
    fill(trial, view->base, trial->block_bytes[index], dtype);
}

static void make_mmad(Trial *trial)
{
    Instr *instr = &trial->instr;
    const DType dtype = member_of(trial, opcode_table[OP_MMAD].dtypes);
    const DType wide = dtype_accumulator(dtype);
    const int64_t long_dim = below(trial, 12);
    for (int dim = 0; dim < DIM_COUNT; dim++)
        instr->extent[dim] =
            dim == long_dim ? 256 + below(trial, 300) : length(trial, long_dim < 3 ? 9 : 40, 64);
    instr->accumulate = below(trial, 2);
    add_operand(trial, 0, SPACE_L0C, wide, IN_NZ);
    // Products of bf16 that underflow or overflow must be rounded before they are added.
    if (dtype == DTYPE_BF16 && below(trial, 2))
        trial->exponent = below(trial, 2) ? -78 : 57;
    // A forwarded operand has whole strips, and may lie in rows.
    const int64_t width = BLOCK_BYTES / dtype_bytes(dtype);
    const bool a_in_rows = instr->extent[DIM_K] % width == 0 && below(trial, 2);
    const bool b_in_rows = instr->extent[DIM_N] % width == 0 && below(trial, 2);
    add_operand(trial, 1, a_in_rows ? SPACE_GM : SPACE_L0A, dtype, a_in_rows ? PLAIN : IN_NZ);
    add_operand(trial, 2, b_in_rows ? SPACE_GM : SPACE_L0B, dtype, b_in_rows ? PLAIN : IN_NZ);
    if (!instr->accumulate && below(trial, 2))
        add_operand(trial, 3, SPACE_BIAS, wide, PLAIN);
}

static void make_move(Trial *trial)
{
    Instr *instr = &trial->instr;
    const MovePath *path = &move_paths[below(trial, MOVE_PATH_COUNT)];
    for (Modifier modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (set_has(path->modifiers, modifier) && below(trial, 2))
            instr_set_modifier(instr, modifier);
    DType from = instr->atomic_add ? member_of(trial, ATOMIC_ADD_DTYPES)
                                   : (DType)below(trial, DTYPE_COUNT),
          to = from;
    const bool scaled = path->conversion == CONVERT_FIXPIPE && below(trial, 2);
    while (path->conversion == CONVERT_FIXPIPE && !fixpipe_converts(from, to, scaled)) {
        from = (DType)below(trial, DTYPE_COUNT);
        to = (DType)below(trial, DTYPE_COUNT);
    }
    if (path->conversion == CONVERT_WIDEN && from == DTYPE_FP16)
        to = DTYPE_FP32;
    const Reorder reorder = member_of(trial, path->reorders);
    add_operand(trial, 0, path->to, to, reorder % 2 ? IN_NZ : PLAIN);
    add_operand(trial, 1, path->from, from, reorder / 2 ? IN_NZ : PLAIN);
    if (scaled)
        add_operand(trial, 2, SPACE_SCALE, DTYPE_FP32, MAY_REPEAT);
}

static void make_vector_op(Trial *trial)
{
    Instr *instr = &trial->instr;
    const OpcodeInfo *info = &opcode_table[instr->op];
    const DType dtype = member_of(trial, info->dtypes);
    DType dtypes[OPERANDS] = {dtype, dtype, dtype, dtype};
    if (info->form == OPERANDS_COMPARE)
        dtypes[0] = member_of(trial, CONDITION_DTYPES);
    if (info->form == OPERANDS_SELECT)
        dtypes[1] = member_of(trial, CONDITION_DTYPES);
    if ((info->form == OPERANDS_MASK && dtype == DTYPE_FP32) || info->form == OPERANDS_IOTA)
        dtypes[info->sources] = DTYPE_INT32;
    if (instr->op == OP_VROUND)
        instr->rounding = (Rounding)below(trial, ROUND_ODD);
    if (info->form == OPERANDS_REDUCE && below(trial, 2))
        dtypes[0] = dtype_accumulator(dtype);
    if (info->form == OPERANDS_ARG_REDUCE)
        dtypes[0] = DTYPE_INT32;
    if (info->form == OPERANDS_CAST) {
        dtypes[0] = (DType)below(trial, DTYPE_COUNT);
        instr->rounding = (Rounding)below(trial, ROUND_COUNT);
        instr->saturate = below(trial, 2);
        // These reach the subnormals of fp16, its largest numbers, and the subnormals of bf16.
        if (dtype == DTYPE_FP32 && below(trial, 2))
            trial->exponent = (const int[]){-21, 8, -132}[below(trial, 3)];
    }
    const bool immediate = info->form == OPERANDS_FILL || info->form == OPERANDS_IOTA;
    const Arrangement sources = immediate                       ? REPEATS
                                : info->form == OPERANDS_GATHER ? ANY_STRIDES
                                                                : MAY_REPEAT;
    add_operand(trial, 0, SPACE_UB, dtypes[0], sources == ANY_STRIDES ? sources : PLAIN);
    for (uint32_t i = 1; i <= info->sources; i++)
        add_operand(trial, (int)i, SPACE_UB, dtypes[i],
                    info->form == OPERANDS_SHIFT && i == 2 ? REPEATS : sources);
    if (info->form == OPERANDS_SHIFT)
        number_store(trial->views[2].base, dtype,
                     integer_number(below(trial, 8 * dtype_bytes(dtype) + 1)));
}

// The destination's block after the instruction, which leaves the trial as it was.
static uint8_t *outcome(const Trial *trial, InstrFunction *execute, bool in_place, uint8_t *scratch)
{
    const int64_t *extent = trial->instr.extent;
    const size_t size_bytes = (size_t)trial->block_bytes[0];
    BoundInstr bound = {.instr = &trial->instr,
                        .extent = {extent[0], extent[1], extent[2]},
                        .dst = trial->views[0]};
    bound.ahead = &(Lookahead){0};
    bound.scratch = scratch;
    memcpy(bound.src, trial->views + 1, sizeof bound.src);
    bound.dst.base = memcpy(malloc(size_bytes), bound.dst.base, size_bytes);
    if (in_place)
        bound.src[0] = bound.dst;
    execute(&bound);
    if (trial->instr.op == OP_MMAD && bound.dst.dtype == DTYPE_FP32) // as FixPipe would
        floats_store(bound.dst.base, DTYPE_FP32, (const float *)bound.dst.base, size_bytes / 4);
    return bound.dst.base;
}

static void compare_targets(Opcode op, uint64_t seed, uint8_t *scratch)
{
    static InstrFunction *const targets[SIMD_LEVEL_COUNT] = {
        execute_portable,
#ifdef __x86_64__
        execute_avx2,
        execute_avx512,
        execute_avx512_vnni,
#endif
    };
    Trial trial = {.random = seed * 977 + op, .wild = seed % 3 == 0, .instr.op = op};
    int64_t *extent = trial.instr.extent;
    extent[DIM_PLANE] = 1 + below(&trial, 2);
    extent[DIM_COL] = length(&trial, 70, 1010);
    extent[DIM_ROW] = extent[DIM_COL] > 100 ? 1 + below(&trial, 5) : length(&trial, 20, 40);
    (op == OP_MMAD ? make_mmad : op == OP_MOVE ? make_move : make_vector_op)(&trial);
    const bool in_place = opcode_table[op].form == OPERANDS_UNIFORM && seed % 4 == 1;

    uint8_t *defined = outcome(&trial, execute_by_definition, in_place, scratch);
    for (SimdLevel level = 0; level <= host_simd_level(); level++) {
        uint8_t *fast = outcome(&trial, targets[level], in_place, scratch);
        if (memcmp(fast, defined, (size_t)trial.block_bytes[0]) != 0)
            cr_assert_fail("%s %s to %s, %d x %d x %d, differs at level %d with seed %d",
                           opcode_mnemonic(op), dtype_names[trial.views[1].dtype],
                           dtype_names[trial.views[0].dtype], (int)extent[0], (int)extent[1],
                           (int)extent[2], level, (int)seed);
        free(fast);
    }
    free(defined);
    for (int i = 0; i < OPERANDS; i++)
        free(trial.views[i].base);
}

static void compare_opcode(Opcode op, uint64_t trials)
{
    uint8_t *scratch = aligned_alloc(CACHE_LINE_BYTES, INSTR_SCRATCH_BYTES);
    memset(scratch, 0xFF, INSTR_SCRATCH_BYTES);
    for (uint64_t seed = 0; seed < trials * (getenv("CUBESIM_FULL") ? 20 : 1); seed++)
        compare_targets(op, seed, scratch);
    free(scratch);
}

Test(loops, mmad_matches_its_definition)
{
    compare_opcode(OP_MMAD, 400);
}

Test(loops, moves_match_their_definition)
{
    compare_opcode(OP_MOVE, 1500);
}

Test(loops, casts_match_their_definition)
{
    compare_opcode(OP_VCAST, 4000);
}

Test(loops, vector_instructions_match_their_definitions)
{
    // Sorts, compaction and lookups run by their definitions, and have no twin.
    for (Opcode op = 0; op < OP_COUNT; op++)
        if (opcode_table[op].pipe == PIPE_V && !opcode_reorders_rows(op) && !opcode_looks_up(op))
            compare_opcode(op, 80);
}
