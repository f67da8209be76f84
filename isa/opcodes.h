// One table describes the opcodes. The verifier, the text form, the instruction-level Lua and the
// reference page all read it, so a new instruction costs a row here, its meaning and its cost.
#pragma once

#include "isa/cores.h"

typedef enum {
    // dst = src0, along a path of the chip. Columns are contiguous (or NZ) on both sides; either
    // side may be NZ where the path converts. With `transpose`, src0 is [cols, rows]. Out of L0C,
    // dst = cast(relu(src0 * src1)), rounding to even and saturating integers; src1 is an optional
    // fp32 scale: an immediate, or a row in SPACE_SCALE whose column stride may be 0. L1 to the
    // bias table may widen fp16 to fp32.
    OP_MOVE,
    // It is a move whose rows in GM are chosen by indices. instr.h describes its operands.
    OP_INDEXED_MOVE,
    // The scalar unit copies src0, or an immediate, an element at a time. Either side may be in UB
    // or GM, in ND order, with any element-aligned addresses and strides.
    OP_SCOPY,
    // The scalar unit scans each row of src0 in UB, in passes at distances 1, 2, 4, ... A pass
    // combines each element with the one that lay so far before it when the pass began.
    OP_SCUMSUM,
    OP_SCUMPROD,
    // These four are lookups, in which indices choose columns within each row. instr.h describes
    // their operands.
    OP_SOFFSETS,
    OP_VLOOKUP,
    OP_SGATHER,
    OP_SSCATTER,
    // dst[m, n] = start + src0[m, k] * src1[k, n], in ascending k, all three in NZ order. `start`
    // is dst if `accumulate`, else the row src2 of the bias table if present, else 0. With
    // `padded`, the chip is given m in whole fractals, and nothing uses the rows that this adds.
    OP_MMAD,

    // Vector operations work on UB in ND order. Rows start on BLOCK_BYTES boundaries and columns
    // are contiguous, or repeat one element (stride 0). Any source may be an immediate. dst may be
    // exactly a source, and otherwise overlaps none. Arithmetic is on fp16, fp32, int16 or
    // int32.
    OP_VADD,
    OP_VSUB,
    OP_VMUL,
    OP_VDIV,
    OP_VMAX,
    OP_VMIN,
    OP_VMADD,  // It rounds src0 * src1 to fp32, and then adds src2.
    OP_VROUND, // It gives a whole fp32, by `rounding`.
    OP_VAND,
    OP_VOR,
    OP_VNOT,
    OP_VSHL, // A signed integer keeps its sign bit.
    OP_VSHR, // A signed integer repeats its sign bit.
    OP_VABS,
    OP_VEXP,
    OP_VLN,
    OP_VSQRT,
    OP_VRSQRT,
    OP_VLT, // Comparisons give 0 or 1, as int8 or bool.
    OP_VLE,
    OP_VGT,
    OP_VGE,
    OP_VEQ,
    OP_VNE,
    OP_VSELECT, // It gives src0 ? src1 : src2, of any dtype.
    OP_VCAST,   // It converts between any dtypes, with `rounding` and `saturate`.
    OP_VCOPY,   // It also broadcasts.
    OP_VFILL,   // src0 is an immediate.
    OP_VIOTA,   // It gives the int32 immediate src0 plus the column, cast to dst's dtype.
    OP_VSUM,    // The reductions fold src0's columns: dst has one.
    OP_VAMAX,
    OP_VAMIN,
    OP_VPROD,
    OP_VARGMAX, // These give the first column that has the extreme, or the first NaN.
    OP_VARGMIN,
    // These two order records by falling key, and keep equal keys in the order of their columns.
    // Keys compare by sign and magnitude: the zeros are equal, and a NaN lies beyond its infinity.
    OP_VSORT32,    // It makes records of keys (src0) and payloads (src1), and sorts each run.
    OP_VMERGE4,    // It merges each four neighbouring runs of src1 records into one.
    OP_VCOMPACT,   // It keeps every src2-th column of src0, from column src1.
    OP_VGATHER,    // It copies slowly, with any element-aligned addresses and strides.
    OP_VTRANSPOSE, // src0 is [planes, cols, rows].
    // It stands for doing nothing: dst is taken for data with whatever it held. It takes no time,
    // and writes zeros that count as undefined.
    OP_VUNDEF,

    OP_SET_FLAG,  // It fires on `pipe`, once its earlier work has ended, for `to_pipe`.
    OP_WAIT_FLAG, // It holds `to_pipe` until that flag is set, and clears it.
    OP_BARRIER,   // Later work on `pipe` waits for the end of its earlier work.
    OP_SIGNAL,    // Once earlier work on `pipe` has ended, it releases the waiters for `id`.
    // Once earlier work on `pipe` has ended, it reports to counter `id` of the cores that `mode`
    // reaches. A counter goes up once each of the cores that reach it has reported.
    OP_CROSS_SET,
    OP_CROSS_WAIT, // It holds the scalar unit until its core's counter `id` can go down by one.
    OP_COUNT
} Opcode;

// A record has its key in its first bytes and an int32 payload in its last four. An operand of
// records has the key's dtype, so a record takes two fp32 columns or four fp16 ones. The last run
// of a row may be short.
enum { RECORD_BYTES = 8, SORT_RUN_RECORDS = 32, MERGE_WAYS = 4, MAX_MERGE_RUN_RECORDS = 4095 };

enum { INDEX_DTYPES = SET_OF(DTYPE_INT16) | SET_OF(DTYPE_INT32) | SET_OF(DTYPE_INT64) };

// A comparison gives one of these, and a selection takes one.
enum { CONDITION_DTYPES = SET_OF(DTYPE_INT8) | SET_OF(DTYPE_BOOL) };

// A store to GM can add these to what is there.
enum {
    ATOMIC_ADD_DTYPES = SET_OF(DTYPE_FP16) | SET_OF(DTYPE_BF16) | SET_OF(DTYPE_FP32) |
                        SET_OF(DTYPE_INT8) | SET_OF(DTYPE_INT16) | SET_OF(DTYPE_INT32)
};

// A form says how an opcode's operands relate. "The type" is the one that OpcodeInfo.dtypes
// restricts.
typedef enum {
    OPERANDS_MOVE,
    OPERANDS_INDEXED_MOVE,
    OPERANDS_MMAD,
    OPERANDS_UNIFORM,    // dst and every source have the type.
    OPERANDS_MASK,       // dst and src0 have the type; src1 has too, or is int32 beside fp32.
    OPERANDS_SHIFT,      // All three have the type; src1 is an immediate, from 0 to its width.
    OPERANDS_COMPARE,    // The sources have the type; dst is int8 or bool.
    OPERANDS_SELECT,     // src0 is a condition; dst, src1 and src2 have the type.
    OPERANDS_CAST,       // src0 has the type; dst has any.
    OPERANDS_FILL,       // dst and the immediate src0 have the type.
    OPERANDS_IOTA,       // dst has the type; src0 is an int32 immediate.
    OPERANDS_REDUCE,     // src0 has the type, and dst too or its accumulator; dst has one column.
    OPERANDS_ARG_REDUCE, // src0 has the type; dst is int32, and has one column.
    OPERANDS_SORT,       // src0 has the type, and src1 is int32; dst has a record for each column.
    OPERANDS_MERGE,      // dst and src0 are records of the type; src1 is an int32 immediate.
    OPERANDS_COMPACT,    // dst and src0 have the type; src1 and src2 are int32 immediates.
    OPERANDS_GATHER,     // It is as OPERANDS_UNIFORM, with free strides.
    OPERANDS_TRANSPOSE,  // It is as OPERANDS_UNIFORM, with src0's rows and columns swapped.
    OPERANDS_OFFSETS,    // dst and the immediate src1 are int32; src0 holds indices of the type.
    OPERANDS_LOOKUP,     // dst and src0 have the type; src1 chooses among src0's columns.
    OPERANDS_SCATTER,    // dst and src0 have the type; src1 chooses among dst's columns.
    OPERANDS_FLAG,       // It states `pipe`, `to_pipe` and `id`.
    OPERANDS_BARRIER,    // It states `pipe`.
    OPERANDS_SIGNAL,     // It states `pipe` and `id`.
    OPERANDS_CROSS_SET,  // It states `mode`, `pipe` and `id`.
    OPERANDS_CROSS_WAIT, // It states `id`.
} OperandForm;

// A modifier is one of the switches of an Instr.
typedef enum {
    MODIFIER_TRANSPOSE,
    MODIFIER_RELU,
    MODIFIER_ATOMIC_ADD,
    MODIFIER_ACCUMULATE,
    MODIFIER_SATURATE,
    MODIFIER_SKIP_NEGATIVE,
    MODIFIER_MULTIPLY,
    MODIFIER_UNIT_FLAG,
    MODIFIER_BY_ROW,
    MODIFIER_SERIAL,
    MODIFIER_PADDED,
    MODIFIER_COUNT
} Modifier;

extern const char *const modifier_names[MODIFIER_COUNT];

typedef struct {
    const char *mnemonic;
    OperandForm form;
    Pipe pipe;                   // A path or the instruction itself may name another.
    uint32_t sources;            // It needs so many.
    const char *optional_source; // It may take one more of this name, unless that is NULL.
    EnumSet dtypes, modifiers;
    // These sources, by number, hold indices that it checks with bound_index. A run without values
    // computes them, and executes the instruction on whatever its other sources happen to hold.
    EnumSet index_sources;
    bool rounds; // It takes a rounding mode.
    bool orders; // It moves no data, and only orders other instructions.
    const char *summary;
} OpcodeInfo;

extern const OpcodeInfo opcode_table[OP_COUNT];

static inline const char *opcode_mnemonic(Opcode op)
{
    return opcode_table[op].mnemonic;
}

static inline bool opcode_is_move(Opcode op)
{
    return op == OP_MOVE || op == OP_INDEXED_MOVE;
}

// Its destination has one column.
static inline bool opcode_reduces(Opcode op)
{
    return opcode_table[op].form == OPERANDS_REDUCE || opcode_table[op].form == OPERANDS_ARG_REDUCE;
}

// Returns the elementwise opcode that joins two partial results of an OPERANDS_REDUCE opcode.
static inline Opcode opcode_combining(Opcode reduction)
{
    if (reduction == OP_VSUM || reduction == OP_VPROD)
        return reduction == OP_VSUM ? OP_VADD : OP_VMUL;
    return reduction == OP_VAMAX ? OP_VMAX : OP_VMIN;
}

// It is one of the instructions that sort and compact, which move elements along a row.
static inline bool opcode_reorders_rows(Opcode op)
{
    const OperandForm form = opcode_table[op].form;
    return form == OPERANDS_SORT || form == OPERANDS_MERGE || form == OPERANDS_COMPACT;
}

static inline bool opcode_looks_up(Opcode op)
{
    const OperandForm form = opcode_table[op].form;
    return form == OPERANDS_OFFSETS || form == OPERANDS_LOOKUP || form == OPERANDS_SCATTER;
}

static inline bool opcode_orders(Opcode op)
{
    return opcode_table[op].orders;
}
