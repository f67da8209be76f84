// What bounds a stored run, and how far it is from the roofline.
// docs/verdict.md gives the rules.
#pragma once

#include "reports/verdict/roofline.h"

#include <stdio.h>

// It is plain data, and may be copied.
typedef struct {
    int64_t cycles;
    int64_t spent[SPENT_COUNT]; // These make up the critical path, and add up to `cycles`.

    Bound bound;
    Sentence reason; // "Bound by the cube: ..."

    Roofline roofline;
} Verdict;

Verdict verdict_of(const Evidence *evidence);

// The run must have figures: its status is ok. It need not have kept its tasks.
bool verdict_read(Store *store, int64_t run_id, Verdict *verdict, Diag *diag);

// Prints some lines for the terminal, each indented by `indent` spaces.
void verdict_print(FILE *out, const Verdict *verdict, int indent, bool colour);

// Says where the critical paths of two runs differ most, in a clause about `run`: "it spends 1,200
// fewer cycles waiting for HBM, and 300 more on the cube".
Sentence verdict_difference(const Verdict *run, const Verdict *baseline);
