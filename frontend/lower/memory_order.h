// What keeps a kernel's reads and writes of tensors in program order once its ops are fused and
// reordered.
#pragma once

#include "frontend/graph/graph.h"

typedef struct {
    bool live;           // some write depends on it
    bool starts_segment; // no two accesses within a segment conflict
    bool needs_snapshot; // a read whose elements are overwritten before its last use
} NodeOrder;

// One entry per node; the caller frees it.
NodeOrder *find_memory_order(const Graph *graph);
