// This table says which loop executes which instruction. Only the targets' files include this.
#pragma once

#include "sim/values/simd/bit_loops.h"
#include "sim/values/simd/mmad_loops.h"
#include "sim/values/simd/move_loops.h"
#include "sim/values/simd/vector_loops.h"

// An opcode with no row here runs by its definition.
static InstrFunction *const loops[OP_COUNT] = {
    [OP_MOVE] = run_move,
    [OP_MMAD] = run_mmad,
    [OP_VADD] = run_arithmetic,
    [OP_VSUB] = run_arithmetic,
    [OP_VMUL] = run_arithmetic,
    [OP_VDIV] = run_arithmetic,
    [OP_VMAX] = run_arithmetic,
    [OP_VMIN] = run_arithmetic,
    [OP_VMADD] = run_multiply_add,
    [OP_VROUND] = run_rounding,
    [OP_VAND] = run_logic,
    [OP_VOR] = run_logic,
    [OP_VNOT] = run_logic,
    [OP_VSHL] = run_shift,
    [OP_VSHR] = run_shift,
    [OP_VABS] = run_arithmetic,
    [OP_VEXP] = run_arithmetic,
    [OP_VLN] = run_arithmetic,
    [OP_VSQRT] = run_arithmetic,
    [OP_VRSQRT] = run_arithmetic,
    [OP_VLT] = run_comparison,
    [OP_VLE] = run_comparison,
    [OP_VGT] = run_comparison,
    [OP_VGE] = run_comparison,
    [OP_VEQ] = run_comparison,
    [OP_VNE] = run_comparison,
    [OP_VSELECT] = run_select,
    [OP_VCAST] = run_cast,
    [OP_VCOPY] = run_copy,
    [OP_VFILL] = run_copy,
    [OP_VIOTA] = run_iota,
    [OP_VSUM] = run_reduction,
    [OP_VAMAX] = run_reduction,
    [OP_VAMIN] = run_reduction,
    [OP_VPROD] = run_reduction,
    [OP_VGATHER] = run_copy,
    [OP_VTRANSPOSE] = run_transpose,
};

static inline void execute_by_loops(const BoundInstr *bound)
{
    InstrFunction *loop = loops[bound->instr->op];
    (loop ? loop : execute_by_definition)(bound);
}
