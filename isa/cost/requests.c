#include "isa/cost/requests.h"

#include <assert.h>

size_t move_bursts(const Instr *move, Box boxes[2])
{
    const Operand *gm = instr_gm_operand(move);
    size_t count = operand_boxes(move, gm, boxes);
    if (count == 0 || !(move_converts_by_row(move) || (move->by_row && !gm->nz)))
        return count;
    Box *box = &boxes[0];
    int64_t row_bytes = move->extent[move->transpose ? DIM_ROW : DIM_COL] * dtype_bytes(gm->dtype);
    if (box->run_bytes > row_bytes && box->run_bytes % row_bytes == 0) {
        assert(box->dims < BOX_DIMS);
        box->count[box->dims] = box->run_bytes / row_bytes;
        box->stride_bytes[box->dims++] = row_bytes;
        box->run_bytes = row_bytes;
    }
    return count;
}

int64_t move_min_cycles(const Chip *chip, const Instr *move)
{
    int64_t cycles = chip->routes[move_route(move)].min_cycles;
    if (move->src[0].space != SPACE_L0C)
        return cycles;
    int64_t elements = move->extent[DIM_PLANE] * move->extent[DIM_ROW] *
                       round_up(move->extent[DIM_COL], L0C_STRIP_COLS);
    return max_i64(cycles, ceil_div(elements, chip->cube.fixpipe_elements_per_cycle));
}
