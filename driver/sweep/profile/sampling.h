// Chooses the ops of a profile that are simulated, so that its length hardly matters.
//
// A sample stands for the ops of one operator that find L2 much the same: with as much of their
// tensors in it, and as much of it waiting to be written back. The middle one of them is simulated.
#pragma once

#include "driver/sweep/profile/sharing.h"

// A sample is launched with the tiling that was asked for, and may also be tried with `auto`.
typedef enum { ATTEMPT_MEASURED, ATTEMPT_AUTO, ATTEMPT_COUNT } Attempt;

typedef struct {
    uint32_t operator_index;
    int32_t found_quarters, dirty_halves;
    IndexVec ops;
    double measured_us; // It is summed over those ops.
    uint32_t next;      // This is the operator's next sample, or NO_INDEX.
    bool chosen[ATTEMPT_COUNT];
} OpSample;

typedef struct {
    VEC(OpSample) samples;
    IndexVec first_samples; // Each operator has one, which is NO_INDEX if it is skipped.
    IndexVec stand_ins;     // Each op has the chosen sample that is most like it, or NO_INDEX.
} Sampling;

// A launch costs 1 of the budget, and 1 more for each of these that it took on the device.
enum { BUDGET_UNIT_US = 200, DEFAULT_PROFILE_BUDGET = 400 };

// With no `sharing`, every op runs alone, and an operator has one sample.
Sampling sampling_choose(const Profile *profile, const Sharing *sharing, const Chip *chip,
                         int64_t budget);
void sampling_free(Sampling *sampling);

static inline uint32_t sample_op(const OpSample *sample)
{
    return sample->ops.items[sample->ops.count / 2];
}
