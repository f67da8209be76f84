#include "isa/cost/requests.h"

#include <assert.h>

static Route route_from_gm(const Instr *move)
{
    if (move->dst.space == SPACE_UB)
        return ROUTE_GM_TO_UB;
    if (move->dst.space != SPACE_L1)
        return ROUTE_GM_TO_L0;
    return move->dst.nz && !move->src[0].nz ? ROUTE_GM_TO_L1_NZ : ROUTE_GM_TO_L1;
}

static Route route_from_l1(Space dst)
{
    switch (dst) {
    case SPACE_L0A:
        return ROUTE_L1_TO_L0A;
    case SPACE_L0B:
        return ROUTE_L1_TO_L0B;
    case SPACE_BIAS:
        return ROUTE_L1_TO_BIAS;
    case SPACE_SCALE:
        return ROUTE_L1_TO_SCALE;
    default:
        return ROUTE_L1_TO_GM;
    }
}

Route move_route(const Instr *move)
{
    switch (move->src[0].space) {
    case SPACE_GM:
        return route_from_gm(move);
    case SPACE_L1:
        return route_from_l1(move->dst.space);
    case SPACE_L0C:
        return move->dst.space == SPACE_GM ? ROUTE_L0C_TO_GM : ROUTE_L0C_TO_L1;
    default:
        return ROUTE_UB_TO_GM;
    }
}

size_t move_bursts(const Instr *move, Box boxes[2])
{
    const Operand *gm = instr_gm_operand(move);
    size_t count = operand_boxes(move, gm, boxes);
    if (count == 0 || move_route(move) != ROUTE_GM_TO_L1_NZ)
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
