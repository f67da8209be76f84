// Operands in a cube core's buffers, and the moves between them and GM.
#pragma once

#include "frontend/lower/routine/indexed_moves.h"

// These name a whole matrix of `rows` rows in NZ order, and a single plain row.
Operand nz_operand(Space space, DType dtype, int64_t address, int64_t rows);
Operand row_operand(Space space, DType dtype, int64_t address);

// Returns the operand from this element on. In NZ order, `col` must be the first of a strip.
Operand part_of(Operand operand, int64_t row, int64_t col);

// Appends the moves for one piece of a matrix (see layout/matrices.h). The GM operand of `move`
// starts at the piece, and the core's operands at the matrix's corner.
void emit_piece_move(Instr move, const Nest *nest, int64_t row_step, bool may_load_strips,
                     InstrVec *out);

// Does the same for a piece of an index_select. The mover's local operand is the matrix in L1.
void emit_chosen_rows(const IndexedMover *mover, const Piece *piece, int64_t row_step);
