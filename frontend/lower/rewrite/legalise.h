// Rewrites ops into ones that the chip has. Arithmetic in bf16 and sums in fp16 become casts around
// fp32, and an operand that the cube cannot load where it lies gets a copy. indexed.h has the rules
// for the ops that are driven by indices, and integers.h those for int32.
//
//                                   %1 = cast %0 : fp32
//     %1 = exp %0 : bf16      =>    %2 = exp %1 : fp32
//                                   %3 = cast %2 : bf16
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

Dataflow legalise(const Target *target, const Dataflow *flow, Arena *arena);
