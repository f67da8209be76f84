// A play runs the parts of a fused task with no clock, to see in which order, if any, they end.
//
// Counters only ever let more run, so if one order ends, all do. The nth wait for a counter passes
// once each of its senders, the parts that reach it, has made its nth set.
#pragma once

#include "isa/fused.h"

typedef struct {
    uint32_t part, instr;
} PartStep;

typedef VEC(PartStep) PartSteps;

typedef struct {
    const Routine *routine;
    CoreId core;
    uint32_t *order; // It is as routine_run_order gives it.
    uint32_t turn;   // So many of its instructions have run.
    // Some part sets these counters of its core in each mode. A legal task has each in one at most.
    EnumSet fed_ids[CROSS_MODE_COUNT];
    IndexVec sets[CROSS_MODE_COUNT][MAX_COUNTER_IDS], waits[MAX_COUNTER_IDS]; // These have run.
} PlayedPart;

typedef struct {
    const Chip *chip;
    uint32_t part_count;
    PlayedPart *parts;
    PartSteps steps; // Each part's come in its own `order`.
} FusedPlay;

// Runs until nothing more can. Each routine must be legal, and free of deadlock by itself.
FusedPlay fused_play(const Program *program, const FusedTask *fused);
void fused_play_free(FusedPlay *play);

// Returns the instruction at which a part has stopped, or NO_INDEX if it has ended.
uint32_t played_next_instr(const PlayedPart *part);

// Returns the first mode in which a part's counter is set, or CROSS_MODE_COUNT if there is none.
CrossMode played_counter_mode(const PlayedPart *part, uint32_t id);

// Returns the sets that `sender` has made for a counter of `receiver`, or NULL if it is none of
// that counter's senders.
const IndexVec *played_sets(const FusedPlay *play, uint32_t sender, uint32_t receiver, uint32_t id);

// Returns the steps of a verified task's play. Release them with VEC_FREE.
PartSteps fused_run_order(const Program *program, const FusedTask *fused);
