// Decides which tensors a profile's ops share, since the profile gives no addresses.
//
// An input is the latest result of the same size and dtype, and by preference one that no op has
// read yet. Any other input is a tensor of its own, which lies in HBM. A result takes the memory of
// the tensor of its size that was read for the last time most recently, as a caching allocator
// would have it.
#pragma once

#include "driver/sweep/profile/profile.h"
#include "sim/device.h"

typedef struct {
    VEC(BufferUse) uses; // Each op has its inputs, and then its outputs. A buffer's id is from 1.
    IndexVec first_uses; // There is one for each op, and one more.
    IndexVec last_ops;   // Each buffer has, at its id, the last op that uses it.
} Sharing;

typedef struct {
    const BufferUse *items;
    size_t count;
} BufferUses;

Sharing sharing_infer(const Profile *profile, const Chip *chip);
void sharing_free(Sharing *sharing);

static inline BufferUses sharing_uses(const Sharing *sharing, size_t op)
{
    const uint32_t *first = &sharing->first_uses.items[op];
    return (BufferUses){sharing->uses.items + first[0], first[1] - first[0]};
}
