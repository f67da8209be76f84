// This is the instruction set that one cube or vector core executes.
//
// An instruction works on a block of [planes, rows, cols] elements, and each operand says where
// those lie. Extents are exact: padding is never read or written, and only timing rounds up.
#pragma once

#include "base/tensor/numeric.h"
#include "isa/routes.h"

typedef enum { DIM_PLANE, DIM_ROW, DIM_COL, DIM_COUNT } Dim;
enum { DIM_M = DIM_PLANE, DIM_K = DIM_ROW, DIM_N = DIM_COL }; // They index an mmad's extents.

enum {
    MAX_SOURCES = 3,
    OPERAND_COUNT = 1 + MAX_SOURCES, // The destination counts too.
};

// FixPipe keeps the sign, the exponent and ten fraction bits of an fp32 scale.
#define FIXPIPE_SCALE_MASK 0xFFFFE000U

// Element (p, r, c) lies at address + p * stride[PLANE] + r * stride[ROW] + column(c), where
//   column(c) = c * stride[COL]                          in ND order, and
//   column(c) = c / W * stride[COL] + c % W * its size   in NZ order, W = stride[ROW] / its size.
// Strides are never negative. A source may repeat elements with a stride of 0.
typedef struct {
    union {
        int64_t address;      // It is in bytes, and in GM counts from the start of argument `arg`.
        uint64_t number_bits; // immediate_operand and operand_number keep an immediate here.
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

// Fields that an opcode does not use are zero.
typedef struct {
    Opcode op : 8;
    Pipe pipe : 8, to_pipe : 8; // Only the ordering instructions state them. See instr_pipe.
    Rounding rounding : 8;
    bool saturate, transpose, relu, atomic_add, accumulate;
    uint32_t id;   // It names a flag or a signal. A routine numbers its signals 1, 2, ... in order.
    uint32_t site; // It indexes the program's sites.
    int64_t extent[DIM_COUNT];
    Operand dst, src[MAX_SOURCES];
} Instr;

// Returns the pipe whose queue the instruction enters. A move must be along a legal path.
Pipe instr_pipe(const Instr *instr);

// Finds the [planes, rows, cols] that an operand of `instr` (a pointer into it) spans.
void instr_operand_extent(const Instr *instr, const Operand *operand, int64_t extent[DIM_COUNT]);

// Tells whether `later`, on the same pipe, may follow `earlier` into the same bytes with no
// barrier. Only mmads into one accumulator of `chaining_fractals` or more may: with fewer, the
// later one reaches a fractal before the earlier one's sum has landed there.
bool instr_chains_after(const Instr *later, const Instr *earlier, int64_t chaining_fractals);

// Tells whether FixPipe can turn an accumulator into `out`, scaling it or not.
bool fixpipe_converts(DType accumulator, DType out, bool scaled);

EnumSet instr_modifiers(const Instr *instr);
void instr_set_modifier(Instr *instr, Modifier modifier);

// Returns the stride that packs an operand of this extent, given its strides of the dimensions
// within: columns and rows come before planes. Local rows and NZ strips are padded as the hardware
// needs.
int64_t operand_packed_stride(const Operand *operand, const int64_t extent[DIM_COUNT], Dim dim);

// Returns "plane", "row", and "col" or, in NZ order, "strip".
const char *operand_stride_name(const Operand *operand, Dim dim);

// Returns a name such as "the destination" or "source a".
const char *operand_title(const Instr *instr, const Operand *operand);

static inline Reorder move_reorder(const Instr *move)
{
    if (move->src[0].nz)
        return move->dst.nz ? NZ_TO_NZ : NZ_TO_ND;
    return move->dst.nz ? ND_TO_NZ : ND_TO_ND;
}

// These two need a move along a legal path.
bool move_converts_by_row(const Instr *move);
Route move_route(const Instr *move);

// Returns the operand that lies in GM, or NULL. Only moves have one.
static inline const Operand *instr_gm_operand(const Instr *instr)
{
    if (instr->dst.space == SPACE_GM)
        return &instr->dst;
    return instr->src[0].space == SPACE_GM ? &instr->src[0] : NULL;
}
