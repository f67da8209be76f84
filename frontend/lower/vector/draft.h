// A draft is a vector task before UB is laid out. A UB operand's `arg` names a buffer, and its
// address counts from that buffer's start. Each buffer is written once, by one instruction or a few
// in a row.
#pragma once

#include "frontend/lower/routine/arguments.h"
#include "frontend/lower/routine/instrs.h"

// However little room a tile leaves, no copy is cut into parts that need less scratch than this.
enum { MIN_SCRATCH_BYTES = 1024 };

// Its rows are padded to whole blocks.
typedef struct {
    int64_t rows, row_bytes;
} Buffer;

typedef struct {
    const FusedGraph *fused;
    InstrVec instrs;
    VEC(Buffer) buffers;
    Arguments args;
    uint32_t site;  // The instructions that are added next cite this site...
    const Node *op; // ...and belong to this op.
} VectorDraft;

static inline int64_t buffer_bytes(const Buffer *buffer)
{
    return buffer->rows * round_up(buffer->row_bytes, BLOCK_BYTES);
}

// Turns a load into the store of the same bytes, and back.
static inline void swap_ends(Instr *move)
{
    const Operand dst = move->dst;
    move->dst = move->src[0];
    move->src[0] = dst;
}

// Returns an operand for the start of a new buffer.
static inline Operand draft_buffer(VectorDraft *draft, DType dtype, int64_t rows, int64_t cols)
{
    VEC_PUSH(&draft->buffers, (Buffer){rows, cols * dtype_bytes(dtype)});
    return (Operand){.arg = (uint32_t)draft->buffers.count - 1, .space = SPACE_UB, .dtype = dtype};
}
