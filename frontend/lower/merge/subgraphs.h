// Cuts each root cluster into subgraphs, and settles how many of them merge. A product's subgraph
// is a tile and a vector cluster's is a band, but a scope's is all the bands that are connected.
//
//     scope: exp of [128, 64] in bands of [32, 64],       subgraph 0: exp's bands 0 and 1, abs's 0
//            then abs in bands of [64, 64]           =>   subgraph 1: exp's bands 2 and 3, abs's 1
#pragma once

#include "frontend/lower/merge/bands.h"

typedef struct {
    int64_t count;
    // Only a scope has these. Subgraph i has the bands from starts[i] to starts[i + 1], producers
    // first. `subgraph_of_band` has the bands of each of its clusters from that one's
    // `first_place`.
    VEC(Band) bands;
    IndexVec starts, subgraph_of_band;
    uint32_t first_place;

    NodeId lead;        // Its tasks take this op's label, line and options.
    int64_t like_count; // Its instance has this many subgraphs like them, if likeness counts.
    int64_t merge_count[MERGE_MAP_COUNT]; // These are the merge options in force; 0 is automatic.
    // In its instance, it takes values from these roots and gives them to these ops, with repeats.
    IndexVec producers, consumers;
    // Like vector roots that may share tasks form a list. All but its first are followers.
    uint32_t next_like;
    bool is_follower;
} RootSubgraphs;

typedef struct {
    VEC(RootSubgraphs) of_cluster; // Of other clusters than roots, only `first_place` is valid.
} Subgraphs;

// Leaves each root unlike all others, with its lead's options.
Subgraphs cut_subgraphs(const FusedGraph *fused);
void subgraphs_free(Subgraphs *subgraphs);

// A subgraph is known by its root and its number there.
typedef struct {
    uint32_t root;
    uint32_t index;
} Subgraph;

// Steps through the bands of a vector subgraph. Start from a `step` of 0.
bool next_band_of(const Subgraphs *subgraphs, Subgraph subgraph, uint32_t *step, Band *band);

Subgraph subgraph_holding(const FusedGraph *fused, const Subgraphs *subgraphs, Band band);
