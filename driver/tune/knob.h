// One setting that `tune` may turn, and what the runs so far say about its values.
//
// A value's `level` is the logarithm of the time that the knob governs, relative to the value that
// the kernel starts with. It is modelled as the planner's estimate plus a Gaussian process over
// the value's features, so that one run also informs about the values near it.
#pragma once

#include "base/vec.h"
#include "isa/instr.h"

enum {
    KNOB_FEATURES = 9,
    FAR_AWAY = 100, // Values whose features lie this far apart say nothing of each other.
};

typedef struct {
    const char *text;              // NULL leaves the setting as the kernel has it.
    double feature[KNOB_FEATURES]; // Values about 1 apart are expected to behave differently.
    double estimate;               // Its level is taken to be this, before any run.
    int64_t size;                  // If it does not fit, no value as large does; 0 says nothing.
    bool ruled_out;
    double promise; // knob_appraise expects it to lower the level by this much.
} Candidate;

typedef struct {
    uint32_t candidate;
    double level;
} Observation;

typedef struct {
    const char *name;
    const char *label;         // It governs this label's time, or if NULL the whole kernel's,
    CoreKind core_kind;        // and that on this kind of core.
    double spread;             // Levels are expected to stray this far from their estimates.
    VEC(Candidate) candidates; // The search starts from the first.
    VEC(Observation) observations;
    uint32_t current;       // The best configuration so far has this candidate,
    double governed_cycles; // and there the knob governs this much time.
} Knob;

// It gives the same bits on every host, which libm does not promise.
double portable_log2(double value);

// Notes that `candidate` in place of the current value made the kernel `extra_cycles` slower.
void knob_observe(Knob *knob, uint32_t candidate, double extra_cycles);

// All losses of this many cycles or more are observed as the same.
double knob_worst_extra_cycles(const Knob *knob);

// Returns the value with the lowest level observed; the current one wins a tie.
uint32_t knob_favourite(const Knob *knob);

// Sets every candidate's `promise`. Runs of the `pending` candidates are under way, so values
// near them promise less.
void knob_appraise(Knob *knob, const IndexVec *pending);

void knob_rule_out_larger(Knob *knob, uint32_t candidate);
void knob_free(Knob *knob);
