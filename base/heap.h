// A Heap gives out indices by key, and then by index. Zero-initialise it; VEC_FREE frees it.
#pragma once

#include "base/vec.h"

typedef struct {
    int64_t key;
    uint32_t index;
} HeapItem;

typedef VEC(HeapItem) Heap;

void heap_push(Heap *heap, int64_t key, uint32_t index);
HeapItem heap_pop(Heap *heap);

// Pops and pushes, in about the time of one of the two.
void heap_replace_top(Heap *heap, int64_t key, uint32_t index);
