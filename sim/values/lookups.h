// These define the instructions in which indices choose columns within UB.
#pragma once

#include "sim/values/rows.h"

RowMeaning make_offsets_of_row, gather_row, scatter_row;

// Adds an update into an element, or multiplies by it, as a scatter or an atomic add does. A float
// is rounded to the dtype, and an integer wraps.
void update_element(uint8_t *element, const uint8_t *update, DType dtype, bool multiplies);
