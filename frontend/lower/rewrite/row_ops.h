// Rewrites sorts, scans and their kin into row ops that fit UB and have a dtype that the chip
// takes. A row that is too long is cut into parts, which spread over the cores, and further ops
// join them. So are the lines of a sum or an extreme, if they are too few for the cores.
//
//                                        %1 = reshape %0 : [8, 1024]
//     %1 = prod %0 : [1, 8192]     =>    %2 = prod %1 : [8, 1]
//                                        %3 = reshape %2 : [1, 8]
//                                        %4 = prod %3 : [1, 1]
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

Dataflow fit_row_ops(const Target *target, const Dataflow *flow, Arena *arena);
