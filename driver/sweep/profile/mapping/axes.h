// Describes ops that work along an axis, which must be told from their results' shapes.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_reduction;
Describe describe_top_k;
Describe describe_transpose;
Describe describe_slice;
Describe describe_split;
Describe describe_concat;
Describe describe_row_choice;
