// The bands of a vector cluster by number, and what each takes from other clusters.
#pragma once

#include "frontend/lower/fuse/fusion.h"
#include "frontend/lower/layout/region.h"

// Bands are numbered in row-major order.
typedef struct {
    uint32_t cluster;
    int64_t index;
} Band;

Region band_region(const FusedGraph *fused, Band band);

// Returns a box, counted in bands, of those that hold this region of one of the cluster's members.
Region bands_holding(const Cluster *cluster, const Region *region);

// Steps `cell` through such a box, starting from a zeroed one, and gives the number of its band.
bool next_band(const Cluster *cluster, const Region *box, Region *cell, int64_t *index);

// Adds a region of something to a set of those seen, and tells whether it is new there.
bool note_region(Map *seen, uint32_t owner, const Region *region);

// A demand is a part of a computed value that some work needs.
typedef struct {
    NodeId producer;
    Region region;
} Demand;

typedef VEC(Demand) Demands;

// Appends the parts of computed values that make up a region of any node, looking through views.
void add_demands(const FusedGraph *fused, NodeId id, const Region *region, Demands *out);

// Appends what the band needs from clusters that have bands or tiles of their own. That includes
// what is needed by the clusters that are computed at it and, in a scope, by one member of another.
void add_band_demands(const FusedGraph *fused, Band band, Demands *out);
