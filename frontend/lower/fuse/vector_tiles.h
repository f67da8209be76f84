// Finds the tiles of vector ops, asking the planner where the kernel states none.
#pragma once

#include "frontend/lower/fuse/fusion.h"
#include "frontend/plan/vector_tile.h"

// Lines the kernel's tile for this op up with its domain, and cuts it to that. `auto` has rank 0.
// A row op's axis is made whole, and its other axes shrink if it would then not fit UB.
Shape stated_vec_tile(const FusedGraph *fused, NodeId id);

// Returns the op's part of a tile that was chosen for its whole cluster.
Shape member_vec_tile(const FusedGraph *fused, NodeId id, const Shape *tile);

// Spells this tile of the op as a kernel would state it.
ShortText kernel_vec_tile_text(const Node *node, const Shape *tile);

// Returns the band that goes with a tile: the tile itself, or whole rows where they are summed.
Shape band_of(const Cluster *cluster, const Shape *tile);

// Describes the cluster to the planner. The caller frees its ops.
VectorProblem vector_problem_of(const FusedGraph *fused, const Cluster *cluster);

// These put a question about the cluster to the planner, whose headers explain the answers.
uint32_t choose_cluster_plan(const FusedGraph *fused, const Cluster *cluster);
Shape fitting_vec_tile(const FusedGraph *fused, const Cluster *cluster, const Shape *tile);
bool cluster_tile_leaves_room(const FusedGraph *fused, const Cluster *cluster, const Shape *tile);

// Estimates the vector unit's time for one subgraph of the cluster.
int64_t band_cycles(const FusedGraph *fused, const Cluster *cluster);
