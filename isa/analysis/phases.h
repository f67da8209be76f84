// A loop may write a few rows of a table and then gather from all of it, again and again. In the
// table's history, each load of that range would clash with every write so far, and each write with
// every load. But the loads and the writes come in *phases*, and each phase follows all of the one
// before. So the range gets a history of its own, which holds only the latest phases.
//
//     write 0, load 0, write 1, load 1, write 2    =>    load 1 clashes only with write 1
//                                                        write 2 clashes only with load 1
#pragma once

#include "isa/analysis/history.h"

typedef struct {
    Box range;
    History *latest; // It has the last phase of writes and the loads before those, or is NULL.
    VEC(TaskAccess) loads; // These have come since, and are in no history yet.
} Phases;

// It has the ranges of one tensor. Zero-initialise it.
typedef VEC(Phases) PhasesVec;

// Returns NULL if the range has no phases.
Phases *phases_find(const PhasesVec *all, const Box *range);

// From now on the range has phases, unless the tensor has too many that do. No atomic add or
// scatter may reach the tensor.
void phases_start(PhasesVec *all, const Box *range);

// Remembers a write that overlaps the range, and finds the loads of it that the write must follow.
void phases_write(Phases *phases, const PitchVote *vote, const Box *box, TaskAccess write,
                  Encounters *encounters);

void phases_free(PhasesVec *all);
