#pragma once

#include <stddef.h>

// Sorts the values, of which there must be at least one, and returns their median.
double sort_for_median(double *values, size_t count);
