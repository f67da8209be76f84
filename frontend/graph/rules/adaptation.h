// Numbers, comparisons and what is made of them alone have no dtype of their own: they take that of
// whatever they meet. This decides in which dtype two operands are combined.
#pragma once

#include "frontend/graph/call.h"

#define FLAG_RANGE ((IntegerRange){true, 0, 1})

// x holds only int8 zeros and ones, and is now to adapt as a comparison's result does.
static inline Value as_flag(Value x)
{
    x.adapts = ADAPTS_TO_ANY;
    x.range = FLAG_RANGE;
    return x;
}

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

// Tells whether a call to an op that only moves elements gives flags, which then adapt as before.
bool moves_only_flags(const Call *call);
