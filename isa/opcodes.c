#include "isa/opcodes.h"

#include "base/arith.h"

#include <stdio.h>

enum {
    WIDE_FLOATS = SET_OF(DTYPE_FP16) | SET_OF(DTYPE_FP32), // bf16 is only cast and moved
    NUMBERS = WIDE_FLOATS | SET_OF(DTYPE_INT32),
    WORDS = SET_OF(DTYPE_FP32) | SET_OF(DTYPE_INT32),
    FACTORS = WIDE_FLOATS | SET_OF(DTYPE_BF16) | SET_OF(DTYPE_INT8),
    ANY_DTYPE = SET_OF(DTYPE_COUNT) - 1,
};

#define VECTOR_OP(name, its_form, source_count, its_dtypes, text)                          \
    {                                                                                      \
        .mnemonic = (name), .form = (its_form), .pipe = PIPE_V, .sources = (source_count), \
        .dtypes = (its_dtypes), .summary = (text)                                          \
    }

const OpcodeInfo opcode_table[OP_COUNT] = {
    [OP_MOVE] = {.mnemonic = "move",
                 .form = OPERANDS_MOVE,
                 .sources = 1,
                 .optional_source = "scale",
                 .dtypes = ANY_DTYPE,
                 .modifiers = SET_OF(MODIFIER_TRANSPOSE) | SET_OF(MODIFIER_RELU) |
                              SET_OF(MODIFIER_ATOMIC_ADD),
                 .summary = "dst = a, along a path; out of L0C, dst = cast(relu(a * scale))"},
    [OP_MMAD] = {.mnemonic = "mmad",
                 .form = OPERANDS_MMAD,
                 .pipe = PIPE_M,
                 .sources = 2,
                 .optional_source = "bias",
                 .dtypes = FACTORS,
                 .modifiers = SET_OF(MODIFIER_ACCUMULATE),
                 .summary = "dst[m, n] = a[m, k] * b[k, n], added to dst if accumulating, "
                            "else to the bias row"},
    [OP_VADD] = VECTOR_OP("vadd", OPERANDS_UNIFORM, 2, NUMBERS, "dst = a + b"),
    [OP_VSUB] = VECTOR_OP("vsub", OPERANDS_UNIFORM, 2, NUMBERS, "dst = a - b"),
    [OP_VMUL] = VECTOR_OP("vmul", OPERANDS_UNIFORM, 2, NUMBERS, "dst = a * b"),
    [OP_VDIV] = VECTOR_OP("vdiv", OPERANDS_UNIFORM, 2, WIDE_FLOATS, "dst = a / b"),
    [OP_VMAX] = VECTOR_OP("vmax", OPERANDS_UNIFORM, 2, NUMBERS, "dst = the larger of a and b"),
    [OP_VMIN] = VECTOR_OP("vmin", OPERANDS_UNIFORM, 2, NUMBERS, "dst = the smaller of a and b"),
    [OP_VAND] =
        VECTOR_OP("vand", OPERANDS_MASK, 2, WORDS, "dst = the bits of a that the int32 b has"),
    [OP_VABS] = VECTOR_OP("vabs", OPERANDS_UNIFORM, 1, NUMBERS, "dst = the magnitude of a"),
    [OP_VEXP] = VECTOR_OP("vexp", OPERANDS_UNIFORM, 1, WIDE_FLOATS, "dst = exp(a)"),
    [OP_VLN] = VECTOR_OP("vln", OPERANDS_UNIFORM, 1, WIDE_FLOATS, "dst = ln(a)"),
    [OP_VSQRT] = VECTOR_OP("vsqrt", OPERANDS_UNIFORM, 1, WIDE_FLOATS, "dst = sqrt(a)"),
    [OP_VRSQRT] = VECTOR_OP("vrsqrt", OPERANDS_UNIFORM, 1, WIDE_FLOATS, "dst = 1 / sqrt(a)"),
    [OP_VLT] = VECTOR_OP("vlt", OPERANDS_COMPARE, 2, NUMBERS, "dst = a < b, as int8 0 or 1"),
    [OP_VLE] = VECTOR_OP("vle", OPERANDS_COMPARE, 2, NUMBERS, "dst = a <= b, as int8 0 or 1"),
    [OP_VGT] = VECTOR_OP("vgt", OPERANDS_COMPARE, 2, NUMBERS, "dst = a > b, as int8 0 or 1"),
    [OP_VGE] = VECTOR_OP("vge", OPERANDS_COMPARE, 2, NUMBERS, "dst = a >= b, as int8 0 or 1"),
    [OP_VEQ] = VECTOR_OP("veq", OPERANDS_COMPARE, 2, NUMBERS, "dst = a == b, as int8 0 or 1"),
    [OP_VNE] = VECTOR_OP("vne", OPERANDS_COMPARE, 2, NUMBERS, "dst = a != b, as int8 0 or 1"),
    [OP_VSELECT] = VECTOR_OP("vselect", OPERANDS_SELECT, 3, ANY_DTYPE,
                             "dst = b where the int8 a is not 0, else c"),
    [OP_VCAST] = {.mnemonic = "vcast",
                  .form = OPERANDS_CAST,
                  .pipe = PIPE_V,
                  .sources = 1,
                  .dtypes = ANY_DTYPE,
                  .modifiers = SET_OF(MODIFIER_SATURATE),
                  .summary = "dst = a in dst's type, rounded by the given mode"},
    [OP_VCOPY] = VECTOR_OP("vcopy", OPERANDS_UNIFORM, 1, ANY_DTYPE,
                           "dst = a; strides of 0 make it a broadcast"),
    [OP_VFILL] = VECTOR_OP("vfill", OPERANDS_FILL, 1, ANY_DTYPE, "dst = the number a"),
    [OP_VIOTA] =
        VECTOR_OP("viota", OPERANDS_IOTA, 1, ANY_DTYPE, "dst = the int32 number a plus the column"),
    [OP_VSUM] = VECTOR_OP("vsum", OPERANDS_REDUCE, 1, NUMBERS, "dst = the sum of each row of a"),
    [OP_VAMAX] =
        VECTOR_OP("vamax", OPERANDS_REDUCE, 1, NUMBERS, "dst = the largest of each row of a"),
    [OP_VAMIN] =
        VECTOR_OP("vamin", OPERANDS_REDUCE, 1, NUMBERS, "dst = the smallest of each row of a"),
    [OP_VGATHER] = VECTOR_OP("vgather", OPERANDS_GATHER, 1, ANY_DTYPE,
                             "dst = a, with any element-aligned addresses and strides; slow"),
    [OP_VTRANSPOSE] = VECTOR_OP("vtranspose", OPERANDS_TRANSPOSE, 1, ANY_DTYPE,
                                "dst = a with its rows and columns swapped"),
    [OP_SET_FLAG] = {.mnemonic = "set_flag",
                     .form = OPERANDS_FLAG,
                     .summary = "sets the flag once the earlier work of pipe FROM has ended"},
    [OP_WAIT_FLAG] = {.mnemonic = "wait_flag",
                      .form = OPERANDS_FLAG,
                      .summary = "holds pipe TO until the flag is set, then clears it"},
    [OP_BARRIER] = {.mnemonic = "barrier",
                    .form = OPERANDS_BARRIER,
                    .summary = "later work of the pipe, or of ALL, waits for its earlier work"},
    [OP_SIGNAL] = {.mnemonic = "signal",
                   .form = OPERANDS_SIGNAL,
                   .summary = "once the earlier work of the pipe, or of ALL, has ended, releases "
                              "the tasks that wait for this signal"},
};

enum {
    KEEPS_ORDER = SET_OF(ND_TO_ND) | SET_OF(NZ_TO_NZ),
    TRANSPOSES = SET_OF(MODIFIER_TRANSPOSE),
    ADDS = SET_OF(MODIFIER_ATOMIC_ADD),
    RECTIFIES = SET_OF(MODIFIER_RELU),
};

#define PATH(source, destination, kind, its_pipe, ...)                                  \
    {                                                                                   \
        .from = (source), .to = (destination), .core_kind = (kind), .pipe = (its_pipe), \
        __VA_ARGS__                                                                     \
    }

const MovePath move_paths[MOVE_PATH_COUNT] = {
    PATH(SPACE_GM, SPACE_L1, CORE_CUBE, PIPE_MTE2, .reorders = KEEPS_ORDER | SET_OF(ND_TO_NZ)),
    PATH(SPACE_GM, SPACE_L0A, CORE_CUBE, PIPE_MTE2, .reorders = KEEPS_ORDER),
    PATH(SPACE_GM, SPACE_L0B, CORE_CUBE, PIPE_MTE2, .reorders = KEEPS_ORDER),
    PATH(SPACE_L1, SPACE_L0A, CORE_CUBE, PIPE_MTE1, .reorders = KEEPS_ORDER,
         .modifiers = TRANSPOSES),
    PATH(SPACE_L1, SPACE_L0B, CORE_CUBE, PIPE_MTE1, .reorders = KEEPS_ORDER,
         .modifiers = TRANSPOSES),
    PATH(SPACE_L1, SPACE_BIAS, CORE_CUBE, PIPE_MTE1, .reorders = SET_OF(ND_TO_ND),
         .conversion = CONVERT_WIDEN),
    PATH(SPACE_L1, SPACE_SCALE, CORE_CUBE, PIPE_FIX, .reorders = SET_OF(ND_TO_ND)),
    PATH(SPACE_L0C, SPACE_GM, CORE_CUBE, PIPE_FIX, .reorders = SET_OF(NZ_TO_ND) | SET_OF(NZ_TO_NZ),
         .modifiers = RECTIFIES | ADDS, .conversion = CONVERT_FIXPIPE),
    PATH(SPACE_L0C, SPACE_L1, CORE_CUBE, PIPE_FIX, .reorders = SET_OF(NZ_TO_NZ),
         .modifiers = RECTIFIES, .conversion = CONVERT_FIXPIPE),
    PATH(SPACE_L1, SPACE_GM, CORE_CUBE, PIPE_MTE3, .reorders = KEEPS_ORDER | SET_OF(NZ_TO_ND),
         .modifiers = ADDS),
    PATH(SPACE_GM, SPACE_UB, CORE_VECTOR, PIPE_MTE2,
         .reorders = SET_OF(ND_TO_ND) | SET_OF(NZ_TO_ND)),
    PATH(SPACE_UB, SPACE_GM, CORE_VECTOR, PIPE_MTE3,
         .reorders = SET_OF(ND_TO_ND) | SET_OF(ND_TO_NZ), .modifiers = ADDS),
};

enum {
    FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES,
    ACCUMULATOR_ROW_BYTES = L0C_STRIP_COLS * 4,
};

#define LOCAL_SPACE(name, kind, alignment, row)                               \
    {                                                                         \
        .title = (name), .core_kind = (kind), .alignment_bytes = (alignment), \
        .nz_row_bytes = (row)                                                 \
    }

const SpaceInfo space_table[SPACE_COUNT] = {
    [SPACE_NONE] = {.title = "nothing"},
    [SPACE_IMMEDIATE] = {.title = "a number"},
    [SPACE_GM] = {.title = "GM", .nz_row_bytes = BLOCK_BYTES},
    [SPACE_L1] = LOCAL_SPACE("L1", CORE_CUBE, BLOCK_BYTES, BLOCK_BYTES),
    [SPACE_L0A] = LOCAL_SPACE("L0A", CORE_CUBE, FRACTAL_BYTES, BLOCK_BYTES),
    [SPACE_L0B] = LOCAL_SPACE("L0B", CORE_CUBE, FRACTAL_BYTES, BLOCK_BYTES),
    [SPACE_L0C] = LOCAL_SPACE("L0C", CORE_CUBE, ACCUMULATOR_ROW_BYTES, ACCUMULATOR_ROW_BYTES),
    [SPACE_BIAS] = LOCAL_SPACE("BIAS", CORE_CUBE, ACCUMULATOR_ROW_BYTES, BLOCK_BYTES),
    [SPACE_SCALE] = LOCAL_SPACE("SCALE", CORE_CUBE, ACCUMULATOR_ROW_BYTES, BLOCK_BYTES),
    [SPACE_UB] = LOCAL_SPACE("UB", CORE_VECTOR, BLOCK_BYTES, BLOCK_BYTES),
};

const EnumSet core_pipes[CORE_KIND_COUNT] = {
    [CORE_CUBE] = SET_OF(PIPE_MTE2) | SET_OF(PIPE_MTE1) | SET_OF(PIPE_M) | SET_OF(PIPE_FIX) |
                  SET_OF(PIPE_MTE3),
    [CORE_VECTOR] = SET_OF(PIPE_MTE2) | SET_OF(PIPE_V) | SET_OF(PIPE_MTE3),
};

const char *const modifier_names[MODIFIER_COUNT] = {
    [MODIFIER_TRANSPOSE] = "transpose",   [MODIFIER_RELU] = "relu",
    [MODIFIER_ATOMIC_ADD] = "atomic_add", [MODIFIER_ACCUMULATE] = "accumulate",
    [MODIFIER_SATURATE] = "saturate",
};

const char *const reorder_names[REORDER_COUNT] = {
    [ND_TO_ND] = "ND to ND",
    [ND_TO_NZ] = "ND to NZ",
    [NZ_TO_ND] = "NZ to ND",
    [NZ_TO_NZ] = "NZ to NZ",
};

ShortText enum_set_text(EnumSet set, const char *const *names, size_t count)
{
    ShortText out = {""};
    set &= SET_OF(count) - 1;
    for (uint32_t member = 0; member < count; member++) {
        if (!set_has(set, member))
            continue;
        const size_t used = strlen(out.text);
        const bool last = set >> member == 1;
        const char *separator = last ? " or " : ", ";
        snprintf(out.text + used, sizeof out.text - used, "%s%s", used ? separator : "",
                 names[member]);
    }
    return out;
}

EnumSet instr_modifiers(const Instr *instr)
{
    return (EnumSet)instr->transpose << MODIFIER_TRANSPOSE | (EnumSet)instr->relu << MODIFIER_RELU |
           (EnumSet)instr->atomic_add << MODIFIER_ATOMIC_ADD |
           (EnumSet)instr->accumulate << MODIFIER_ACCUMULATE |
           (EnumSet)instr->saturate << MODIFIER_SATURATE;
}

void instr_set_modifier(Instr *instr, Modifier modifier)
{
    bool *const switches[MODIFIER_COUNT] = {
        [MODIFIER_TRANSPOSE] = &instr->transpose,   [MODIFIER_RELU] = &instr->relu,
        [MODIFIER_ATOMIC_ADD] = &instr->atomic_add, [MODIFIER_ACCUMULATE] = &instr->accumulate,
        [MODIFIER_SATURATE] = &instr->saturate,
    };
    *switches[modifier] = true;
}

const MovePath *move_path(Space from, Space to)
{
    for (size_t i = 0; i < MOVE_PATH_COUNT; i++)
        if (move_paths[i].from == from && move_paths[i].to == to)
            return &move_paths[i];
    return NULL;
}

const char *operand_stride_name(const Operand *operand, Dim dim)
{
    static const char *const names[DIM_COUNT] = {"plane", "row", "col"};
    return dim == DIM_COL && operand->nz ? "strip" : names[dim];
}

int64_t operand_packed_stride(const Operand *operand, const int64_t extent[DIM_COUNT], Dim dim)
{
    const int64_t most = INT64_C(1) << 48; // the extents may not have been verified yet
    const int64_t rows = clamp_i64(extent[DIM_ROW], 1, most);
    const int64_t row_bytes = clamp_i64(extent[DIM_COL], 1, most) * dtype_bytes(operand->dtype);
    if (operand->nz) {
        const int64_t width_bytes = space_table[operand->space].nz_row_bytes;
        if (dim == DIM_PLANE)
            return mul_saturating(ceil_div(row_bytes, width_bytes), operand->stride_bytes[DIM_COL]);
        return dim == DIM_ROW ? width_bytes : round_up(rows, FRACTAL_ROWS) * width_bytes;
    }
    if (dim == DIM_PLANE)
        return mul_saturating(rows, operand->stride_bytes[DIM_ROW]);
    if (dim == DIM_ROW)
        return space_is_local(operand->space) ? round_up(row_bytes, BLOCK_BYTES) : row_bytes;
    return dtype_bytes(operand->dtype);
}

const char *operand_title(const Instr *instr, const Operand *operand)
{
    static const char *const sources[MAX_SOURCES] = {"source a", "source b", "source c"};
    const OpcodeInfo *info = &opcode_table[instr->op];
    if (operand == &instr->dst)
        return "the destination";
    const ptrdiff_t index = operand - instr->src;
    if (index == info->sources && info->optional_source)
        return info->optional_source;
    return info->sources == 1 && index == 0 ? "the source" : sources[index];
}
