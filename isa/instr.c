#include "isa/instr.h"

#include "base/arith.h"

#include <assert.h>

static const MovePath *path_of(const Instr *move)
{
    const MovePath *path = move_path(move->src[0].space, move->dst.space);
    assert(path);
    return path;
}

bool move_converts_by_row(const Instr *move)
{
    return move_reorder(move) == ND_TO_NZ && path_of(move)->converts_by_row;
}

Route move_route(const Instr *move)
{
    return move_converts_by_row(move) ? path_of(move)->converting_route : path_of(move)->route;
}

Instr indexed_move_row(const Instr *move)
{
    return (Instr){.op = OP_MOVE,
                   .atomic_add = move->atomic_add,
                   .site = move->site,
                   .extent = {1, 1, move->extent[DIM_COL]},
                   .dst = move->dst,
                   .src = {move->src[0]}};
}

Pipe instr_pipe(const Instr *instr)
{
    if (opcode_is_move(instr->op))
        return path_of(instr)->pipe;
    if (instr->op == OP_WAIT_FLAG)
        return instr->to_pipe;
    if (instr->op == OP_CROSS_WAIT)
        return PIPE_S;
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

static void indexed_operand_extent(const Instr *move, const Operand *operand,
                                   int64_t extent[DIM_COUNT])
{
    const int64_t planes = move->extent[DIM_PLANE], rows = move->extent[DIM_ROW];
    const int64_t page_rows = move->indexing.page_rows;
    if (operand == &move->src[1])
        set_extent(extent, planes, 1, rows);
    else if (operand == &move->src[2])
        set_extent(extent, planes, 1, move->indexing.table_entries);
    else if (operand->space == SPACE_GM && page_rows)
        set_extent(extent, ceil_div(move->indexing.range_rows, page_rows), page_rows,
                   move->extent[DIM_COL]);
    else
        set_extent(extent, planes, operand->space == SPACE_GM ? move->indexing.range_rows : rows,
                   move->extent[DIM_COL]);
}

// The instruction may not have been verified yet.
static int64_t destination_cols(const Instr *instr)
{
    const int64_t cols = instr->extent[DIM_COL];
    const OperandForm form = opcode_table[instr->op].form;
    if (form == OPERANDS_SORT)
        return mul_saturating(max_i64(cols, 0), RECORD_BYTES / dtype_bytes(instr->dst.dtype));
    if (form != OPERANDS_COMPACT)
        return opcode_reduces(instr->op) ? 1 : cols;
    const int64_t first = operand_count(&instr->src[1]), step = operand_count(&instr->src[2]);
    return step > 0 && cols > first ? (cols - first - 1) / step + 1 : cols;
}

void instr_operand_extent(const Instr *instr, const Operand *operand, int64_t extent[DIM_COUNT])
{
    const OperandForm form = opcode_table[instr->op].form;
    const int64_t planes = instr->extent[DIM_PLANE], rows = instr->extent[DIM_ROW],
                  cols = instr->extent[DIM_COL];
    if (form == OPERANDS_MMAD)
        mmad_operand_extent(instr, operand, extent);
    else if (form == OPERANDS_INDEXED_MOVE)
        indexed_operand_extent(instr, operand, extent);
    else if ((form == OPERANDS_LOOKUP && operand == &instr->src[0]) ||
             (form == OPERANDS_SCATTER && operand == &instr->dst))
        set_extent(extent, planes, rows, instr->lookup.length);
    else if (operand == &instr->src[0] && (instr->transpose || form == OPERANDS_TRANSPOSE))
        set_extent(extent, planes, cols, rows); // NOLINT(readability-suspicious-call-argument)
    else if (operand == &instr->src[1] && form == OPERANDS_MOVE)
        set_extent(extent, 1, 1, cols);
    else if (operand == &instr->dst)
        set_extent(extent, planes, rows, destination_cols(instr));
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

EnumSet instr_modifiers(const Instr *instr)
{
    return (EnumSet)instr->transpose << MODIFIER_TRANSPOSE | (EnumSet)instr->relu << MODIFIER_RELU |
           (EnumSet)instr->atomic_add << MODIFIER_ATOMIC_ADD |
           (EnumSet)instr->accumulate << MODIFIER_ACCUMULATE |
           (EnumSet)instr->saturate << MODIFIER_SATURATE |
           (EnumSet)instr->skip_negative << MODIFIER_SKIP_NEGATIVE |
           (EnumSet)instr->multiply << MODIFIER_MULTIPLY |
           (EnumSet)instr->padded << MODIFIER_PADDED |
           (EnumSet)instr->unit_flag << MODIFIER_UNIT_FLAG |
           (EnumSet)instr->by_row << MODIFIER_BY_ROW | (EnumSet)instr->serial << MODIFIER_SERIAL;
}

void instr_set_modifier(Instr *instr, Modifier modifier)
{
    instr->transpose |= modifier == MODIFIER_TRANSPOSE;
    instr->relu |= modifier == MODIFIER_RELU;
    instr->atomic_add |= modifier == MODIFIER_ATOMIC_ADD;
    instr->accumulate |= modifier == MODIFIER_ACCUMULATE;
    instr->saturate |= modifier == MODIFIER_SATURATE;
    instr->skip_negative |= modifier == MODIFIER_SKIP_NEGATIVE;
    instr->multiply |= modifier == MODIFIER_MULTIPLY;
    instr->padded |= modifier == MODIFIER_PADDED;
    instr->unit_flag |= modifier == MODIFIER_UNIT_FLAG;
    instr->by_row |= modifier == MODIFIER_BY_ROW;
    instr->serial |= modifier == MODIFIER_SERIAL;
}

const char *operand_stride_name(const Operand *operand, Dim dim)
{
    static const char *const names[DIM_COUNT] = {"plane", "row", "col"};
    return dim == DIM_COL && operand->nz ? "strip" : names[dim];
}

int64_t operand_packed_stride(const Operand *operand, const int64_t extent[DIM_COUNT], Dim dim)
{
    const int64_t most = INT64_C(1) << 48; // The extents may not have been verified yet.
    const int64_t rows = clamp_i64(extent[DIM_ROW], 1, most);
    const int64_t row_bytes = clamp_i64(extent[DIM_COL], 1, most) * dtype_bytes(operand->dtype);
    if (operand->nz) {
        const int64_t width_bytes = space_table[operand->space].nz_row_bytes;
        if (dim == DIM_PLANE)
            return mul_saturating(ceil_div(row_bytes, width_bytes), operand->stride_bytes[DIM_COL]);
        return dim == DIM_ROW ? width_bytes : round_up(rows, FRACTAL_ROWS) * width_bytes;
    }
    if (dim == DIM_PLANE)
        return mul_saturating(rows, operand->stride_bytes[DIM_ROW]);
    if (dim == DIM_ROW)
        return space_is_local(operand->space) ? round_up(row_bytes, BLOCK_BYTES) : row_bytes;
    return dtype_bytes(operand->dtype);
}

const char *operand_title(const Instr *instr, const Operand *operand)
{
    static const char *const sources[MAX_SOURCES] = {"source a", "source b", "source c"};
    const OpcodeInfo *info = &opcode_table[instr->op];
    if (operand == &instr->dst)
        return "the destination";
    const ptrdiff_t index = operand - instr->src;
    if (index == info->sources && info->optional_source)
        return info->optional_source;
    if (instr->op == OP_INDEXED_MOVE)
        return index == 0 ? "the source" : "the index list";
    return info->sources == 1 && index == 0 ? "the source" : sources[index];
}
