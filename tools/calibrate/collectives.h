// Collectives among several chips, which a formula prices and no program repeats.
#pragma once

#include "tools/calibrate/measurement.h"

bool repeat_collective(Measurement *measurement, Row row, const Chip *chip);
