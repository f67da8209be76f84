// Tiles in UB, and the instructions that work on whole tiles.
#pragma once

#include "frontend/lower/vector/draft.h"

// A tile is a region of some value, in a buffer of its own.
typedef struct {
    Operand start;
    Shape extent;
    int64_t reduced;  // A reduction has folded this much of its axis into the tile so far.
    int64_t position; // A row op's input starts this far into its value, in row-major order.
} Tile;

// An operand of a tile op has strides of 0 along the axes that it broadcasts.
typedef struct {
    Operand start;
    int64_t stride_bytes[MAX_RANK];
} Strided;

Tile new_tile(VectorDraft *draft, DType dtype, const Shape *extent);

// These make an operand of a tile. The second repeats it along each axis where it is 1 and `to` is
// longer.
Strided strided(const Tile *tile);
Strided broadcast(const Tile *tile, const Shape *to);

// Moves the operand's start `count` steps along an axis.
Strided shifted(Strided operand, int32_t axis, int64_t count);

// Makes an operand of a NODE_SCALAR's or a NODE_FULL's value.
Strided immediate(const Node *node);

// Appends the copies of `instr` that cover `extent`, whose last axis gives their columns.
// `operands` has the destination first, and absent ones zeroed.
void emit_op(VectorDraft *draft, Instr instr, const Shape *extent,
             const Strided operands[OPERAND_COUNT]);

// Reduces the tile along an axis, whose length becomes 1.
Tile fold_tile(VectorDraft *draft, Opcode reduction, int32_t axis, Tile tile);
