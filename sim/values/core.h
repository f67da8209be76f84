// A core stands in for a cube core and a vector core: it has the local buffers of both.
#pragma once

#include "sim/values/undefined/marks.h"
#include "sim/values/watch.h"

enum { POISON_BYTE = 0xFF }; // It makes NaN in every float dtype.

// Zero-initialise it.
typedef struct {
    uint8_t *scratch; // It starts the one block that holds the buffers too.
    uint8_t *local[SPACE_COUNT];
    IndexFault fault;     // It is the earliest in task order that this core has met.
    Mark undefined_index; // If that fault is an undefined index, this is its mark.
    InstrPlace fault_place;
} Core;

// Returns the host memory that one takes.
int64_t core_bytes(const Chip *chip);

// Allocates the buffers. Returns false if the host has no room.
bool core_open(Core *core, const Chip *chip);
void core_close(Core *core);

// Fills the buffers of one kind of core with POISON_BYTE.
void core_poison(const Core *core, const Chip *chip, CoreKind kind);
