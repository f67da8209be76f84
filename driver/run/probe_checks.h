// Comparing probes with expected files, call by call, to find where a kernel first goes wrong.
#pragma once

#include "driver/run/probes.h"

typedef struct {
    const ProbeStack *stack;
    const TensorEntry *golden;
} ProbeGolden;

typedef VEC(ProbeGolden) ProbeGoldens;

// Adds a record for each of `goldens`, whose text lives in `arena`. If some probe is wrong, it
// appends to `message` the lines that tell of the first in program order. It fails only if a file
// cannot be read. The probes must have been executed, and their values are spoilt afterwards.
bool compare_probes(Probes *probes, const ProbeGoldens *goldens, CheckRecords *records,
                    Text *message, Arena *arena, Diag *diag);
