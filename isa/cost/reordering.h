// This prices the instructions that sort and compact. The hardware takes them row by row.
#pragma once

#include "isa/chip/chip.h"

int64_t reordering_busy_cycles(const Chip *chip, const Instr *instr);
int64_t reordering_latency_cycles(const Chip *chip, const Instr *instr);
