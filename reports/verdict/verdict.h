// What bounds a stored run, how far it is from the roofline, and what to try next.
// docs/verdict.md gives the rules.
#pragma once

#include "reports/verdict/finding.h"

#include <stdio.h>

// It is plain data, and may be copied.
typedef struct {
    int64_t cycles;
    int64_t spent[SPENT_COUNT]; // These make up the critical path, and add up to `cycles`.

    Bound bound;
    Sentence reason; // "Bound by the cube: ..."

    // This much arithmetic and compulsory traffic could take no less on the whole chip.
    Bound roof; // It is BOUND_CUBE, BOUND_VECTOR or BOUND_HBM.
    int64_t roofline_cycles;
    Sentence roofline; // "1.08x the roofline, ..."

    size_t finding_count; // The one with the most at stake comes first.
    Finding findings[MAX_FINDINGS];
} Verdict;

// The run must have figures: its status is ok. It need not have kept its tasks.
bool verdict_read(Store *store, int64_t run_id, Verdict *verdict, Diag *diag);

// Prints some lines for the terminal, each indented by `indent` spaces.
void verdict_print(FILE *out, const Verdict *verdict, int indent, bool colour);

// Says where the critical paths of two runs differ most, in a clause about `run`: "it spends 1,200
// fewer cycles waiting for HBM, and 300 more on the cube".
Sentence verdict_difference(const Verdict *run, const Verdict *baseline);
