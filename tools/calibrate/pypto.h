// These read the times of kernels that PyPTO compiled and its AICPU runtime ran.
#pragma once

#include "tools/calibrate/measurement.h"

// A row of runtime.csv times a whole kernel, which is a Lua file beside it.
bool repeat_pypto_kernel(Measurement *measurement, Row row, const Chip *chip);

// A row of dispatch.csv may give the median duration of some of such a kernel's tasks.
bool repeat_pypto_tasks(Measurement *measurement, Row row, const Chip *chip);
