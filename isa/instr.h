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

// The chip keeps each scale in a word of this size, beside an offset and a mode that go unused
// here.
enum { SCALE_ENTRY_BYTES = 8 };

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

// Returns an immediate that is a whole number from 0 to INT32_MAX, and 0 for any other operand.
static inline int64_t operand_count(const Operand *operand)
{
    const bool is_count = operand->space == SPACE_IMMEDIATE &&
                          operand->number_kind != NUMBER_REAL && operand->number_bits <= INT32_MAX;
    return is_count ? (int64_t)operand->number_bits : 0;
}

// An indexed move of [planes, rows, cols] goes from GM to UB, from GM to L1 in NZ order, or from UB
// to GM, where it may be an atomic add. Its operands are:
//
//   the local side  [planes, rows, cols], as for a plain move.
//   the GM side     [planes, range_rows, cols], in ND or NZ order. This is the range that it may
//                   touch, which linking and the verifier take for what it does touch.
//   src[1]          [planes, 1, rows] indices of int16, int32 or int64, in UB or GM.
//   src[2]          [planes, 1, table_entries] of the same dtypes in GM: a block table, or absent.
//
// The last two take any element-aligned address and strides; planes share them by a stride of 0.
// With t = index[p, r], local row (p, r) pairs with GM row (p, t) or, through a table, with
//   (p, table[p, t / block_rows] * block_rows + t % block_rows).
// An index outside the table, or a row outside the range, is a fault. With `skip_negative`, a
// negative t moves nothing, so a load's destination must have been written before.
//
// Rows go in order, and the last to one place wins. The scalar unit reads the indices and the
// table as it issues the rows; MTE2 or MTE3 moves the data. See operand_pipe.
typedef struct {
    uint32_t range_rows;
    // Unless this is 0, the move has one plane, and the planes of its GM side are pages of so many
    // rows, as in a paged NZ cache. GM row t is then row t % page_rows of page t / page_rows.
    uint32_t page_rows;
    uint32_t block_rows, table_entries; // They are 0 without a table.
} Indexing;

// A lookup of [planes, rows, cols] has that many indices, in UB, and takes any element-aligned
// addresses and strides. Each index must be below `range`, and chooses a column within its own row
// of one operand, which is [planes, rows, length]: a gather's source, or a scatter's destination.
//
// That operand holds the columns from `first` on. Only a scatter's may be a part of the range, and
// indices of other parts are passed over. A scatter goes along each row in order.
//
// vlookup takes byte offsets from the start of the row instead, which soffsets makes of indices.
typedef struct {
    uint32_t range, first, length;
} Lookup;

// Fields that an opcode does not use are zero.
typedef struct {
    Opcode op : 8;
    Rounding rounding : 8;
    bool saturate : 1, transpose : 1, relu : 1, atomic_add : 1, accumulate : 1, skip_negative : 1,
        multiply : 1, unit_flag : 1, padded : 1;
    bool by_row : 1, serial : 1; // These change only the cost. See cost/by_row.h.
    uint32_t site;               // It indexes the program's sites.
    union {
        Indexing indexing;
        Lookup lookup;
        struct { // The ordering instructions state these. See instr_pipe.
            Pipe pipe : 8, to_pipe : 8;
            CrossMode mode : 8;
            // It names a flag, a counter or a signal. A routine numbers its signals 1, 2, ...
            uint32_t id;
        };
    };
    int64_t extent[DIM_COUNT];
    Operand dst, src[MAX_SOURCES];
} Instr;

// The sources come first, and then the destination.
static inline const Operand *instr_operand(const Instr *instr, size_t index)
{
    return index < MAX_SOURCES ? &instr->src[index] : &instr->dst;
}

// Tells whether the destination's old contents show in the result, so that it must have some.
static inline bool instr_keeps_dst(const Instr *instr)
{
    return instr->accumulate || instr->op == OP_SSCATTER ||
           (instr->skip_negative && instr->dst.space != SPACE_GM);
}

// Returns the pipe whose queue the instruction enters. A move must be along a legal path.
Pipe instr_pipe(const Instr *instr);

// Returns the pipe that touches an operand of `instr` (a pointer into it). What the scalar unit
// reads, it has read before any later instruction is issued, so only its writes need a flag from S.
static inline Pipe operand_pipe(const Instr *instr, const Operand *operand)
{
    const bool is_index = operand == &instr->src[1] || operand == &instr->src[2];
    return instr->op == OP_INDEXED_MOVE && is_index ? PIPE_S : instr_pipe(instr);
}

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

// An indexed move makes this many transfers, if it skips none.
static inline int64_t indexed_move_rows(const Instr *move)
{
    return move->extent[DIM_PLANE] * move->extent[DIM_ROW];
}

// Returns the plain move that one of those transfers is, placed at the range's first row.
Instr indexed_move_row(const Instr *move);

// Returns the side of a move or a copy that lies in GM, or NULL. Indices may lie there too.
static inline const Operand *instr_gm_operand(const Instr *instr)
{
    if (instr->dst.space == SPACE_GM)
        return &instr->dst;
    return instr->src[0].space == SPACE_GM ? &instr->src[0] : NULL;
}
