// This prices the scalar unit's loops. A loop is one instruction, whose cost follows from its
// extents. Loads from GM are taken to hit the data cache; the simulator adds their misses.
#pragma once

#include "isa/chip/chip.h"

// Returns what one load of an operand costs, which is nothing for an immediate or an absent one.
int64_t scalar_load_cycles(const Chip *chip, const Operand *operand);

// Returns how long an instruction of pipe S, or an indexed move, occupies the scalar unit.
int64_t scalar_busy_cycles(const Chip *chip, const Instr *instr);
