#include "isa/cost/scalar.h"

#include <assert.h>

// This is what one step of a loop does, besides its arithmetic and its branch.
typedef struct {
    int64_t ub_loads, stores;
} ScalarStep;

static int64_t scalar_step_cycles(const Chip *chip, ScalarStep step)
{
    return chip->scalar.step_cycles + step.ub_loads * chip->scalar.ub_load_cycles +
           step.stores * chip->scalar.store_cycles;
}

int64_t scalar_load_cycles(const Chip *chip, const Operand *operand)
{
    if (operand->space == SPACE_GM)
        return chip->scalar.gm_load_cycles;
    return operand->space == SPACE_UB ? chip->scalar.ub_load_cycles : 0;
}

// Each pass combines pairs into a second row, and then copies what it made back.
static int64_t row_scan_cycles(const Chip *chip, int64_t cols)
{
    const int64_t combine = scalar_step_cycles(chip, (ScalarStep){.ub_loads = 2, .stores = 1});
    const int64_t copy = scalar_step_cycles(chip, (ScalarStep){.ub_loads = 1, .stores = 1});
    int64_t cycles = 0;
    for (int64_t distance = 1; distance < cols; distance *= 2)
        cycles += (cols - distance) * (combine + copy);
    return max_i64(cycles, copy);
}

int64_t scalar_busy_cycles(const Chip *chip, const Instr *instr)
{
    const int64_t rows = instr->extent[DIM_PLANE] * instr->extent[DIM_ROW];
    const int64_t elements = rows * instr->extent[DIM_COL];
    switch (instr->op) {
    case OP_INDEXED_MOVE:
        return rows * (scalar_load_cycles(chip, &instr->src[1]) +
                       scalar_load_cycles(chip, &instr->src[2]) + chip->scalar.step_cycles +
                       chip->issue_cycles);
    case OP_SCOPY:
        return elements * (scalar_load_cycles(chip, &instr->src[0]) +
                           scalar_step_cycles(chip, (ScalarStep){.stores = 1}));
    case OP_SOFFSETS:
        return elements * scalar_step_cycles(chip, (ScalarStep){.ub_loads = 1, .stores = 1});
    case OP_SGATHER:
        return elements * scalar_step_cycles(chip, (ScalarStep){.ub_loads = 2, .stores = 1});
    case OP_SSCATTER: {
        // It loads the index, the update unless that is a number, and any old value.
        const int64_t loads =
            1 + (instr->src[0].space == SPACE_UB) + (instr->accumulate || instr->multiply);
        return elements * scalar_step_cycles(chip, (ScalarStep){.ub_loads = loads, .stores = 1});
    }
    case OP_SCUMSUM:
    case OP_SCUMPROD:
        return rows * row_scan_cycles(chip, instr->extent[DIM_COL]);
    default:
        assert(false); // Every instruction of pipe S has a case above.
        return 0;
    }
}
