// A device that one host program's launches share. It gives each block of the host's memory a
// buffer, which lasts until the block is released, or is found to hold other bytes than the device
// last saw there. A new buffer meets nothing in L2.
#pragma once

#include "driver/run/inputs.h"
#include "sim/device.h"

// A run has this as its `l2` setting if earlier launches left their lines there.
#define L2_INHERITED "inherited"

// Zero-initialised, it has had no launch. Release it with shared_device_free.
typedef struct {
    Device *device; // The first launch makes it, for its own chip.
    VEC(struct Block) blocks;
    BufferId last_id;

    // A caller that has no host memory makes the device itself, and places the tensors with this.
    void (*place)(void *context, const Program *program, TensorPlace *places);
    void *place_context;
} SharedDevice;

static inline bool shared_device_is_cold(const SharedDevice *shared)
{
    return !shared->place && (!shared->device || device_cycle(shared->device) == 0);
}

// Does what device_launch does, with the bound tensors in their blocks' buffers.
bool shared_device_launch(SharedDevice *shared, const Program *program, const Inputs *inputs,
                          const TimingOptions *options, SimResult *result, Diag *diag);

// Says that the bytes at `data` are what the latest launch left in `tensor`, and no work of the
// host.
void shared_device_note_write(SharedDevice *shared, const Tensor *tensor, const void *data,
                              size_t size_bytes, const void *block);

void shared_device_release(SharedDevice *shared, const void *block);
void shared_device_free(SharedDevice *shared);
