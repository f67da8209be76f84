// A bound instruction is about to execute: its operands have been resolved to host addresses.
#pragma once

#include "isa/instr.h"
#include "sim/values/lookahead.h"

// A view is an operand in host memory. An immediate is one element with strides of 0. In ND order a
// strip is one column, so one formula serves both orders.
typedef struct {
    uint8_t *base; // An absent operand has NULL.
    int64_t plane_bytes, row_bytes, strip_bytes;
    int64_t element_bytes;
    int32_t strip_shift; // A strip has 1 << strip_shift columns.
    DType dtype;
} View;

typedef struct {
    int64_t planes, rows, cols;
} Extent;

// The vectorised instructions work on blocks that fit this.
enum { INSTR_SCRATCH_BYTES = 384 * 1024 };

// Vector loads may run this far past the last element in a local buffer; what they find is unused.
enum { LOCAL_SLACK_BYTES = 64 };

// An index lay outside 0 to `limit` - 1. It was element (plane, row, col) of that source.
typedef struct {
    bool happened;
    uint32_t source;
    int64_t plane, row, col;
    int64_t value, limit;
    int64_t block_rows; // Unless this is 0, `value` is a block, and `limit` is in rows.
} IndexFault;

typedef struct {
    const Instr *instr;
    Extent extent; // It is the instruction's own: m, k and n for an mmad.
    View dst, src[MAX_SOURCES];
    uint8_t *scratch;
    Lookahead *ahead;
    IndexFault *fault; // The first is kept, and ends the run once the instruction has returned.
} BoundInstr;

typedef void InstrFunction(const BoundInstr *bound);

static inline uint8_t *view_at(const View *view, int64_t plane, int64_t row, int64_t col)
{
    const int64_t strip = col >> view->strip_shift;
    return view->base + plane * view->plane_bytes + row * view->row_bytes +
           strip * view->strip_bytes + (col - (strip << view->strip_shift)) * view->element_bytes;
}

// Returns the part from that element on. In NZ order, `col` must start a strip.
static inline View view_from(const View *view, int64_t plane, int64_t row, int64_t col)
{
    View part = *view;
    part.base = view_at(view, plane, row, col);
    return part;
}

static inline View view_dense(void *base, DType dtype, int64_t cols)
{
    const int64_t size = dtype_bytes(dtype);
    return (View){.base = base,
                  .row_bytes = cols * size,
                  .strip_bytes = size,
                  .element_bytes = size,
                  .dtype = dtype};
}

static inline bool view_is_nz(const View *view)
{
    return view->strip_shift > 0;
}

// Tells whether a row's elements follow each other in memory.
static inline bool view_is_contiguous(const View *view)
{
    return !view_is_nz(view) && view->strip_bytes == view->element_bytes;
}

// Returns the element of a view of signed integers.
static inline int64_t view_integer(const View *view, int64_t plane, int64_t row, int64_t col)
{
    uint64_t bits = 0;
    memcpy(&bits, view_at(view, plane, row, col), (size_t)view->element_bytes);
    const int64_t unused_bits = 64 - 8 * view->element_bytes;
    return (int64_t)(bits << unused_bits) >> unused_bits;
}

// Reads an index from one of the opcode's `index_sources`. If it lies outside 0 to `limit` - 1,
// this reports the fault and returns -1, and the caller must leave that element alone.
static inline int64_t bound_index(const BoundInstr *bound, uint32_t source, int64_t plane,
                                  int64_t row, int64_t col, int64_t limit)
{
    const int64_t index = view_integer(&bound->src[source], plane, row, col);
    if (index >= 0 && index < limit)
        return index;
    if (!bound->fault->happened)
        *bound->fault = (IndexFault){true, source, plane, row, col, index, limit, 0};
    return -1;
}
