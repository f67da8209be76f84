// The state of fusing one segment, and the tests that both ways of fusing apply.
//
// Every edge between two clusters runs from a lower level to a higher one. Each change keeps it so,
// and that keeps the task graph acyclic.
#pragma once

#include "frontend/lower/fuse/fusion.h"

// This bounds the size of routines, and the depth to which a task's emitter recurses.
enum { MAX_FUSED_OPS = 192 };

// A use is an edge inside the segment, with both its ends.
typedef struct {
    NodeId producer, consumer;
    bool direct, through_gm;
} Use;

typedef VEC(Use) Uses;

typedef enum { TOWARDS_CONSUMERS, TOWARDS_PRODUCERS } Direction;

typedef struct {
    const FusedGraph *fused; // It shows `fusion` as it is so far.
    Fusion *fusion;
    NodeId first, end;
    Uses *uses_of;     // Entry id - first lists the uses that start or end at that node.
    Map last_products; // It gives the latest product of each level, label, plan and options.
} Fuser;

Fuser fuser_of_segment(const FusedGraph *fused, Fusion *fusion, NodeId first, NodeId end);
void fuser_free(Fuser *fuser);

static inline NodeId use_end(const Use *use, Direction direction)
{
    return direction == TOWARDS_CONSUMERS ? use->consumer : use->producer;
}

// Lists the uses that lead out of the cluster in that direction. The caller frees them.
Uses uses_leaving(const Fuser *fuser, uint32_t cluster, Direction direction);

// Lists the clusters from `first` on, lowest level first. The caller frees the list.
IndexVec clusters_by_level(const Fusion *fusion, size_t first);

// A task that changes tiles along a use holds one tile of each side in UB at once.
bool both_tiles_fit(const FusedGraph *fused, const Use *use);

// Halves the tile, from its first axis on, until it takes at most half of UB.
Shape tile_in_half_ub(const FusedGraph *fused, Shape tile, DType dtype);

// Applies the partition options' rule for adjacent clusters of different tiling.
bool options_allow_fusing(const FusedGraph *fused, const Use *use);

// Tells whether a cluster that lies in no scope may fuse with this one.
static inline bool admits_outsiders(const FusedGraph *fused, const Cluster *cluster)
{
    return cluster->scope == NO_INDEX || scope_of(fused, cluster)->merges_outside;
}
