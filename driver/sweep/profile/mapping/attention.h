// Describes the forward pass of the vendor's four attention operators.
#pragma once

#include "driver/sweep/profile/mapping/describe.h"

Describe describe_training_attention;
Describe describe_inference_attention;
