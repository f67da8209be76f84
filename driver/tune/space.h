// What `tune` may change in a kernel.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"
#include "driver/tune/knob.h"

// Zero-initialise it.
typedef struct {
    VEC(Knob) knobs;
    VEC(const char *) closed; // Only the user or the kernel gives these settings their values.
    bool may_go_static;       // It is compiled for an AICPU, and is no PyPTO kernel.
    Arena strings;
} SearchSpace;

// `start` is the compiled run of the first configuration of `given`. The knobs are the axes of
// `given` that have alternatives; the kernel's own `space`; and whichever of every label's tiles
// and options those two do not name. Other axes are held, but for an unlabelled tile, which is only
// a start.
void search_space_build(SearchSpace *space, const Run *start, const Configs *given);

// A knob, and one of its candidates.
typedef struct {
    uint32_t knob, candidate;
} Move;

typedef VEC(Move) Moves;

// Adds the knobs and candidates that a suggestion needs, and lists the moves that make it. There
// are none if the search may not make it. Release them with VEC_FREE.
Moves search_space_admit(SearchSpace *space, const Settings *suggestion);

void search_space_free(SearchSpace *space);
