// The tiles worth trying for a label, each with an estimate, found without simulating.
#pragma once

#include "driver/tune/knob.h"
#include "frontend/graph/graph.h"

// Both append to the knob's candidates: first the tile in effect, then the others. Estimates are
// the log2 of a time in any unit. They return false, adding nothing, if the label has no such op.
bool add_cube_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                    Arena *arena);
bool add_vector_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                      Arena *arena);
