// Each part of a fused task has cross-core counters of its own. Cores run ahead of the clock, so a
// counter is kept as the times at which it goes up.
#pragma once

#include "sim/timing/engine.h"

typedef struct Counters Counters;

Counters *counters_new(void);
void counters_free(Counters *counters);
void counters_hold_stamps(Engine *engine);

// A part says that a cross_set of its own fires at `stamp`. That wakes each core whose counter has
// then heard from all its senders.
void counters_report(Engine *engine, uint32_t task, const Instr *set, Stamp stamp);

// Takes 1 from a part's counter, and finds when and where its last sender fired for that. Returns
// false if this is not yet known.
bool counters_take(Engine *engine, uint32_t task, uint32_t id, Stamp *raised, InstrPlace *raiser);
