// What instructions cost. The simulator charges these; the compiler plans with them.
#pragma once

#include "isa/chip.h"

// Cycles for which an instruction occupies its pipe on an otherwise idle chip, with GM in L2.
int64_t instr_busy_cycles(const Chip *chip, const Instr *instr);

// Further cycles until its result is complete, which the next instruction of the pipe may overlap.
int64_t instr_latency_cycles(const Chip *chip, const Instr *instr);

// What all cores together can draw, in practice.
double chip_hbm_bytes_per_cycle(const Chip *chip);
double chip_l2_bytes_per_cycle(const Chip *chip);

// The delay that a dependency between two cores adds under the static scheduler.
int64_t chip_cross_core_cycles(const Chip *chip);
