// Reads the files of measurements, and finds for each row a program that repeats it.
#pragma once

#include "tools/calibrate/measurement.h"

// Reads the families in the bit mask `chosen` from the folder, and builds their programs.
bool measurements_load(Measurements *all, const char *folder, uint32_t chosen, Diag *diag);
