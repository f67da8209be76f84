// Describes ops that work element by element.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_unary;
Describe describe_binary;
Describe describe_comparison;
Describe describe_masked_fill;
Describe describe_copy;
Describe describe_cast;
Describe describe_expand;
Describe describe_fill;
