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

// HBM's nominal rate, which no run exceeds.
double chip_hbm_peak_bytes_per_cycle(const Chip *chip);

// From a launch to the first instruction of the `rank`th core to be started, counting from 0 among
// the used cores of its kind. A `mixed` launch uses cores of both kinds.
int64_t chip_core_start_cycles(const Chip *chip, CoreKind kind, int64_t rank, bool mixed);

// From the end of the last task to the launch being reported complete.
int64_t chip_finish_cycles(const Chip *chip);
