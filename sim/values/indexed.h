// An indexed move executes in two halves: its rows are chosen, and then each is a plain move.
#pragma once

#include "isa/analysis/row_log.h"
#include "sim/values/bound_instr.h"

enum { INDEX_SOURCE = 1, TABLE_SOURCE = 2 };

// Fills in indexed_move_rows entries. Returns false, with the bound fault, at the first bad index.
bool choose_rows(const BoundInstr *move, ChosenRow *rows);
