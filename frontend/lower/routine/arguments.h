// The GM arguments of a task that is being written.
#pragma once

#include "frontend/lower/fuse/fusion.h"

// Each argument starts at the lowest byte that the task uses through it, so that tasks which differ
// only in where they work come out as the same routine.
typedef struct {
    VEC(Argument) list;
    Map index;
} Arguments;

// Returns the tensor that holds the node's elements, or its scratch, numbered after the tensors.
uint32_t storage_of(const FusedGraph *fused, NodeId id);

// Returns the argument for node `id`'s storage, which is used at `offset_bytes`. Uses under
// different `role`s get arguments of their own.
uint32_t argument_for(Arguments *args, const FusedGraph *fused, NodeId id, uint32_t role,
                      int64_t offset_bytes);

void arguments_free(Arguments *args);
