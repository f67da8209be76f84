// A chip's figures, read from a chip file. Every hardware number lives there.
#pragma once

#include "base/settings.h"
#include "isa/instr.h"

// Plain data: it may be copied.
typedef struct {
    char name[64];
    int64_t clock_mhz;
    int64_t cores[CORE_KIND_COUNT];
    int64_t buffer_bytes[SPACE_COUNT]; // of the local spaces, per core
    int64_t flag_ids;                  // per pair of pipes; at least 2
    int64_t hbm_bytes, l2_bytes;
} Chip;

// Loads a bundled chip by name or a chip file by path, then applies the SECTION.KEY figures among
// `settings`, which may be NULL.
bool chip_load(Chip *chip, const char *name, const Settings *settings, Diag *diag);
