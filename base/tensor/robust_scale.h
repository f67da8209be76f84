// The usual size of a set of values: their root mean square, with outliers left out.
//
// An outlier is more than 16 times the median magnitude. That median discounts values that are
// repeated far more than the others, so it finds the scores of a matrix in which most elements are
// a mask value, and the few nonzeros of a sparse one.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct MagnitudeHistogram MagnitudeHistogram;

// Release with free().
MagnitudeHistogram *magnitudes_new(void);

// A NaN or an infinity is passed over.
void magnitudes_add(MagnitudeHistogram *histogram, const double *values, size_t count);

typedef struct {
    double of_all, without_outliers;
} RootMeanSquare;

RootMeanSquare magnitudes_rms(const MagnitudeHistogram *histogram);
