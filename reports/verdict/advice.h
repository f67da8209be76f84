// What to try next on a stored run. docs/verdict.md gives the rules.
#pragma once

#include "reports/verdict/finding.h"

#include <stdio.h>

// Lists the findings whose settings are worth simulating, with the most at stake first. They may
// be more than a report shows. Call findings_free whether or not it succeeds.
bool advice_propose(Store *store, int64_t run_id, Findings *findings, Diag *diag);

// A report shows this. Release it with findings_free(&advice.findings), even after a failure.
typedef struct {
    Findings findings; // Those that were simulated have their flags and edits, but no settings.
    Sentence basis;    // It says whether they were simulated. It is empty if nothing could be.
    int64_t cycles, clock_mhz; // These are the run's.
    int64_t simulated_count;
} Advice;

// If the run's suggestions were simulated, it gives only those that were faster.
bool advice_read(Store *store, int64_t run_id, Advice *advice, Diag *diag);

// Does the same for a run whose evidence has been read.
bool advice_of(const Evidence *evidence, Store *store, Advice *advice, Diag *diag);

// Says what simulating a finding showed, or that it could not be simulated; or nothing.
Sentence advice_outcome(const Advice *advice, const Finding *finding);

// Prints some lines for the terminal, each indented by `indent` spaces.
void advice_print(FILE *out, const Advice *advice, int indent, bool colour);
