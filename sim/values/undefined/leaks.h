// A leak is what an output holds of undefined elements when the run has ended. One that a later
// store has replaced is none.
#pragma once

#include "isa/analysis/row_log.h"

struct Tracker;

typedef struct {
    uint32_t tensor;
    bool is_masked;       // The elements are only masked, as marks.h says.
    int64_t count, first; // The second is a row-major index.
    uint8_t *flags;       // Each element has one, in row-major order, which is 1 for these.
    Site store;           // This line stored the first.
    char *origin;         // This says where the first arose, as origin_describe does.
} Leak;

// An output has up to two: its undefined elements, and then its masked ones.
typedef VEC(Leak) Leaks;

// Tensor `wanted` counts as an output, unless that is NO_INDEX.
Leaks leaks_find(const struct Tracker *tracker, const Program *program, const RowLog *rows,
                 uint32_t wanted);
void leaks_free(Leaks *leaks);

// Returns the undefined elements of a tensor, or NULL if it has none.
const Leak *leak_of(const Leaks *leaks, uint32_t tensor);

// Fails with a fault if any output holds undefined elements.
bool leaks_check(const Leaks *leaks, const Program *program, Diag *diag);

// Appends the warning that masked elements deserve.
void leak_describe_masked(const Leak *leak, const Program *program, Text *out);
