// Reports how far the simulator is from the measurements.
#pragma once

#include "tools/calibrate/measurement.h"

void print_rows(const Measurements *all);
void print_sets(const Measurements *all);

// Prints each family's errors, the order of its pairs, and the kernels that are simulated far
// slower than they ran. If `judged`, returns false when a family misses its ceiling or its pairs.
bool print_verdict(const Measurements *all, bool judged);
