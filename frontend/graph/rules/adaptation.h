// Numbers, comparisons and what is made of them alone have no dtype of their own: they take that of
// whatever they meet. This decides in which dtype two operands are combined.
#pragma once

#include "frontend/graph/value.h"

#define FLAG_RANGE ((IntegerRange){true, 0, 1})

typedef struct {
    DType dtype;        // of the operands
    Adapts adapts;      // how far their result adapts in turn
    IntegerRange range; // of their result
} Adaptation;

// Tells whether `dtype` can stand for x.
bool adapts_to(const Value *x, DType dtype);

// Two operands that both adapt meet in fp32, unless they are integers that it would round.
Adaptation adaptation_of(Opcode op, const Value *a, const Value *b);

// Does the same for a reduction that adds `terms` elements of x.
Adaptation adaptation_of_sum(const Value *x, int64_t terms);
