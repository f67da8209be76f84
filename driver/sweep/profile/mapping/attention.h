// Describes the forward pass of the vendor's four attention operators.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_training_attention;
Describe describe_fused_attention;
Describe describe_prompt_attention;
Describe describe_decode_attention;
