// One setting that `tune` may turn, and what the runs so far say about its values.
//
// A value's `level` is the logarithm of the time that the knob governs, relative to the value that
// the kernel starts with. It is modelled as the compiler's estimate plus a Gaussian process over
// the value's features, so that one run also informs about the values near it.
#pragma once

#include "base/vec.h"
#include "isa/instr.h"

enum { KNOB_FEATURES = 9 };

typedef struct {
    const char *text;              // NULL leaves the setting as the kernel has it
    double feature[KNOB_FEATURES]; // values about 1 apart are expected to behave differently
    double estimate;               // of its level, before any run
    int64_t size;                  // if above 0: when it does not fit, no larger value does
    bool ruled_out;
    double promise; // the expected fall in level, as of knob_appraise
} Candidate;

typedef struct {
    uint32_t candidate;
    double level;
} Observation;

typedef struct {
    const char *name;
    const char *label;         // whose time it governs; NULL for the whole kernel's
    CoreKind core_kind;        // of that label's tasks
    double spread;             // how far levels are expected to stray from their estimates
    VEC(Candidate) candidates; // the first is where the search starts
    VEC(Observation) observations;
    uint32_t current;       // in the best configuration so far
    double governed_cycles; // likewise
} Knob;

// The same bits on every host, which libm does not promise.
double portable_log2(double value);

// Notes that `candidate` in place of the current value made the kernel `extra_cycles` slower.
void knob_observe(Knob *knob, uint32_t candidate, double extra_cycles);

// The value with the lowest level observed; the current one unless another is lower.
uint32_t knob_favourite(const Knob *knob);

// Sets every candidate's `promise`. Runs of the `pending` candidates are under way, so values
// near them promise less.
void knob_appraise(Knob *knob, const IndexVec *pending);

void knob_rule_out_larger(Knob *knob, uint32_t candidate);
void knob_free(Knob *knob);
