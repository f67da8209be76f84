// Merges a cluster's tiles into tasks, where the compiler is free to make the best code that it
// can.
//
// First, tiles that load the same panel of one side become a subgraph. Then `cube_nbuffer`
// subgraphs in a row make a task.
//
//     2 x 4 tiles, cube_l1_reuse = 4    =>    two subgraphs, each of one row of tiles
#pragma once

#include "frontend/lower/cube/task.h"
#include "frontend/lower/merge/subgraphs.h"

// Puts the tiles in the order of their tasks, and marks where tasks start and which tiles share a
// panel. Returns the side of that panel.
Side merge_for_reuse(const FusedGraph *fused, const RootSubgraphs *root, const CubeShape *shape,
                     ResultTiles *tiles);
