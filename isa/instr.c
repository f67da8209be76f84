#include "isa/instr.h"

#include "base/arith.h"
#include "isa/opcodes.h"

#include <assert.h>

const char *const core_kind_names[CORE_KIND_COUNT] = {
    [CORE_CUBE] = "cube",
    [CORE_VECTOR] = "vector",
};

const char *const pipe_names[PIPE_COUNT + 1] = {
    [PIPE_MTE2] = "MTE2", [PIPE_MTE1] = "MTE1", [PIPE_M] = "M",     [PIPE_FIX] = "FIX",
    [PIPE_V] = "V",       [PIPE_MTE3] = "MTE3", [PIPE_ALL] = "ALL",
};

const char *const space_names[SPACE_COUNT] = {
    [SPACE_NONE] = "none",   [SPACE_IMMEDIATE] = "immediate",
    [SPACE_GM] = "gm",       [SPACE_L1] = "l1",
    [SPACE_L0A] = "l0a",     [SPACE_L0B] = "l0b",
    [SPACE_L0C] = "l0c",     [SPACE_BIAS] = "bias",
    [SPACE_SCALE] = "scale", [SPACE_UB] = "ub",
};

const char *opcode_mnemonic(Opcode op)
{
    return opcode_table[op].mnemonic;
}

Pipe instr_pipe(const Instr *instr)
{
    if (instr->op == OP_MOVE) {
        const MovePath *path = move_path(instr->src[0].space, instr->dst.space);
        assert(path);
        return path->pipe;
    }
    if (instr->op == OP_WAIT_FLAG)
        return instr->to_pipe;
    return opcode_orders(instr->op) ? instr->pipe : opcode_table[instr->op].pipe;
}

static void set_extent(int64_t extent[DIM_COUNT], int64_t planes, int64_t rows, int64_t cols)
{
    extent[DIM_PLANE] = planes;
    extent[DIM_ROW] = rows;
    extent[DIM_COL] = cols;
}

static void mmad_operand_extent(const Instr *mmad, const Operand *operand,
                                int64_t extent[DIM_COUNT])
{
    const int64_t m = mmad->extent[DIM_M], k = mmad->extent[DIM_K], n = mmad->extent[DIM_N];
    if (operand == &mmad->dst)
        set_extent(extent, 1, m, n);
    else if (operand == &mmad->src[0])
        set_extent(extent, 1, m, k);
    else if (operand == &mmad->src[1])
        set_extent(extent, 1, k, n);
    else
        set_extent(extent, 1, 1, n);
}

void instr_operand_extent(const Instr *instr, const Operand *operand, int64_t extent[DIM_COUNT])
{
    const OperandForm form = opcode_table[instr->op].form;
    const int64_t planes = instr->extent[DIM_PLANE], rows = instr->extent[DIM_ROW],
                  cols = instr->extent[DIM_COL];
    if (form == OPERANDS_MMAD)
        mmad_operand_extent(instr, operand, extent);
    else if (operand == &instr->src[0] && (instr->transpose || form == OPERANDS_TRANSPOSE))
        set_extent(extent, planes, cols, rows); // NOLINT(readability-suspicious-call-argument)
    else if (operand == &instr->src[1] && form == OPERANDS_MOVE)
        set_extent(extent, 1, 1, cols);
    else if (operand == &instr->dst && form == OPERANDS_REDUCE)
        set_extent(extent, planes, rows, 1);
    else
        set_extent(extent, planes, rows, cols);
}

static int64_t accumulator_fractals(const Instr *mmad)
{
    return ceil_div(mmad->extent[DIM_M], FRACTAL_ROWS) *
           ceil_div(mmad->extent[DIM_N], L0C_STRIP_COLS);
}

bool instr_chains_after(const Instr *later, const Instr *earlier, int64_t chaining_fractals)
{
    return later->op == OP_MMAD && earlier->op == OP_MMAD &&
           later->dst.address == earlier->dst.address &&
           accumulator_fractals(earlier) >= chaining_fractals &&
           accumulator_fractals(later) >= chaining_fractals;
}

bool fixpipe_converts(DType accumulator, DType out, bool scaled)
{
    if (accumulator == DTYPE_FP32)
        return scaled ? out == DTYPE_INT8 : dtype_is_float(out);
    if (accumulator == DTYPE_INT32)
        return scaled ? out == DTYPE_FP16 || out == DTYPE_INT8 : out == DTYPE_INT32;
    return false;
}
