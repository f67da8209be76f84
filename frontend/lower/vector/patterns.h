// Spares drafting a vector task that is only an earlier one, moved along its cluster's domain.
// That holds in a *regular* cluster, where every operand and result has one stride in GM for each
// axis. A drafted task is then a *pattern* for all whose bands have the same extents and spacing.
//
//     exp of [512, 64], in bands of [128, 64]    =>    task 0 is drafted
//                                                      tasks 1 to 3 follow it, 32768 bytes apart
#pragma once

#include "frontend/lower/merge/subgraphs.h"
#include "frontend/lower/routine/emitter.h"

// A step along each axis of the domain moves a task's accesses to this storage by so many bytes.
typedef struct {
    NodeId storage;
    int64_t bytes[MAX_RANK];
} Shift;

// The argument is that of a task whose first band starts at the domain's origin.
typedef struct {
    Argument at_origin;
    uint32_t shift;
} PatternArgument;

typedef struct {
    uint32_t routine, first_arg, arg_count;
} Pattern;

// It knows the patterns of one root at a time.
typedef struct {
    const FusedGraph *fused;
    uint32_t root;
    bool is_regular;
    VEC(Shift) shifts;
    VEC(Pattern) list;
    VEC(PatternArgument) args;
    Map index;

    // These describe the task that was looked for last. The key is empty if it can be no pattern.
    RoutineKey key;
    Region first_band;
} Patterns;

Patterns patterns_start(const FusedGraph *fused);
void patterns_free(Patterns *patterns);

// Returns the routine for a task of these subgraphs, and lists its arguments in `args`. It returns
// NO_INDEX if the task must be drafted.
uint32_t follow_pattern(Patterns *patterns, const Subgraph *subgraphs, size_t count,
                        Arguments *args);

// Records what drafting came to, for the task that follow_pattern has just turned down.
void note_pattern(Patterns *patterns, uint32_t routine, const Arguments *args);
