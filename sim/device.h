// A device owns what outlasts a kernel: addresses, L2, HBM and the clock. Programs are launched on
// it in turn, and each launch gives its own result. It holds no values, and serves one thread.
#pragma once

#include "sim/buffers.h"
#include "sim/result.h"
#include "sim/timing/options.h"

typedef struct Device Device;

// A new device has no buffers and an empty L2. It copies `chip`.
Device *device_new(const Chip *chip);
void device_free(Device *device);

// Makes a second device in the same state, on which to try another launch.
Device *device_copy(const Device *device);

// Simulates a verified program for the device's chip, from where the last launch ended. `places`
// has an entry for each of its tensors; NULL means that all have NO_BUFFER. The device keeps no
// pointer to either, and reports progress to `diag`, in tasks.
//
// On success the caller frees `result` with sim_result_free. On failure it is left zeroed, the
// clock stays where it was, and the device can still be used.
bool device_launch(Device *device, const Program *program, const TensorPlace *places,
                   const TimingOptions *options, SimResult *result, Diag *diag);

typedef struct {
    BufferId buffer;
    int64_t size_bytes;
    bool writes;
} BufferUse;

// Leaves L2 as a kernel would that went through these whole buffers side by side, from start to
// end. It creates those that are new, and takes no time.
void device_pass_through_l2(Device *device, const BufferUse *uses, size_t count);

// Gives a buffer's memory back, after which its id may name a new one. An unknown id is ignored.
// L2 does not know that the lines are dead, so it still writes the dirty ones back.
void device_release(Device *device, BufferId buffer);

// The next launch starts at this cycle of the device, which is cycle 0 of its result.
int64_t device_cycle(const Device *device);

typedef enum {
    L2_COLD,  // the program is launched once
    L2_WARM,  // it is launched twice on the same buffers, and the second launch is reported
    L2_DIRTY, // it is launched once, after a kernel that has filled L2 with its results
} L2Start;

// Launches a program on a new device that runs nothing else.
bool device_launch_alone(const Program *program, L2Start start, const TimingOptions *options,
                         SimResult *result, Diag *diag);
