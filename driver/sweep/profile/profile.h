// A profile of msprof, as its ops in the order in which they started.
#pragma once

#include "base/text.h"
#include "driver/sweep/profile/device_op.h"

// An operator stands for all the ops of one type with the same shapes and dtypes.
typedef struct {
    DeviceOp device;
    const char *shapes;      // These are its inputs', as the profile spells them.
    const char *skip_reason; // It is NULL if a bundled kernel does this work.
    const char *note;        // It says what had to be assumed, or is empty.
    uint32_t weights;        // It has a bit for each input that is usually a model's weight.
    const char **cells;      // They configure the kernel.
} ProfileOperator;

typedef struct {
    const char *name;
    uint32_t line;
    uint32_t operator_index;
    uint32_t position; // It indexes the configurations, or is NO_INDEX for a skipped op.
    double duration_us;
    int64_t block_dim; // It is 0 where the profile does not say.
    double clock_mhz;  // It follows from the op's cycles, and is 0 where they do not tell.
} ProfileOp;

// Zero-initialised, it has no ops. Its strings and operands belong to the table that was read.
typedef struct {
    VEC(ProfileOperator) operators;
    VEC(ProfileOp) ops;
} Profile;

static inline const ProfileOperator *profile_operator(const Profile *profile, const ProfileOp *op)
{
    return &profile->operators.items[op->operator_index];
}

static inline void profile_free(Profile *profile)
{
    VEC_FREE(&profile->operators);
    VEC_FREE(&profile->ops);
}
