// What bounds a stored run, how far it is from the roofline, and what to try next.
// docs/verdict.md gives the rules.
#pragma once

#include "traces/store.h"

#include <stdio.h>

// What a cycle of the critical path is spent on.
typedef enum {
    SPENT_CUBE,
    SPENT_VECTOR,
    SPENT_LOADS, // a core's own transfers, at the pace of its ports
    SPENT_L0_MOVES,
    SPENT_STORES,
    SPENT_L2,
    SPENT_HBM,
    SPENT_ISSUE,
    SPENT_SYNC,
    SPENT_DISPATCH,
    SPENT_STITCH,
    SPENT_LAUNCH,
    SPENT_COUNT
} Spent;

// In words: "cube", "waiting for HBM".
extern const char *const spent_names[SPENT_COUNT];

// From the `cause` and `pipe` (or "") of a row of the critical_path table.
Spent spent_on(const char *cause, const char *pipe);

typedef enum {
    BOUND_CUBE,
    BOUND_VECTOR,
    BOUND_HBM,
    BOUND_L2,
    BOUND_TRANSFERS, // a core's own loads, stores or moves
    BOUND_OVERLAP,   // a core's pipes take turns
    BOUND_IMBALANCE, // most cores have nothing to do
    BOUND_DEPENDENCIES,
    BOUND_ISSUE,
    BOUND_DISPATCH,
    BOUND_STITCH,
    BOUND_LAUNCH,
    BOUND_COUNT
} Bound;

// One word each, for tables: cube, hbm, imbalance, ...
extern const char *const bound_names[BOUND_COUNT];

typedef enum {
    FINDING_IDLE_CORES,
    FINDING_SINGLE_BUFFER,
    FINDING_SMALL_TILES,
    FINDING_REREAD,
    FINDING_LOST_HANDOFFS,
    FINDING_LARGE_WORKSPACE,
    FINDING_SHORT_ROWS,
    FINDING_SMALL_TASKS,
    FINDING_STITCH_WINDOW,
    FINDING_RUNTIME,
    FINDING_KIND_COUNT
} FindingKind;

enum { MAX_FINDINGS = 3, MAX_FINDING_SETTINGS = 3, SENTENCE_BYTES = 320 };

typedef struct {
    char text[SENTENCE_BYTES];
} Sentence;

typedef struct {
    FindingKind kind;
    int64_t cycles;    // roughly what is at stake
    Sentence evidence; // what was measured
    Sentence advice;   // what to change, in words
    // NAME=VALUE, to give to -D together; none if only the kernel's text can make the change.
    size_t setting_count;
    ShortText settings[MAX_FINDING_SETTINGS];
} Finding;

// Plain data.
typedef struct {
    int64_t cycles;
    int64_t spent[SPENT_COUNT]; // the critical path: these add up to `cycles`

    Bound bound;
    Sentence reason; // "Bound by the cube: ..."

    // The least that this much arithmetic and compulsory traffic could take on the whole chip.
    Bound roof; // BOUND_CUBE, BOUND_VECTOR or BOUND_HBM
    int64_t roofline_cycles;
    Sentence roofline; // "1.08x the roofline, ..."

    size_t finding_count; // the most at stake first
    Finding findings[MAX_FINDINGS];
} Verdict;

// The run must have figures: its status is ok. It need not have kept its tasks.
bool verdict_read(Store *store, int64_t run_id, Verdict *verdict, Diag *diag);

// Its settings as they would be typed: "-D a=1 -D b=2".
void finding_append_flags(Text *flags, const Finding *finding);

// Some lines for the terminal, each indented by `indent` spaces.
void verdict_print(FILE *out, const Verdict *verdict, int indent, bool colour);

// Where the critical paths of two runs differ most, as a clause about `run`: "it spends 1,200
// fewer cycles waiting for HBM, and 300 more on the cube".
Sentence verdict_difference(const Verdict *run, const Verdict *baseline);
