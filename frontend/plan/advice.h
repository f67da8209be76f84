// Suggests tiles for a label that was compiled with others.
#pragma once

#include "frontend/plan/workload.h"

typedef struct {
    ShortText tile; // A setting spells it so. It is empty if the planner knows of none quicker.
    double saving;  // It should save this share of the label's time on that kind of core.
} TileAdvice;

TileAdvice advise_tile(const Chip *chip, const Workload *workload, CoreKind kind);
