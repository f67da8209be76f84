// A vector task before UB is laid out. A UB operand's `arg` names a buffer, and its address counts
// from that buffer's start. Each buffer is written once, by one instruction or a few in a row.
#pragma once

#include "frontend/lower/draft.h"

// Its rows are padded to whole blocks.
typedef struct {
    int64_t rows, row_bytes;
} Buffer;

typedef struct {
    const Lowering *lw;
    InstrVec instrs;
    VEC(Buffer) buffers;
    Arguments args;
    uint32_t site; // of the instructions being added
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
Operand draft_buffer(VectorDraft *draft, DType dtype, int64_t rows, int64_t cols);

// These copy the elements that `nest` pairs, in bytes, between a buffer (the near side) and another
// buffer or GM. Where rows are not aligned and contiguous, they go through a staging buffer.
void draft_copy(VectorDraft *draft, const Nest *nest, Operand to, Operand from);
void draft_load(VectorDraft *draft, const Nest *nest, Operand to, NodeId source);
void draft_store(VectorDraft *draft, const Nest *nest, Operand from, NodeId sink);

// Likewise from a `full` or an `arange`, whose far side is in elements.
void draft_generate(VectorDraft *draft, const Nest *nest, Operand to, const Node *source);

// Gives the buffers addresses, adding spills and reloads where they do not all fit. If even one
// instruction's do not, returns false and gives that instruction.
bool place_buffers(const VectorDraft *draft, bool prefer_half, InstrVec *placed,
                   RoutineFacts *facts, const Instr **misfit);
