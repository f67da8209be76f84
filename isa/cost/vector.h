// These functions price vector operations for cost.c.
#pragma once

#include "isa/chip/chip.h"

int64_t vector_busy_cycles(const Chip *chip, const Instr *instr);
int64_t vector_latency_cycles(const Chip *chip, const Instr *instr);

// Prices the last step of a reduction, in which one repeat folds each row.
int64_t strip_reduce_cycles(const Chip *chip, const Instr *instr);
