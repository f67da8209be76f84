#include "isa/cost/requests.h"

#include <assert.h>

// A row of one block is a strip already, and the hardware takes it as it comes.
static bool joins_while_converting(const Chip *chip, int64_t row_bytes)
{
    return row_bytes % BLOCK_BYTES == 0 && row_bytes > BLOCK_BYTES &&
           row_bytes <= chip->dma.joined_row_bytes;
}

size_t move_bursts(const Chip *chip, const Instr *move, Box boxes[2])
{
    const Operand *gm = instr_gm_operand(move);
    size_t count = operand_boxes(move, gm, boxes);
    if (count == 0 || !(move_converts_by_row(move) || (move->by_row && !gm->nz)))
        return count;
    Box *box = &boxes[0];
    int64_t row_bytes = move->extent[move->transpose ? DIM_ROW : DIM_COL] * dtype_bytes(gm->dtype);
    if (box->run_bytes > row_bytes && box->run_bytes % row_bytes == 0 &&
        (move->by_row || !joins_while_converting(chip, row_bytes))) {
        assert(box->dims < BOX_DIMS);
        box->count[box->dims] = box->run_bytes / row_bytes;
        box->stride_bytes[box->dims++] = row_bytes;
        box->run_bytes = row_bytes;
    }
    return count;
}

double burst_conflict_cycles(const Chip *chip, const Box *box, bool reads)
{
    const int64_t stride_bytes = box->dims ? box->stride_bytes[box->dims - 1] : 0;
    const int64_t unit_bytes = chip->dma.min_request_bytes;
    if (stride_bytes >= unit_bytes) {
        const int64_t interleave_bytes = chip->l2.interleave_bytes;
        return chip->l2.same_slice_cycles * (double)gcd_i64(stride_bytes, interleave_bytes) /
               (double)interleave_bytes;
    }
    if (!reads || stride_bytes == 0)
        return 0;
    const double share_in_same_unit = 1 - (double)stride_bytes / (double)unit_bytes;
    return share_in_same_unit * (double)chip->dma.same_unit_cycles;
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
