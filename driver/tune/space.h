// What `tune` may change in a kernel.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"
#include "driver/tune/knob.h"

// Zero-initialise it.
typedef struct {
    VEC(Knob) knobs;
    Arena strings;
} SearchSpace;

// `start` is the compiled run of the first configuration of `given`. The knobs are the axes of
// `given` that have alternatives; the kernel's own `space`; and whichever of every label's tiles
// and options those two do not name. Other axes are held, but for an unlabelled tile, which is only
// a start.
void search_space_build(SearchSpace *space, const Run *start, const Configs *given);

void search_space_free(SearchSpace *space);
