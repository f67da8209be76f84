// An origin is a line at which undefined elements arise: one that takes in padding, or one that
// declares workspace which is read where it was never written. They are found before a run, so
// their numbers do not depend on the order in which tasks happen to execute.
#pragma once

#include "isa/program.h"
#include "sim/values/undefined/marks.h"

typedef struct {
    Site site;
    bool is_workspace;
} Origin;

typedef struct {
    VEC(Origin) list; // It is empty if nothing in the program can be undefined.
    Mark *of_site;    // Each of the program's sites has the mark that a vundef there gives.
    Mark *of_tensor;  // Each tensor starts with this mark in every byte.
} Origins;

// The program must be verified, and `order` is from program_task_order.
Origins origins_find(const Program *program, const uint32_t *order);
void origins_free(Origins *origins);

// Appends a line for a message, such as "k.lua:7: it arises here, as padding that is taken for
// data".
void origin_describe(const Origins *origins, Mark mark, Text *out);

// Gives the fault of an undefined index, which an instruction of this site met. Returns false.
bool report_undefined_index(const Origins *origins, Mark mark, Site site, Diag *diag);
