// Holds the values of a sequence's buffers on the host. Each lives from the first launch that uses
// it to the last, so a model's weights are in memory a layer at a time.
#pragma once

#include "driver/run/inputs.h"
#include "frontend/sequence/sequence.h"

// Set the first five, which it borrows, and call host_buffers_open.
typedef struct {
    const Sequence *sequence;
    const Program *outline;
    const Inputs *inputs;
    HostTensors *contents; // They follow the outline's tensors. The outputs stay to the end.
    bool has_values;       // Without them, only buffers with data of their own are filled.

    const Launch **last_users; // They follow the outline's tensors.
    VEC(Binding) bindings;
} HostBuffers;

// Refuses a run with values whose buffers the host could not hold.
bool host_buffers_open(HostBuffers *buffers, Diag *diag);

// Fills `bindings` with what the launch's kernel may read.
bool host_buffers_bind(HostBuffers *buffers, const Launch *launch, Diag *diag);

// Copies what the launch's program wrote, from `results`, and frees the buffers that are done with.
void host_buffers_take(HostBuffers *buffers, const Launch *launch, const Program *program,
                       const HostTensors *results);

void host_buffers_close(HostBuffers *buffers);
