// Decides which ops of a segment share their tasks, and so which values pass through GM. It also
// settles the tile of every vector op.
//
//     %2 = matmul %0, %1            cube cluster:    %2, handed off in scratch 0
//     %3 = exp %2             =>    vector cluster:  %3, %4 and %5, in bands of whole rows
//     %4 = sum %3
//     %5 = / %3, %4
//
// Fusion decides only speed. A task computes whatever tiles it needs of the ops in its cluster, so
// a poor choice would repeat work, and never change a value.
#pragma once

#include "frontend/lower/fuse/fusion.h"

Fusion fuse_ops(const Target *target, const Products *products, const Citation *citations,
                const Edges *edges);
