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

// Adds the dependencies to the program. It returns the pairs of atomic adds to the same bytes,
// which need no dependency, but should keep their order in the list. The caller frees them.
TaskPairs link_tasks(Program *program);
