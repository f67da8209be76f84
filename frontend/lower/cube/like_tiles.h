// Merges a cluster's tiles into tasks by PyPTO's rules.
//
// First, each tile joins the latest group that loads one of its panels and has room. Then
// `cube_nbuffer` groups in a row make a task.
//
//     2 x 4 tiles, a column at a time, cube_l1_reuse = 4    =>    two groups of 2 x 2 tiles
#pragma once

#include "frontend/lower/cube/task.h"
#include "frontend/lower/merge/subgraphs.h"

// Puts the tiles in the order of their tasks, and marks where tasks start and which tiles share a
// panel. Returns the side of that panel.
Side merge_like_tiles(const FusedGraph *fused, const RootSubgraphs *root, const CubeShape *shape,
                      ResultTiles *tiles);
