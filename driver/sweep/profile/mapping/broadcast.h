// Restates two shapes that broadcast together with the fewest axes.
#pragma once

#include "driver/sweep/profile/device_op.h"

// The result has no axis of extent 1 unless it is the only one. Along each axis, an operand has the
// result's extent, or 1.
typedef struct {
    size_t rank;
    int64_t result[MAX_AXES], x[MAX_AXES], y[MAX_AXES];
} Broadcast;

// Returns false if they do not broadcast.
bool broadcast_of(const OpTensor *x, const OpTensor *y, Broadcast *broadcast);
