// The tiles worth trying for a label, each with an estimate, found without simulating.
#pragma once

#include "base/arith.h"
#include "base/text.h"
#include "driver/tune/knob.h"
#include "frontend/graph/graph.h"

// Both append to the knob's candidates: first the tile in effect, then the others. Estimates are
// the log2 of a time in any unit. They return false, adding nothing, if the label has no such op.
bool add_cube_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                    Arena *arena);
bool add_vector_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                      Arena *arena);

// ---- What the two have in common

// The smallest multiple of `grain` that cuts the axis into no more tiles than `size` does.
static inline int64_t balanced_size(int64_t length, int64_t size, int64_t grain)
{
    return round_up(ceil_div(length, ceil_div(length, size)), grain);
}

static inline bool is_under(const Node *node, const Label *label)
{
    return text_equal(node->tuning->label, label->name);
}

// 1, 2, 3, 4, 6, 8, 12, ...
static inline int64_t next_step(int64_t step)
{
    return step & (step - 1) ? step / 3 * 4 : step + max_i64(step / 2, 1);
}
