#include "isa/opcodes.h"

enum {
    WIDE_FLOATS = SET_OF(DTYPE_FP16) | SET_OF(DTYPE_FP32), // bf16 is only cast and moved.
    NUMBERS = WIDE_FLOATS | SET_OF(DTYPE_INT16) | SET_OF(DTYPE_INT32),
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
    [OP_INDEXED_MOVE] = {.mnemonic = "indexed_move",
                         .form = OPERANDS_INDEXED_MOVE,
                         .sources = 2,
                         .optional_source = "table",
                         .dtypes = ANY_DTYPE,
                         .modifiers = SET_OF(MODIFIER_ATOMIC_ADD) | SET_OF(MODIFIER_SKIP_NEGATIVE),
                         .index_sources = SET_OF(1) | SET_OF(2),
                         .summary = "dst = a, where the indices b choose the rows in GM, directly "
                                    "or through a block table"},
    [OP_SCOPY] = {.mnemonic = "scopy",
                  .form = OPERANDS_GATHER,
                  .pipe = PIPE_S,
                  .sources = 1,
                  .dtypes = ANY_DTYPE,
                  .summary = "dst = a, by the scalar unit's loads and stores, in UB or GM"},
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
    [OP_VLT] = VECTOR_OP("vlt", OPERANDS_COMPARE, 2, NUMBERS, "dst = a < b, as 0 or 1"),
    [OP_VLE] = VECTOR_OP("vle", OPERANDS_COMPARE, 2, NUMBERS, "dst = a <= b, as 0 or 1"),
    [OP_VGT] = VECTOR_OP("vgt", OPERANDS_COMPARE, 2, NUMBERS, "dst = a > b, as 0 or 1"),
    [OP_VGE] = VECTOR_OP("vge", OPERANDS_COMPARE, 2, NUMBERS, "dst = a >= b, as 0 or 1"),
    [OP_VEQ] = VECTOR_OP("veq", OPERANDS_COMPARE, 2, NUMBERS, "dst = a == b, as 0 or 1"),
    [OP_VNE] = VECTOR_OP("vne", OPERANDS_COMPARE, 2, NUMBERS, "dst = a != b, as 0 or 1"),
    [OP_VSELECT] = VECTOR_OP("vselect", OPERANDS_SELECT, 3, ANY_DTYPE,
                             "dst = b where the condition a is not 0, else c"),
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
                     .orders = true,
                     .summary = "sets the flag once the earlier work of pipe FROM has ended"},
    [OP_WAIT_FLAG] = {.mnemonic = "wait_flag",
                      .form = OPERANDS_FLAG,
                      .orders = true,
                      .summary = "holds pipe TO until the flag is set, then clears it"},
    [OP_BARRIER] = {.mnemonic = "barrier",
                    .form = OPERANDS_BARRIER,
                    .orders = true,
                    .summary = "later work of the pipe, or of ALL, waits for its earlier work"},
    [OP_SIGNAL] = {.mnemonic = "signal",
                   .form = OPERANDS_SIGNAL,
                   .orders = true,
                   .summary = "once the earlier work of the pipe, or of ALL, has ended, releases "
                              "the tasks that wait for this signal"},
};

const char *const modifier_names[MODIFIER_COUNT] = {
    [MODIFIER_TRANSPOSE] = "transpose",   [MODIFIER_RELU] = "relu",
    [MODIFIER_ATOMIC_ADD] = "atomic_add", [MODIFIER_ACCUMULATE] = "accumulate",
    [MODIFIER_SATURATE] = "saturate",     [MODIFIER_SKIP_NEGATIVE] = "skip_negative",
};
