// What the evaluator reports besides values.
#pragma once

#include "base/tensor/tensor.h"

// It tells of the first node at which something odd happened to values. The rest is set only if
// `count` > 0. Strings are borrowed from the graph.
typedef struct {
    int64_t count;              // of that node's elements
    const char *op;             // as in the kernel language; "read" if it was already in `tensor`
    const char *label, *tensor; // "" for none
    Site site;
    Number value; // the first one: the NaN or infinity, or the number that did not fit
    DType dtype;  // of the node's result
} EvalEvent;
