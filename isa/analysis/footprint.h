// A footprint lists the bytes of GM that a routine touches, relative to its arguments.
#pragma once

#include "isa/analysis/history.h"
#include "isa/program.h"

typedef struct {
    uint32_t arg;
    TaskAccess access; // In a footprint, it names no task.
    Box box;
} ArgAccess;

typedef VEC(ArgAccess) ArgAccesses;

typedef struct {
    ArgAccesses all;   // These are in an order in which the routine can run.
    ArgAccesses brief; // These are the same bytes, with the reads of read-only arguments joined up.
    bool *writes;      // It has an entry for each argument.
} Footprint;

// The routine must be free of deadlock.
Footprint routine_footprint(const Routine *routine);
void footprint_free(Footprint *footprint);

// Lists the accesses of a fused task's parts in an order in which they can run, each with its task.
// Each routine has an entry of `footprints`. Release the list with VEC_FREE.
ArgAccesses fused_accesses(const Program *program, const FusedTask *fused,
                           const Footprint *footprints);
