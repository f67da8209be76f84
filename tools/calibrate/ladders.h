// These restate the steps by which a problem was tuned as settings of our kernels. Each returns
// false for a step that they cannot repeat.
#pragma once

#include "tools/calibrate/measurement.h"

bool repeat_add_ladder(Measurement *measurement, Row row, const Chip *chip);
bool repeat_matmul_ladder(Measurement *measurement, Row row, const Chip *chip);
