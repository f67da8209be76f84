// The GM arguments of a task that is being written.
#pragma once

#include "frontend/lower/fuse/fusion.h"
#include "frontend/lower/routine/instrs.h"

// One instruction of the task reads these elements of a node, as IndexOrigin counts them.
typedef struct {
    NodeId indices;
    int64_t first, step[DIM_COUNT];
} IndexUse;

// Each argument starts at the lowest byte that the task uses through it, so that tasks which differ
// only in where they work come out as the same routine.
typedef struct {
    VEC(Argument) list;
    IndexVec nodes; // Each argument stands for this node's storage.
    Map index;
    VEC(IndexUse) index_uses; // Each instruction for which instr_has_index_origin has one.
} Arguments;

// Returns the tensor that holds the node's elements, or its scratch, numbered after the tensors.
uint32_t storage_of(const FusedGraph *fused, NodeId id);

// Returns the argument for node `id`'s storage, which is used at `offset_bytes`. Uses under
// different `role`s get arguments of their own.
uint32_t argument_for(Arguments *args, const FusedGraph *fused, NodeId id, uint32_t role,
                      int64_t offset_bytes);

// Makes the instruction's GM addresses count from their arguments, once those are final.
void make_addresses_relative(const Arguments *args, Instr *instr);

// Empties them for the next task.
void arguments_clear(Arguments *args);
void arguments_free(Arguments *args);
