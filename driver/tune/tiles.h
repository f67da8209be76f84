// Turns the planner's candidates for a label's tiles into the values of a knob.
#pragma once

#include "driver/tune/knob.h"
#include "frontend/graph/graph.h"
#include "frontend/plan/workload.h"

// Appends the tile in effect on the knob's kind of core, and then the others. Their texts are put
// in `arena`.
// With a PyPTO kernel's `control`, which is otherwise NULL, it lists only what that call can say.
void knob_add_tiles(Knob *knob, const Chip *chip, const Workload *workload, const Control *control,
                    Arena *arena);
