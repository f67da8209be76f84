// Which elements of its tensors a program stores into, found from its instructions without running
// them. The program must be verified. `log` holds the rows that its indexed moves chose, and may be
// NULL if it has none.
#pragma once

#include "isa/analysis/row_log.h"

// The elements of one output that no instruction writes.
typedef struct {
    uint32_t tensor;
    int64_t count;
    Shape low, high; // the corners of the box that bounds them; both lie inside it
} Unwritten;

typedef VEC(Unwritten) UnwrittenOutputs;

// Lists the outputs that have such elements. Its cost follows the number of stores, not the size
// of the tensors. Release the list with VEC_FREE.
UnwrittenOutputs program_unwritten_outputs(const Program *program, const RowLog *log);

// Returns a flag for each row (a run along the last axis) of a tensor, which is set if any
// instruction writes into it. Release it with free().
uint8_t *program_written_rows(const Program *program, const RowLog *log, uint32_t tensor);

typedef struct {
    IndexVec sites;    // of the stores, each once, in the program's order; release with VEC_FREE
    int64_t unwritten; // how many of the elements no store reaches
} Writers;

// Finds the stores that leave their values in some elements of a tensor: the last plain store of
// each, and the atomic adds after it. `flags` has a byte for each element, in row-major order,
// which is 1 for those in question. Afterwards it is 1 only where no store reaches.
Writers program_find_writers(const Program *program, const RowLog *log, uint32_t tensor,
                             uint8_t *flags);
