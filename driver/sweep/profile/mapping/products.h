// Describes matrix products, whose transpositions must be told from their shapes.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_matmul;
Describe describe_quant_matmul;
Describe describe_grouped_matmul;
