// The part of cost.h that concerns vector operations.
#pragma once

#include "isa/chip/chip.h"

int64_t vector_busy_cycles(const Chip *chip, const Instr *instr);
int64_t vector_latency_cycles(const Chip *chip, const Instr *instr);
