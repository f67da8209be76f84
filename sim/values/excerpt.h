// An excerpt is the part of a program that must execute for its indices to be known. That is all
// that a run without values computes.
//
// Within a routine it follows bytes, so a task that gathers rows may only check their indices.
// Between tasks it follows whole tensors.
#pragma once

#include "isa/program.h"

typedef enum {
    DUTY_SKIP,
    DUTY_CHECK, // Its indices are checked and recorded, and nothing needs its result.
    DUTY_RUN,
} Duty;

typedef struct {
    // Each task has a Duty for each instruction of its routine, or NULL if it has nothing to do.
    const uint8_t **duties;
    bool *needs_tensor; // It touches no other tensor.
    // The caller allocates this tensor even if it is workspace, and reads it after.
    uint32_t wanted;
    Arena arena;
} Excerpt;

// The program must be verified. The excerpt also computes tensor `wanted`, unless that is NO_INDEX.
Excerpt excerpt_for_indices(const Program *program, uint32_t wanted);
void excerpt_free(Excerpt *excerpt);
