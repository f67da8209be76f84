// A family is a kind of measurement whose errors are summed up, and judged, together.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The families are calibrated in this order, from the bottom up.
typedef enum {
    FAMILY_INSTR,
    FAMILY_BANDWIDTH,
    FAMILY_COPY,
    FAMILY_LADDER,
    FAMILY_TILES,
    FAMILY_MATMUL,
    FAMILY_VECTOR,
    FAMILY_ATTENTION,
    FAMILY_PROLOG,
    FAMILY_OPS,
    FAMILY_TASKS,
    FAMILY_SPANS,
    FAMILY_PROFILES,
    FAMILY_COLLECTIVES,
    FAMILY_COUNT
} Family;

// What a family's error says about cubesim depends on how much of the measured program is known.
typedef enum {
    BASIS_SAME_TABLES,    // Our costs come from the same source, so this only checks the copying.
    BASIS_KNOWN_SCHEDULE, // The error is the machine model's.
    BASIS_LIBRARY,        // The error mixes the machine model's with that of `tiling=library`.
    BASIS_PYPTO,          // It mixes in those of our copies of PyPTO's compiler and runtime.
    BASIS_FORMULA,        // Nothing is simulated.
    BASIS_COUNT
} Basis;

typedef struct {
    const char *name;
    Basis basis;
    bool holds_out;    // A third of its rows are kept from the fit and from everyday reports.
    bool has_roofline; // Its rows are whole kernels of one sort, which one roofline can describe.

    // Accuracy has regressed if the mean error passes this. Lower it when the model improves.
    double ceiling_percent;

    // Two rows of one group are a pair if their measured times differ by more than this. At least
    // the given share of the pairs must be simulated in the same order.
    double pair_gap_percent, pairs_right_percent;
} FamilyInfo;

extern const FamilyInfo families[FAMILY_COUNT];
extern const char *const basis_headings[BASIS_COUNT];
