// Gives vector ops their tiles, asking the planner where the kernel states none.
#pragma once

#include "frontend/lower/lowering.h"

// The kernel's tile for this op, lined up with its domain and cut to it; rank 0 for `auto`.
Shape stated_vec_tile(const Lowering *lw, const Node *node);

// How a kernel would state this tile of the op.
ShortText kernel_vec_tile_text(const Node *node, const Shape *tile);

// The part of a group's domain that one subgraph covers: a tile, or whole rows where they are
// summed.
Shape band_of(const Group *group, const Shape *tile);

// Gives every member of the group this tile, cut to its own domain.
void set_vec_tile(Lowering *lw, Group *group, const Shape *tile);

// Describes the group to the planner. The caller frees its ops.
VectorProblem vector_problem_of(const Lowering *lw, const Group *group);

// Whole rows if they fit, room for a second copy, and an equal number of tiles for every core.
Shape auto_vec_tile(const Lowering *lw, const Group *group);

// Whether the group's ops, with this tile, leave half of UB to others.
bool group_tile_leaves_room(const Lowering *lw, const Group *group, const Shape *tile);

// A tile no larger than `tile` with which the group's ops fit UB together.
Shape fitting_vec_tile(const Lowering *lw, const Group *group, const Shape *tile);

// An estimate of the vector unit's time for one subgraph of the group.
int64_t band_cycles(const Lowering *lw, const Group *group);
