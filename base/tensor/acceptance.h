// Whether an output is close enough to the expected one. docs/numerics.md gives the rules.
#pragma once

#include "base/tensor/tensor.h"

// An output passes by the bulk rule (`eps`) and the strict rule (`tol`), or, if `elementwise`,
// when every |actual - expected| <= atol + rtol * |expected|.
typedef struct {
    bool elementwise;
    bool only_where_rounded; // An element that no float was rounded into gets no `atol`.
    double eps, tol, rtol, atol;
} Tolerance;

// For an output whose narrowest type on the way is `dtype`. An integer is exact, except that an
// 8-bit one may be off by 1 where a float was rounded into it.
Tolerance tolerance_default(DType dtype);

// The tensors have one dtype and shape, in any layouts. A row is a run along the last axis. It
// counts as written if `written_rows` says so, or if `expected` differs from `previous` in it.
typedef struct {
    const HostTensor *actual, *expected;
    const HostTensor *previous;  // before the run; NULL for zeros
    const uint8_t *written_rows; // one flag for each row, or NULL
    Tolerance tolerance;
    const HostTensor *rounded; // not 0 where a float was rounded into the element; NULL for nowhere
    uint8_t *wrong_flags; // NULL, or a zeroed flag for each element, row-major, to be set if wrong
    bool infinities_are_meant; // Those of `expected` are no overflow, and pass if they are matched.
} AcceptanceInput;

typedef struct {
    int64_t index; // row-major
    Number actual, expected;
    double allowed;
} JudgedElement;

// The elements that break a rule by which the output failed. The rest is set only if `count` > 0.
typedef struct {
    int64_t count;
    JudgedElement first; // in row-major order
    Shape low, high;     // the corners of the box that bounds them; both lie inside it
} WrongElements;

typedef struct {
    bool passed;
    int64_t elements, written_elements;
    int64_t beyond_eps, eps_budget, vanished; // by the bulk rule
    int64_t beyond_tolerance, not_finite;     // in written rows
    int64_t both_nan, both_infinite;          // in written rows; these fail, but do not differ
    int64_t clobbered;                        // changed, in rows that should have been left alone
    double scale;                             // of the strict rule
    double max_error;                         // |actual - expected|, in written rows
    JudgedElement worst;                      // It uses the most of its allowance.
    WrongElements wrong;
} Acceptance;

Acceptance acceptance_judge(const AcceptanceInput *input);

// Whether the output failed although it agrees with the expected one: its only faults are NaNs or
// infinities that both have.
static inline bool acceptance_only_shares_faults(const Acceptance *result)
{
    return !result->passed && result->wrong.count == result->both_nan + result->both_infinite;
}

// Appends one line, with no newline: the rules that failed, if any, and the worst element, as in
// "3 of 4096 elements are beyond tolerance; worst: c[2, 17] is 1.5, expected 1 (allowed 0.004)".
void acceptance_describe(const Acceptance *result, const char *name, const Shape *shape, Text *out);
