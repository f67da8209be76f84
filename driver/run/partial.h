// A partial run executes only an excerpt of a program, on only the tensors that the excerpt needs.
// That is how a run without values finds its indices.
#pragma once

#include "driver/run/inputs.h"
#include "sim/values/values.h"

// Start one with partial_open, and release it with partial_free.
typedef struct {
    const Program *program; // It is borrowed.
    Excerpt excerpt;
    HostTensors contents;
} Partial;

// The run also computes tensor `wanted`, unless that is NO_INDEX.
Partial partial_open(const Program *program, uint32_t wanted);
void partial_free(Partial *partial);

// Adds to `fills` the needed tensors whose data the kernel withheld. Returns whether there are any.
bool partial_find_withheld(const Partial *partial, const Inputs *inputs, Map *fills);

// `declared` are the program's tensors, or those of a later trace that withheld less.
bool partial_execute(Partial *partial, const Inputs *inputs, TensorList declared,
                     ValuesOptions options, ValuesReport *report, Diag *diag);
