// The instruction set: what one cube or vector core executes.
//
// An instruction works on a block of [planes, rows, cols] elements, and each operand says where
// those lie. Extents are exact: padding is never read or written, and only timing rounds up.
#pragma once

#include "base/tensor/numeric.h"
#include "base/tensor/tensor.h"

typedef enum { CORE_CUBE, CORE_VECTOR, CORE_KIND_COUNT } CoreKind;

typedef enum {
    PIPE_MTE2, // GM to the core
    PIPE_MTE1, // L1 to L0A, L0B and the bias table
    PIPE_M,    // the cube
    PIPE_FIX,  // out of L0C, and L1 to the scale table
    PIPE_V,    // the vector unit
    PIPE_MTE3, // UB or L1 to GM
    PIPE_COUNT,
    PIPE_ALL = PIPE_COUNT, // for barrier and signal
} Pipe;

typedef enum {
    SPACE_NONE, // an absent operand
    SPACE_IMMEDIATE,
    SPACE_GM,
    SPACE_L1,
    SPACE_L0A,
    SPACE_L0B,
    SPACE_L0C,
    SPACE_BIAS,
    SPACE_SCALE,
    SPACE_UB,
    SPACE_COUNT,
    SPACE_FIRST_LOCAL = SPACE_L1,
} Space;

typedef enum { DIM_PLANE, DIM_ROW, DIM_COL, DIM_COUNT } Dim;
enum { DIM_M = DIM_PLANE, DIM_K = DIM_ROW, DIM_N = DIM_COL }; // the extents of an mmad

enum {
    L0C_STRIP_COLS = 16, // an accumulator's strips are 16 elements, 64 bytes, wide
    MAX_SOURCES = 3,
    OPERAND_COUNT = 1 + MAX_SOURCES, // with the destination
};

// FixPipe keeps the sign, the exponent and ten fraction bits of an fp32 scale.
#define FIXPIPE_SCALE_MASK 0xFFFFE000U

// Element (p, r, c) lies at address + p * stride[PLANE] + r * stride[ROW] + column(c), where
//   column(c) = c * stride[COL]                          in ND order, and
//   column(c) = c / W * stride[COL] + c % W * its size   in NZ order, W = stride[ROW] / its size.
// Strides are never negative. A source may repeat elements with a stride of 0.
typedef struct {
    union {
        int64_t address;      // in bytes; in GM, from the start of argument `arg`
        uint64_t number_bits; // SPACE_IMMEDIATE: see immediate_operand and operand_number
    };
    int64_t stride_bytes[DIM_COUNT];
    uint32_t arg;
    Space space : 8;
    DType dtype : 8;
    bool nz;
    NumberKind number_kind : 8;
} Operand;

// A float dtype rounds the number. An integer dtype must hold it, which the verifier checks.
static inline Operand immediate_operand(Number number, DType dtype)
{
    number = dtype_is_float(dtype) ? number_round(number, dtype) : number_as_integer(number);
    return (Operand){.number_bits = number.bits,
                     .number_kind = (uint8_t)number.kind,
                     .space = SPACE_IMMEDIATE,
                     .dtype = (uint8_t)dtype};
}

static inline Number operand_number(const Operand *immediate)
{
    return (Number){.bits = immediate->number_bits, .kind = immediate->number_kind};
}

typedef enum {
    // dst = src0, along a path of the chip. Columns are contiguous (or NZ) on both sides; either
    // side may be NZ where the path converts. With `transpose`, src0 is [cols, rows]. Out of L0C,
    // dst = cast(relu(src0 * src1)), rounding to even and saturating integers; src1 is an optional
    // fp32 scale: an immediate, or a row in SPACE_SCALE whose column stride may be 0. L1 to the
    // bias table may widen fp16 to fp32.
    OP_MOVE,
    // dst[m, n] = start + src0[m, k] * src1[k, n], in ascending k, all three in NZ order. `start`
    // is dst if `accumulate`, else the row src2 of the bias table if present, else 0.
    OP_MMAD,

    // Vector operations, on UB in ND order. Rows start on BLOCK_BYTES boundaries and columns are
    // contiguous, or repeat one element (stride 0). Any source may be an immediate. dst may be
    // exactly a source, and otherwise overlaps none. Arithmetic is on fp16, fp32 or int32.
    OP_VADD,
    OP_VSUB,
    OP_VMUL,
    OP_VDIV,
    OP_VMAX,
    OP_VMIN,
    OP_VAND, // the bits of a 4-byte src0 and an int32 src1
    OP_VABS,
    OP_VEXP,
    OP_VLN,
    OP_VSQRT,
    OP_VRSQRT,
    OP_VLT, // comparisons give int8 0 or 1
    OP_VLE,
    OP_VGT,
    OP_VGE,
    OP_VEQ,
    OP_VNE,
    OP_VSELECT, // src0 (int8) ? src1 : src2, of any dtype
    OP_VCAST,   // between any dtypes, with `rounding` and `saturate`
    OP_VCOPY,   // also broadcasts
    OP_VFILL,   // src0 is an immediate
    OP_VIOTA,   // the int32 immediate src0 plus the column, cast to dst's dtype
    OP_VSUM,    // the three reductions fold src0's columns: dst has one
    OP_VAMAX,
    OP_VAMIN,
    OP_VGATHER,    // a copy with any element-aligned addresses and strides on both sides; slow
    OP_VTRANSPOSE, // src0 is [planes, cols, rows]

    OP_SET_FLAG,  // on `pipe`, once its earlier work has ended, for `to_pipe`
    OP_WAIT_FLAG, // holds `to_pipe` until that flag is set, and clears it
    OP_BARRIER,   // later work on `pipe` waits for the end of its earlier work
    OP_SIGNAL,    // once earlier work on `pipe` has ended, releases the tasks that wait for `id`
    OP_COUNT
} Opcode;

// Fields that an opcode does not use are zero.
typedef struct {
    Opcode op : 8;
    Pipe pipe : 8, to_pipe : 8; // of the four ordering instructions; see instr_pipe for the rest
    Rounding rounding : 8;
    bool saturate, transpose, relu, atomic_add, accumulate;
    uint32_t id;   // of a flag, or of a signal: a routine numbers its signals 1, 2, ... in order
    uint32_t site; // index into the program's sites
    int64_t extent[DIM_COUNT];
    Operand dst, src[MAX_SOURCES];
} Instr;

extern const char *const core_kind_names[CORE_KIND_COUNT]; // cube, vector
extern const char *const pipe_names[PIPE_COUNT + 1];       // MTE2, ..., ALL
extern const char *const space_names[SPACE_COUNT];         // gm, l1, ...

const char *opcode_mnemonic(Opcode op);

// The pipe whose queue the instruction enters. A move must be along a legal path.
Pipe instr_pipe(const Instr *instr);

// The [planes, rows, cols] that an operand of `instr` (a pointer into it) spans.
void instr_operand_extent(const Instr *instr, const Operand *operand, int64_t extent[DIM_COUNT]);

// Tells whether `later`, on the same pipe, may follow `earlier` into the same bytes with no
// barrier. Only mmads into one accumulator of `chaining_fractals` or more may: with fewer, the
// later one reaches a fractal before the earlier one's sum has landed there.
bool instr_chains_after(const Instr *later, const Instr *earlier, int64_t chaining_fractals);

// Whether FixPipe can turn an accumulator into `out`, scaling it or not.
bool fixpipe_converts(DType accumulator, DType out, bool scaled);

static inline bool space_is_local(Space space)
{
    return space >= SPACE_FIRST_LOCAL;
}

static inline bool opcode_orders(Opcode op)
{
    return op >= OP_SET_FLAG;
}

// The operand that lies in GM, or NULL. Only moves have one.
static inline const Operand *instr_gm_operand(const Instr *instr)
{
    if (instr->dst.space == SPACE_GM)
        return &instr->dst;
    return instr->src[0].space == SPACE_GM ? &instr->src[0] : NULL;
}
