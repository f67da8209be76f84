#include "isa/cost/scalar.h"

#include <assert.h>

int64_t scalar_step_cycles(const Chip *chip, ScalarStep step)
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
    default:
        assert(!"every instruction of pipe S has a cost");
        return 0;
    }
}
