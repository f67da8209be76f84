// The vector unit has no magnitude of int32, and compares int32 only for equality. A cast to fp32
// would lose bits, so these ops are made of others that are exact over the whole range.
//
//                                   %2 = minimum %0, %1 : int32
//     %2 = le %0, %1 : int8   =>    %3 = eq %2, %0 : int8
#pragma once

#include "frontend/lower/rewrite/rewriter.h"

bool is_missing_integer_op(const Dataflow *flow, const Node *node);

// Adds the nodes that stand for the original, which must be such an op, and returns the last.
NodeId add_integer_sequence(Rewriter *rw);
