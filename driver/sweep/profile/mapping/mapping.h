// Finds the bundled kernel, and its parameters, that do what an op of Ascend's libraries did. An op
// whose work its row does not tell is skipped.
#pragma once

#include "driver/sweep/profile/profile.h"

// These are the settings that a mapping may make, `kernel` first.
extern const char *const mapped_names[];
extern const size_t mapped_count;

// From op->device, sets `skip_reason`, or else `cells`, which follow mapped_names, and `note`. It
// also sets `weights`.
void mapping_describe(ProfileOperator *op, Arena *arena);
