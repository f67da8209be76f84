// Sums the results of a sequence's launches into one result, which belongs to its outline.
#pragma once

#include "sim/result.h"

// Makes a zeroed `total` ready for launches.
void totals_begin(SimResult *total, const Program *outline);

// Appends a launch under the label `op`. `buffers` gives the outline's tensor for each of the
// launch's, or NO_INDEX.
void totals_add_launch(SimResult *total, uint32_t op, const SimResult *launch,
                       const uint32_t *buffers);

// Appends a time in which every core waits for other chips.
void totals_add_collective(SimResult *total, uint32_t op, int64_t cycles);
