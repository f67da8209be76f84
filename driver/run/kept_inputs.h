// Bound inputs are gone with the program that bound them. A stored run keeps those that decide its
// indices, and so its cycles; it can generate the others.
#pragma once

#include "driver/run/inputs.h"

// It counts what the runs of one host program have kept. Zero-initialise it.
typedef struct {
    Map hashes; // A store holds equal contents once.
    int64_t size_bytes;
} KeptInputs;

// Copies into its record each bound tensor that a verified program computes its indices or its
// read-backs from, or warns that the limit is reached.
bool keep_index_inputs(KeptInputs *kept, Inputs *inputs, const Program *program, Diag *diag);

void kept_inputs_free(KeptInputs *kept);
