#include "base/tensor/robust_scale.h"

#include "base/arith.h"
#include "base/memory.h"
#include "base/tensor/numeric.h"

// A bin holds the magnitudes that share their upper 16 bits as fp32, so it is under 1% wide.
enum { BINS_PER_OCTAVE = 128, BIN_COUNT = 256 * BINS_PER_OCTAVE, OUTLIER_OCTAVES = 4 };

// This many of the fullest bins weigh no more than the next. That is room for a few mask values,
// each smeared by the scores that were added to it, while ordinary data fills hundreds of bins.
enum { DISCOUNTED_BINS = 32 };

struct MagnitudeHistogram {
    struct {
        int64_t count;
        double squares;
    } bins[BIN_COUNT];
};

MagnitudeHistogram *magnitudes_new(void)
{
    return MEM_NEW(MagnitudeHistogram, 1);
}

static uint32_t bin_of(double magnitude)
{
    return float_bits((float)magnitude) >> 16;
}

void magnitudes_add(MagnitudeHistogram *histogram, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double magnitude = fabs(values[i]);
        if (!isfinite(magnitude))
            continue;
        const uint32_t bin = bin_of(magnitude);
        histogram->bins[bin].count++;
        histogram->bins[bin].squares += magnitude * magnitude;
    }
}

// The count of the fullest bin after the discounted ones, and at least 1.
static int64_t weight_limit(const MagnitudeHistogram *histogram)
{
    int64_t fullest[DISCOUNTED_BINS + 1] = {0}; // in ascending order
    for (size_t bin = 0; bin < BIN_COUNT; bin++) {
        const int64_t count = histogram->bins[bin].count;
        if (count <= fullest[0])
            continue;
        size_t place = 0;
        for (; place < DISCOUNTED_BINS && fullest[place + 1] < count; place++)
            fullest[place] = fullest[place + 1];
        fullest[place] = count;
    }
    return max_i64(fullest[0], 1);
}

// Of two middle bins it takes the lower, so a mask value never outweighs one other value.
static size_t median_bin(const MagnitudeHistogram *histogram)
{
    const int64_t limit = weight_limit(histogram);
    int64_t total = 0, below = 0;
    for (size_t bin = 0; bin < BIN_COUNT; bin++)
        total += min_i64(histogram->bins[bin].count, limit);
    for (size_t bin = 0;; bin++) {
        below += min_i64(histogram->bins[bin].count, limit);
        if (2 * below >= total)
            return bin;
    }
}

static double rms_below(const MagnitudeHistogram *histogram, size_t end_bin)
{
    int64_t count = 0;
    double squares = 0;
    for (size_t bin = 0; bin < end_bin && bin < BIN_COUNT; bin++) {
        count += histogram->bins[bin].count;
        squares += histogram->bins[bin].squares;
    }
    return sqrt(squares / (double)max_i64(count, 1));
}

RootMeanSquare magnitudes_rms(const MagnitudeHistogram *histogram)
{
    // A median of 0 says nothing of the usual size, so 1 stands in for it.
    const size_t median = median_bin(histogram), usual_bin = median ? median : bin_of(1);
    const size_t last_usual_bin = usual_bin + (size_t)OUTLIER_OCTAVES * BINS_PER_OCTAVE;
    return (RootMeanSquare){rms_below(histogram, BIN_COUNT),
                            rms_below(histogram, last_usual_bin + 1)};
}
