// A device's buffers, and the addresses that they give to a launch's tensors.
//
// A new buffer goes after the one placed last, from the start of a line, so it meets nothing in L2.
// Addresses wrap round at twice the size of HBM, which bounds the tables that are kept by address.
// They are virtual: only the sum of the sizes has to fit HBM.
#pragma once

#include "isa/program.h"

// The caller chooses the ids of its buffers, such as their addresses in its own memory.
typedef uint64_t BufferId;

// A tensor with no buffer gets a new one for its launch alone. If it is workspace, it goes into a
// buffer that all launches use in turn.
#define NO_BUFFER ((BufferId)0)

// A place says where one tensor lies. The first launch that names a buffer creates it.
typedef struct {
    BufferId buffer;
    int64_t offset_bytes; // The tensor starts this far into the buffer.
    int64_t buffer_bytes; // A slice states the whole size; with 0, a new buffer ends with it.
} TensorPlace;

typedef struct {
    int64_t first_line, end_line;
} LineRange;

typedef struct {
    BufferId id;
    int64_t first_line, size_bytes;
} DeviceBuffer;

// Set `chip`, and zero the rest.
typedef struct {
    const Chip *chip;
    VEC(DeviceBuffer) named; // These are sorted by id.
    VEC(LineRange) taken;    // These are sorted by address.
    DeviceBuffer workspace;
    int64_t named_bytes;
    int64_t next_line; // The search for room starts here.
    int64_t end_line;  // No buffer has ever reached past this.
} DeviceBuffers;

// A layout says where a launch's tensors lie.
typedef struct {
    int64_t *addresses;          // It has one for each tensor, in bytes.
    VEC(LineRange) recycled;     // New buffers took these lines, which older ones may have had.
    VEC(DeviceBuffer) temporary; // These go when the launch ends.
} LaunchLayout;

// Gives each tensor an address. `places` may be NULL. It changes nothing if it fails; otherwise the
// caller passes `layout` to buffers_end_launch.
bool buffers_begin_launch(DeviceBuffers *buffers, const Program *program, const TensorPlace *places,
                          LaunchLayout *layout, Diag *diag);
void buffers_end_launch(DeviceBuffers *buffers, LaunchLayout *layout);

// Returns the lines of a buffer, which it creates with this size if need be. Start `layout` zeroed.
LineRange buffers_locate(DeviceBuffers *buffers, BufferId id, int64_t size_bytes,
                         LaunchLayout *layout);

// The copy borrows `chip`.
DeviceBuffers buffers_copy(const DeviceBuffers *buffers, const Chip *chip);

void buffers_release(DeviceBuffers *buffers, BufferId id);
void buffers_free(DeviceBuffers *buffers);
