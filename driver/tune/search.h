// The state of a search, and how it chooses the configurations of its next round.
#pragma once

#include "base/map.h"
#include "driver/sweep/trial.h"
#include "driver/tune/space.h"

// One configuration: a candidate for each knob.
typedef struct {
    uint32_t *choices;
    uint32_t knob;     // This one differs from the best configuration; NO_INDEX if several do.
    bool is_suggested; // Then each knob that differs is credited with the whole outcome.
    Settings cells;
    Trial trial;
    Diag storing;
} Attempt;

// Set `given`, build `space`, and zero the rest.
typedef struct {
    const Configs *given;
    SearchSpace space;
    Map tried; // Its keys are the choices.
    int64_t next_unexplored;
    VEC(Attempt) round;
} Search;

// Each of these adds attempts to the round, but none that was tried before.
void propose_start(Search *search);
void propose_moves(Search *search, const Moves *moves); // They make one suggestion.
void propose_round(Search *search, int64_t size);

// Marks the best configuration as tried, which it is not once the space has gained knobs.
void search_note_best(Search *search);

void search_clear_round(Search *search);
void search_free(Search *search);
