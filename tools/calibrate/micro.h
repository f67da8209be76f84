// These write the microbenchmarks as programs. Each returns false for a row that has none.
#pragma once

#include "tools/calibrate/measurement.h"

bool repeat_instr(Measurement *measurement, Row row, const Chip *chip);
bool repeat_bandwidth(Measurement *measurement, Row row, const Chip *chip);
bool repeat_copy(Measurement *measurement, Row row, const Chip *chip);
