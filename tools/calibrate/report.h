// Reports how far the simulator is from the measurements.
#pragma once

#include "tools/calibrate/measurement.h"

void print_rows(const Measurements *all);
void print_sets(const Measurements *all);

// Prints each family's errors and each pair's order. Returns false if a family is over its ceiling,
// or a pair is the wrong way round.
bool print_verdict(const Measurements *all);
