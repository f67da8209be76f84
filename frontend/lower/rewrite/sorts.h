// Turns a sort or a top-k into the chip's sorts of 32 and four-way merges.
#pragma once

#include "frontend/lower/rewrite/rewriter.h"
#include "frontend/lower/target.h"

// A sort's values and its indices are two nodes in a row, which share one set of records.
typedef struct {
    NodeId next_id; // Only the old node of this number can share them.
    NodeId input, records;
    int32_t axis;
    int64_t count;
    bool descending;
} SortMemo;

// Returns a node for the original, a NODE_SORT or a NODE_ARGSORT.
NodeId derive_sort(const Target *target, Rewriter *rw, SortMemo *memo);
