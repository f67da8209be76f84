// These define the instructions in which indices choose columns within UB.
#pragma once

#include "sim/values/rows.h"

RowMeaning make_offsets_of_row, gather_row, scatter_row;
