// Where estimates are close, the simulator decides. A trial compiles the graph with one choice
// changed, and the change stays if the whole program is quicker for it.
//
// The trials have a budget of the host's work, which is counted in what they compile and simulate.
// No clock is read, so the outcome is the same on every host.
#pragma once

#include "frontend/plan/choices.h"
#include "isa/program.h"

// The driver supplies this. `cycles` simulates a program, and gives 0 if it cannot. Of the programs
// that it is shown, the first with the fewest cycles is the one that the compiler returns.
typedef struct {
    int64_t (*cycles)(void *context, const Program *program);
    void *context;
} Judge;

// The compiler supplies this.
typedef struct {
    // Compiles the graph with the choices as they stand, or returns NULL. It keeps the program.
    const Program *(*compile)(void *context);
    void (*adopt)(void *context); // The program that it compiled last is the best so far.
    void *context;
    int64_t node_count; // The graph has this many.
    bool is_warm;       // Each program is launched twice.
} Contestants;

// `first` was just compiled from `choices`, which are left as the best program has them.
void hold_trials(Choices *choices, const Program *first, const Contestants *contestants,
                 const Judge *judge);
