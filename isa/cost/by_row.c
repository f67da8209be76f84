#include "isa/cost/by_row.h"

#include "isa/cost/vector.h"

enum {
    PIECE_COLS = 1024, // A selection or a comparison takes a row in pieces of this many elements.
    // Block reductions serve only fp32 tiles of this many elements, in rows of 128 to 1024.
    BLOCK_REDUCED_ELEMENTS = 8192,
    MIN_BLOCK_REDUCED_COLS = 128,
    MAX_BLOCK_REDUCED_COLS = 1024,
};

static int64_t row_count(const Instr *instr)
{
    return instr->extent[DIM_PLANE] * instr->extent[DIM_ROW];
}

// Prices the instruction's own operation on one row of `cols` elements, none of them repeated.
static int64_t own_step_cycles(const Chip *chip, const Instr *instr, int64_t cols)
{
    Instr step = *instr;
    step.extent[DIM_PLANE] = step.extent[DIM_ROW] = 1;
    step.extent[DIM_COL] = cols;
    for (Operand *source = step.src; source < step.src + MAX_SOURCES; source++)
        source->stride_bytes[DIM_COL] = dtype_bytes(source->dtype);
    return max_i64(chip->issue_cycles, vector_busy_cycles(chip, &step));
}

// Prices a fill, a copy or any other simple step over one row.
static int64_t simple_step_cycles(const Chip *chip, DType dtype, int64_t cols)
{
    const Instr fill = {.op = OP_VFILL, .dst = {.space = SPACE_UB, .dtype = dtype}};
    return own_step_cycles(chip, &fill, cols);
}

// For each element of a column, the scalar unit waits for the vector pipe, loads the element, and
// has a row filled with it. A row that repeats is then copied once for each row of the result.
static int64_t write_out_cycles(const Chip *chip, const Instr *instr, const Operand *source,
                                bool keeps_rows)
{
    if (source->space != SPACE_UB)
        return 0;
    const int64_t *extent = instr->extent, *stride = source->stride_bytes;
    const int64_t step_cycles = simple_step_cycles(chip, source->dtype, extent[DIM_COL]);
    const bool repeats_rows = extent[DIM_ROW] > 1 && stride[DIM_ROW] == 0;
    int64_t cycles = repeats_rows && !keeps_rows
                         ? row_count(instr) * step_cycles + chip->vector.latency_cycles
                         : 0;
    if (extent[DIM_COL] > 1 && stride[DIM_COL] == 0) {
        const int64_t filled_rows =
            (stride[DIM_PLANE] ? extent[DIM_PLANE] : 1) * (repeats_rows ? 1 : extent[DIM_ROW]);
        const int64_t handshake_cycles = 2 * (2 * chip->issue_cycles + chip->flag_cycles);
        cycles += filled_rows * (handshake_cycles + chip->scalar.ub_load_cycles + step_cycles +
                                 chip->vector.latency_cycles);
    }
    return cycles;
}

// The mask's address is filled in and then loaded, with a barrier after each.
static int64_t masked_select_cycles(const Chip *chip, DType dtype, int64_t cols)
{
    return 2 * (simple_step_cycles(chip, DTYPE_INT32, 1) + chip->vector.latency_cycles) +
           simple_step_cycles(chip, dtype, cols);
}

// A condition is cast to fp16 and compared with a row of ones, to make the mask's bits.
static int64_t select_piece_cycles(const Chip *chip, const Instr *instr, int64_t cols)
{
    const int64_t numbers =
        (instr->src[1].space == SPACE_IMMEDIATE) + (instr->src[2].space == SPACE_IMMEDIATE);
    return 3 * simple_step_cycles(chip, DTYPE_FP16, cols) + 2 * chip->vector.latency_cycles +
           numbers * simple_step_cycles(chip, instr->dst.dtype, cols) +
           masked_select_cycles(chip, instr->dst.dtype, cols);
}

// The bits choose between a row of ones and a row of zeros, which is cast to bytes through fp16.
static int64_t compare_piece_cycles(const Chip *chip, const Instr *instr, int64_t cols)
{
    const DType dtype = instr->src[0].dtype;
    const int64_t step_cycles = simple_step_cycles(chip, dtype, cols);
    const int64_t barrier_cycles = chip->vector.latency_cycles;
    return 3 * step_cycles + barrier_cycles + masked_select_cycles(chip, dtype, cols) +
           (dtype == DTYPE_FP16 ? 0 : barrier_cycles + step_cycles) + barrier_cycles +
           simple_step_cycles(chip, DTYPE_FP16, cols);
}

typedef int64_t PieceCycles(const Chip *chip, const Instr *instr, int64_t cols);

static int64_t piecewise_cycles(const Chip *chip, const Instr *instr, PieceCycles *piece_cycles)
{
    const int64_t cols = instr->extent[DIM_COL], rest = cols % PIECE_COLS;
    return row_count(instr) * (cols / PIECE_COLS * piece_cycles(chip, instr, PIECE_COLS) +
                               (rest ? piece_cycles(chip, instr, rest) : 0));
}

static bool reduces_by_blocks(const Instr *instr)
{
    const int64_t cols = instr->extent[DIM_COL];
    return instr->src[0].dtype == DTYPE_FP32 && cols >= MIN_BLOCK_REDUCED_COLS &&
           cols <= MAX_BLOCK_REDUCED_COLS &&
           instr->extent[DIM_ROW] * cols == BLOCK_REDUCED_ELEMENTS;
}

// Each plane's strips, a repeat wide, are folded into the first with a barrier after each. One
// repeat for each row then reduces that strip.
static int64_t reduction_cycles(const Chip *chip, const Instr *instr)
{
    Instr plane = *instr;
    plane.extent[DIM_PLANE] = 1;
    int64_t fold_cycles = 0;
    if (!reduces_by_blocks(instr)) {
        const DType dtype = instr->src[0].dtype;
        const int64_t strip_cols = chip->vector.repeat_bytes / dtype_bytes(dtype);
        fold_cycles = (ceil_div(instr->extent[DIM_COL], strip_cols) - 1) *
                      (simple_step_cycles(chip, dtype, instr->extent[DIM_ROW] * strip_cols) +
                       chip->vector.latency_cycles);
    }
    const int64_t last_cycles = reduces_by_blocks(instr) ? vector_busy_cycles(chip, &plane)
                                                         : strip_reduce_cycles(chip, &plane);
    return instr->extent[DIM_PLANE] * (fold_cycles + last_cycles) +
           (instr->extent[DIM_PLANE] - 1) * chip->vector.reduce_latency_cycles;
}

// No repeat spans two rows. There is an instruction for each row or each strip, whichever are
// fewer.
static int64_t arithmetic_cycles(const Chip *chip, const Instr *instr)
{
    const int64_t element_bytes =
        max_i64(dtype_bytes(instr->dst.dtype), dtype_bytes(instr->src[0].dtype));
    const int64_t strip_cols = chip->vector.repeat_bytes / element_bytes;
    const int64_t rows = instr->extent[DIM_ROW],
                  strips = ceil_div(instr->extent[DIM_COL], strip_cols);
    return instr->extent[DIM_PLANE] * min_i64(rows, strips) *
           own_step_cycles(chip, instr, max_i64(rows, strips) * strip_cols);
}

int64_t by_row_busy_cycles(const Chip *chip, const Instr *instr)
{
    if (instr->serial)
        return row_count(instr) * own_step_cycles(chip, instr, instr->extent[DIM_COL]) +
               (row_count(instr) - 1) * chip->vector.latency_cycles;
    if (opcode_reduces(instr->op))
        return reduction_cycles(chip, instr);

    int64_t cycles = 0;
    for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++)
        cycles += write_out_cycles(chip, instr, source, opcode_broadcasts_inline(instr->op));
    // A copy that broadcasts is done once it is written out, and its last wait is its latency.
    if (instr->op == OP_VCOPY && cycles)
        return cycles - chip->vector.latency_cycles;
    if (instr->op == OP_VSELECT)
        return cycles + piecewise_cycles(chip, instr, select_piece_cycles);
    if (opcode_table[instr->op].form == OPERANDS_COMPARE)
        return cycles + piecewise_cycles(chip, instr, compare_piece_cycles);
    return cycles + arithmetic_cycles(chip, instr);
}
