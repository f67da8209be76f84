// A move from ND to NZ cannot state a long row pitch, so such rows are converted one by one. This
// comes after a routine is ordered, so that the rows of a block are still hoisted and flagged as
// one.
//
//                                                    move [1, 64] l1@0 nz, $a@0
//     move [2, 64] l1@0 nz, $a@0 row=200000    =>    move [1, 64] l1@32 nz, $a@200000
#pragma once

#include "frontend/lower/routine/instrs.h"

void split_distant_rows(InstrVec *instrs);

// Returns how many instructions that would leave.
int64_t count_after_splitting_rows(const InstrVec *instrs);
