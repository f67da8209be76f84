// Whether an output is close enough to the expected one.
#pragma once

#include "base/tensor/tensor.h"

// An output passes by the bulk rule (`eps`) and the strict rule (`tol`), or, if `elementwise`,
// when every |actual - expected| <= atol + rtol * |expected|.
typedef struct {
    bool elementwise;
    double eps, tol, rtol, atol;
} Tolerance;

// For an output whose narrowest type on the way is `dtype`: int8 within 1, wider integers exact.
Tolerance tolerance_default(DType dtype);

// The tensors have one dtype and shape, in any layouts. A row is a run along the last axis. It
// counts as written if `written_rows` says so, or if `expected` differs from `previous` in it.
typedef struct {
    const HostTensor *actual, *expected;
    const HostTensor *previous;  // before the run; NULL for zeros
    const uint8_t *written_rows; // one flag for each row, or NULL
    Tolerance tolerance;
} AcceptanceInput;

// The element that uses most of its allowance.
typedef struct {
    int64_t index; // row-major
    double actual, expected, allowed;
} WorstElement;

typedef struct {
    bool passed;
    int64_t elements, written_elements;
    int64_t wrong, wrong_budget, vanished; // by the bulk rule
    int64_t beyond_tolerance, not_finite;  // in written rows
    int64_t clobbered;                     // changed, in rows that should have been left alone
    double rms, max_error;                 // of expected, and |actual - expected|, in written rows
    WorstElement worst;
} Acceptance;

Acceptance acceptance_judge(const AcceptanceInput *input);

// Appends one line, with no newline: the rules that failed, if any, and the worst element, as in
// "3 of 4096 elements are beyond tolerance; worst: c[2, 17] is 1.5, expected 1 (allowed 0.004)".
void acceptance_describe(const Acceptance *result, const char *name, const Shape *shape, Text *out);
