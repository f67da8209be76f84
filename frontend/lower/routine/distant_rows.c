#include "frontend/lower/routine/distant_rows.h"

#include "isa/verify/chip_rules.h"

int64_t count_after_splitting_rows(const InstrVec *instrs)
{
    int64_t count = 0;
    VEC_EACH (instr, instrs)
        count += move_exceeds_nz_pitch(instr) ? instr->extent[DIM_ROW] : 1;
    return count;
}

static void push_rows(Instr move, InstrVec *out)
{
    const int64_t rows = move.extent[DIM_ROW];
    move.extent[DIM_ROW] = 1;
    for (int64_t row = 0; row < rows; row++) {
        VEC_PUSH(out, move);
        move.dst.address += move.dst.stride_bytes[DIM_ROW];
        move.src[0].address += move.src[0].stride_bytes[DIM_ROW];
    }
}

void split_distant_rows(InstrVec *instrs)
{
    if (count_after_splitting_rows(instrs) == (int64_t)instrs->count)
        return;
    InstrVec out = {0};
    VEC_EACH (instr, instrs) {
        if (move_exceeds_nz_pitch(instr))
            push_rows(*instr, &out);
        else
            VEC_PUSH(&out, *instr);
    }
    VEC_FREE(instrs);
    *instrs = out;
}
