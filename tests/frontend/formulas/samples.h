// Evaluates an expression in the inputs a and b, element by element. The property test holds the
// simulator to the evaluator's bits, so these results are the simulator's too.
#pragma once

#include "base/tensor/numeric.h"
#include "tests/support/kernel.h"

#include <criterion/criterion.h>

typedef struct {
    double a, b, result;
} Sample;

typedef struct {
    DType dtype; // The operands have it.
    VEC(Sample) list;
    uint64_t random;

    // samples_evaluate sets these.
    int64_t instructions;
    bool met_non_finite; // Some op gave a NaN or an infinity, perhaps only on the way.
} Samples;

// The operands are rounded to the dtype.
void samples_add(Samples *samples, double a, double b);

void samples_evaluate(Samples *samples, const char *expression);

// Gives 32 random bits, and a number that is uniform between the bounds.
uint32_t random_bits(Samples *samples);
double random_between(Samples *samples, double low, double high);
