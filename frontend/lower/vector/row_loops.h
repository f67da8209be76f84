// Says which instructions go row by row, where the target's traits ask for PyPTO's tile library.
// The switch `by_row` stands for the loop, so a routine is no longer for it.
//
//     vselect [64, 256] ...    =>    vselect [64, 256] ..., by_row
#pragma once

#include "frontend/lower/vector/draft.h"

// Sets `by_row` on those of the draft's vector instructions, from `first` on, that loop.
void mark_row_loops(VectorDraft *draft, size_t first);

// Tells whether a move of rows this long has a burst for each, even where they touch in GM.
bool moves_by_row(const VectorDraft *draft, int64_t cols);

// Tells whether a reduction of the draft's op keeps to the library's order of steps.
bool reduces_by_row(const VectorDraft *draft);
