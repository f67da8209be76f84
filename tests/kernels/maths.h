// The definitions that goldens are made of, on rows of doubles. They round only where told to.
#pragma once

#include "tests/kernels/trial.h"

// A [k, n] matrix; for int8, with a scale per column and perhaps a smoothing factor per row.
typedef struct {
    int64_t k, n;
    const double *matrix, *scale, *smooth;
} Weight;

// Makes up the matrix, [k, n] or [batch, k, n], and its scale and smoothing where they are named.
Weight trial_weight(Trial *trial, const char *name, DType dtype, Shape shape, const char *scale,
                    const char *smooth);

// Makes up an input of -4 to 4 times `step`, a power of two. Short sums of their products are
// exact.
double *trial_coarse_input(Trial *trial, const char *name, DType dtype, Shape shape, double step);

// Matrix `index` of a batch.
Weight weight_at(Weight weight, int64_t index);

// out = x·weight, through dynamic int8 if the weight has a scale.
void linear(const double *x, Weight weight, double *out);

double dot(const double *a, const double *b, int64_t count);
void round_row(double *x, int64_t count, DType dtype);

// In place. `gamma` may be NULL.
void rms_norm(double *x, int64_t count, double eps, const double *gamma);
void softmax(double *x, int64_t count);
double quantise(double *x, int64_t count); // returns the scale that undoes it

double silu(double x);

// out += weight * x
void add_scaled(double *out, double weight, const double *x, int64_t count);

// out += softmax(scores)·values, where the values' rows are `pitch` apart.
void attend(double *scores, int64_t keys, const double *values, int64_t pitch, int64_t dim,
            double *out);

// Lists the indices of the largest, best first, and then -1s. The lower index wins a tie.
void find_best(const double *x, int64_t count, int64_t wanted, double *indices);
