// Each instruction has a cost, which the simulator charges and the compiler plans with.
#pragma once

#include "isa/chip/chip.h"

// Returns the cycles for which an instruction occupies its pipe on an otherwise idle chip, with GM
// in L2.
// An indexed move also occupies the scalar unit, for scalar_busy_cycles.
int64_t instr_busy_cycles(const Chip *chip, const Instr *instr);

// Returns the further cycles until its result is complete, which the next instruction of the pipe
// may overlap.
int64_t instr_latency_cycles(const Chip *chip, const Instr *instr);

// This is what a move to or from GM costs, in the parts that a longer latency affects differently.
typedef struct {
    double busy_cycles;     // These are instr_busy_cycles.
    double requests;        // Each holds a place in the route's window for the latency.
    double conflict_cycles; // These add to the time that the window allows.
    double l2_cycles;       // It takes up L2, which all cores share, for so long.
} GmMoveCost;

// It is all zeros for any other instruction.
GmMoveCost gm_move_cost(const Chip *chip, const Instr *move);

// These return what all cores together can draw, in practice.
double chip_hbm_bytes_per_cycle(const Chip *chip);
double chip_l2_bytes_per_cycle(const Chip *chip);

// Returns the delay that a dependency between two cores adds under the static scheduler.
int64_t chip_cross_core_cycles(const Chip *chip);

// Returns HBM's nominal rate, which no run exceeds.
double chip_hbm_peak_bytes_per_cycle(const Chip *chip);

// Returns the cycles from a launch on so many cores to their first instructions. One that uses both
// kinds sets up the whole chip.
int64_t chip_start_cycles(const Chip *chip, int64_t cube_cores, int64_t vector_cores);

// Returns what a kernel that takes tiling data adds to that. The figures for cube cores come from
// such kernels, and so have it in them already.
int64_t chip_tiling_data_cycles(const Chip *chip, int64_t cube_cores, int64_t vector_cores);

// Returns the cycles from the end of the last task to the launch being reported complete.
int64_t chip_finish_cycles(const Chip *chip);
