// Describes the norms, rotations and gates of a transformer layer, which work along rows.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_rows;
Describe describe_swiglu;
Describe describe_quant;
Describe describe_norm;
Describe describe_add_norm;
Describe describe_add_norm_bias;
Describe describe_add_norm_quant;
Describe describe_rope;
Describe describe_rope_of_both;
Describe describe_interleaved_rope;
Describe describe_softmax_gating;
Describe describe_gating;
