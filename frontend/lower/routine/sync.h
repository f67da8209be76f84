// The instructions that order the others: flags and barriers inside a task, signals out of it.
#pragma once

#include "frontend/lower/routine/instrs.h"
#include "isa/chip/chip.h"

// Hoists the loads, then adds the flags and barriers that the hazards call for. With
// `scalar_reductions`, nothing is hoisted, and the scalar unit waits for each reduction's result.
void synchronise(InstrVec *instrs, const Chip *chip, uint32_t spill_arg, bool scalar_reductions);

// Reports finished outputs, no closer together than `spacing_ops`. A spacing of 0 adds no signal.
// It returns how many signals it added.
uint32_t add_signals(InstrVec *instrs, int64_t spacing_ops, uint32_t spill_arg);
