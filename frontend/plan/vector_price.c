#include "frontend/plan/vector_price.h"

#include "base/arith.h"
#include "isa/cost/cost.h"

static Instr instr_over(const VectorOp *op, const Shape *tile)
{
    const Shape part = vec_tile_within(tile, &op->domain);
    const int64_t cols = shape_cols(&part), element_bytes = dtype_bytes(op->result.dtype);
    const Operand operand = {
        .stride_bytes = {0, round_up(cols * element_bytes, BLOCK_BYTES), element_bytes},
        .space = SPACE_UB,
        .dtype = op->result.dtype,
    };
    return (Instr){
        .op = op->opcode,
        .extent = {1, shape_elements(&part) / cols, cols},
        .dst = operand,
        .src = {operand},
    };
}

int64_t vector_unit_cycles(const Chip *chip, const VectorProblem *problem, const Shape *part)
{
    int64_t cycles = 0;
    VEC_EACH (op, &problem->ops) {
        const Instr instr = instr_over(op, part);
        cycles += instr_busy_cycles(chip, &instr) + instr_latency_cycles(chip, &instr);
    }
    return cycles;
}
