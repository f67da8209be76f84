// Takes one device through a profile's ops in order. The caller launches some of them, and the
// rest only pass their tensors through L2.
#pragma once

#include "driver/run/shared_device.h"
#include "driver/sweep/profile/sharing.h"

typedef struct {
    const Sharing *sharing;
    const Chip *chip;
    SharedDevice shared; // A run that is given this launches the op that was sought last.
    size_t op, next_op;
    IndexVec live; // These buffers are on the device, or have been.
} OpStream;

// The stream borrows both, and must stay where it is.
void stream_open(OpStream *stream, const Sharing *sharing, const Chip *chip);

// Leaves L2 as the ops before `op` would, which must come after the one sought last.
void stream_seek(OpStream *stream, size_t op);

// Returns a device that the sought op would find just the same. The caller frees it.
SharedDevice stream_fork(const OpStream *stream);

// Says that the op has been launched. Otherwise it passes like any other.
void stream_note_launch(OpStream *stream);

void stream_close(OpStream *stream);
