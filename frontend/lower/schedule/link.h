// Orders the tasks of each window by the bytes of GM that they share.
//
//     task 0 writes t[0:64]                task 0
//     task 1 writes t[64:128]        =>    task 1
//     task 2 reads t[32:48]                task 2 after 0
#pragma once

#include "isa/program.h"

typedef struct {
    uint32_t earlier, later;
} TaskPair;

typedef VEC(TaskPair) TaskPairs;

// Some kernels need them in the square of their tasks. So many take minutes to verify and store.
enum { MAX_DEPENDENCIES = 100000000 };

// Adds the dependencies to the program, and fails if they are too many for the limit or the host.
// It lists the pairs of atomic adds to the same bytes, which need no dependency, but should keep
// their order in the list. The caller frees those in either case.
bool link_tasks(Program *program, size_t max_dependencies, TaskPairs *atomic_order, Diag *diag);
