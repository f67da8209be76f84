// A verdict sorts a run's cycles into these terms: what they are spent on, and what bounds the run.
#pragma once

// Each cycle of the critical path is spent on one of these.
typedef enum {
    SPENT_CUBE,
    SPENT_VECTOR,
    SPENT_LOADS, // A core's own transfers run at the pace of its ports.
    SPENT_L0_MOVES,
    SPENT_STORES,
    SPENT_SCALAR, // The scalar unit runs loops of its own, and sends the rows of indexed moves.
    SPENT_L2,
    SPENT_HBM,
    SPENT_ISSUE,
    SPENT_SYNC,
    SPENT_DISPATCH,
    SPENT_STITCH,
    SPENT_LAUNCH,
    SPENT_ARGUMENTS,
    SPENT_CODE_FETCH,
    SPENT_SCALAR_CODE,
    SPENT_WRITE_QUEUE,
    SPENT_LINK,
    SPENT_COUNT
} Spent;

// These are words: "cube", "waiting for HBM".
extern const char *const spent_names[SPENT_COUNT];

// Classifies a row of the critical_path table by its `cause` and `pipe`, which may be "".
Spent spent_on(const char *cause, const char *pipe);

// The pipes fall into the first few kinds of Spent.
enum { PIPE_GROUPS = SPENT_SCALAR + 1 };

Spent pipe_group(const char *pipe);

typedef enum {
    BOUND_CUBE,
    BOUND_VECTOR,
    BOUND_HBM,
    BOUND_L2,
    BOUND_TRANSFERS, // A core's own loads, stores or moves set the pace.
    BOUND_OVERLAP,   // A core's pipes take turns.
    BOUND_IMBALANCE, // Most cores have nothing to do.
    BOUND_DEPENDENCIES,
    BOUND_ISSUE,
    BOUND_DISPATCH,
    BOUND_STITCH,
    BOUND_LAUNCH,
    BOUND_SCALAR,
    BOUND_ARGUMENTS,
    BOUND_CODE_FETCH,
    BOUND_WRITE_QUEUE,
    BOUND_LINK,
    BOUND_COUNT
} Bound;

// Each is one word, for tables: cube, hbm, imbalance, ...
extern const char *const bound_names[BOUND_COUNT];
