// One of our vector instructions covers a whole block of rows, which may take the hardware several
// of its own. Each is charged what the best such sequence costs.
#include "isa/cost/vector.h"

#include "isa/cost/reordering.h"

#include <math.h>

// One pass of the hardware works through these rows.
typedef struct {
    int64_t rows, cols;
    int64_t element_bytes; // The widest operand sets it.
    bool dense;            // Every operand's rows follow each other, padding aside.
} Pass;

static bool in_ub(const Operand *operand)
{
    return operand->space == SPACE_UB;
}

static bool repeats_column(const Instr *instr, const Operand *source)
{
    return in_ub(source) && instr->extent[DIM_COL] > 1 && source->stride_bytes[DIM_COL] == 0;
}

static bool rows_are_dense(const Instr *instr, const Operand *operand)
{
    int64_t row_bytes = round_up(instr->extent[DIM_COL] * dtype_bytes(operand->dtype), BLOCK_BYTES);
    return instr->extent[DIM_ROW] == 1 || operand->stride_bytes[DIM_ROW] == row_bytes;
}

static Pass pass_of(const Instr *instr)
{
    Pass pass = {
        .rows = instr->extent[DIM_PLANE] * instr->extent[DIM_ROW],
        .cols = instr->extent[DIM_COL],
        .element_bytes = dtype_bytes(instr->dst.dtype),
        .dense = rows_are_dense(instr, &instr->dst),
    };
    for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++)
        if (in_ub(source)) {
            pass.element_bytes = max_i64(pass.element_bytes, dtype_bytes(source->dtype));
            pass.dense = pass.dense && rows_are_dense(instr, source);
        }
    return pass;
}

// A repeat takes its blocks from one row, from one column of blocks, or, if dense, in turn.
static int64_t repeats(const Chip *chip, Pass pass)
{
    int64_t width = chip->vector.repeat_bytes / BLOCK_BYTES;
    int64_t row_blocks = ceil_div(pass.cols * pass.element_bytes, BLOCK_BYTES);
    if (pass.dense)
        return ceil_div(pass.rows * row_blocks, width);
    return min_i64(pass.rows * ceil_div(row_blocks, width),
                   ceil_div(pass.rows, width) * row_blocks);
}

static int64_t class_cycles(const Chip *chip, VectorClass class, Pass pass, int64_t repeat_count)
{
    const double *slopes =
        pass.element_bytes < 4 ? chip->vector.cycles_16bit : chip->vector.cycles_32bit;
    return max_i64(chip->vector.min_cycles, (int64_t)ceil((double)repeat_count * slopes[class]));
}

static int64_t pass_cycles(const Chip *chip, VectorClass class, Pass pass)
{
    return class_cycles(chip, class, pass, repeats(chip, pass));
}

// Prices a pass that another of the same instruction must wait for.
static int64_t earlier_pass_cycles(const Chip *chip, Pass pass)
{
    return pass_cycles(chip, VECTOR_SIMPLE, pass) + chip->vector.latency_cycles;
}

// A repeat reads consecutive bank groups, so two sources can be read at once only if they start at
// least a repeat apart around the ring of groups.
static bool sources_conflict(const Chip *chip, const Operand *a, const Operand *b)
{
    if (!in_ub(a) || !in_ub(b))
        return false;
    int64_t ring_bytes = chip->vector.bank_groups * BLOCK_BYTES;
    int64_t apart_bytes = llabs(a->address - b->address) % ring_bytes;
    return min_i64(apart_bytes, ring_bytes - apart_bytes) < chip->vector.repeat_bytes;
}

static int64_t two_source_cycles(const Chip *chip, Pass pass, bool conflict)
{
    return class_cycles(chip, VECTOR_SIMPLE, pass, repeats(chip, pass) * (conflict ? 2 : 1));
}

// Folds every block to one element, over and over.
static int64_t block_reduce_cycles(const Chip *chip, Pass pass)
{
    int64_t cycles = pass_cycles(chip, VECTOR_BLOCK_REDUCE, pass);
    while ((pass.cols = ceil_div(pass.cols * pass.element_bytes, BLOCK_BYTES)) > 1) {
        pass.dense = true;
        cycles += chip->vector.reduce_latency_cycles + pass_cycles(chip, VECTOR_BLOCK_REDUCE, pass);
    }
    return cycles;
}

// Combines each row's repeats into one, element by element, and then folds that.
static int64_t repeat_reduce_cycles(const Chip *chip, Pass pass)
{
    int64_t cycles = class_cycles(chip, VECTOR_REPEAT_REDUCE, pass, pass.rows);
    pass.cols -= chip->vector.repeat_bytes / pass.element_bytes;
    if (pass.cols > 0)
        cycles += two_source_cycles(chip, pass, true) + chip->vector.latency_cycles;
    return cycles;
}

// Each repeat is folded to a value and its place, and those pairs are folded in turn. Every further
// round is followed by a gather that looks up the place within the winning repeat.
static int64_t arg_reduce_cycles(const Chip *chip, Pass pass)
{
    const int64_t repeat_cols = max_i64(chip->vector.repeat_bytes / pass.element_bytes, 4);
    const int64_t lookup_cycles =
        class_cycles(chip, VECTOR_GATHER, pass, ceil_div(pass.rows, repeat_cols)) +
        chip->vector.latency_cycles;
    int64_t row_repeats = ceil_div(pass.cols, repeat_cols);
    int64_t cycles = class_cycles(chip, VECTOR_REPEAT_REDUCE, pass, pass.rows * row_repeats);
    while (row_repeats > 1) {
        row_repeats = ceil_div(2 * row_repeats, repeat_cols);
        cycles += chip->vector.reduce_latency_cycles + lookup_cycles +
                  class_cycles(chip, VECTOR_REPEAT_REDUCE, pass, pass.rows * row_repeats);
    }
    return cycles;
}

// No instruction multiplies a row out, so its upper half is multiplied onto its lower until one
// element is left. A half that does not start on a block is gathered first.
static int64_t product_cycles(const Chip *chip, Pass pass)
{
    int64_t cycles = chip->vector.min_cycles;
    pass.dense = false;
    while (pass.cols > 1) {
        pass.cols -= pass.cols / 2;
        cycles += earlier_pass_cycles(chip, pass);
        if (pass.cols * pass.element_bytes % BLOCK_BYTES)
            cycles += pass_cycles(chip, VECTOR_GATHER, pass) + chip->vector.latency_cycles;
    }
    return cycles;
}

// An unsigned integer or a bool is assumed to convert as the signed integer of its width does.
static DType costed_as(DType dtype)
{
    static const DType signed_of_bytes[] = {
        [1] = DTYPE_INT8, [2] = DTYPE_INT16, [4] = DTYPE_INT32, [8] = DTYPE_INT64};
    return dtype_is_float(dtype) ? dtype : signed_of_bytes[dtype_bytes(dtype)];
}

// The hardware converts int8 only to and from fp16, int16 only to fp16 and fp32, and bf16 and int64
// only to and from the 32-bit types. Returns the next type on the way.
static DType cast_step(DType from, DType to)
{
    if (from == to)
        return to;
    if (from == DTYPE_INT8)
        return DTYPE_FP16;
    const DType target = to == DTYPE_INT8 && from != DTYPE_FP16 ? DTYPE_FP16 : to;
    if (from == DTYPE_INT16)
        return target == DTYPE_FP16 ? target : DTYPE_FP32;
    const bool direct = dtype_bytes(from) == 4 || dtype_bytes(target) == 4 ||
                        (from == DTYPE_FP16 && (target == DTYPE_INT8 || target == DTYPE_INT16));
    return direct ? target : DTYPE_FP32;
}

static int64_t cast_cycles(const Chip *chip, Pass pass, DType from, DType to)
{
    DType next = cast_step(from, to);
    pass.element_bytes = max_i64(dtype_bytes(from), dtype_bytes(next));
    if (next == to)
        return pass_cycles(chip, VECTOR_SIMPLE, pass);
    return earlier_pass_cycles(chip, pass) + cast_cycles(chip, pass, next, to);
}

// The hardware's multiply-adds overwrite a factor or the addend, so any other destination first
// gets a copy. One form takes a number as a factor, and adds in place; any other number is filled
// in.
static int64_t multiply_add_cycles(const Chip *chip, const Instr *instr, Pass pass)
{
    const Operand *src = instr->src;
    bool conflict = false, in_place = false;
    int64_t numbers = 0;
    for (int32_t i = 0; i < MAX_SOURCES; i++) {
        conflict |= sources_conflict(chip, &src[i], &src[(i + 1) % MAX_SOURCES]);
        in_place |= in_ub(&src[i]) && src[i].address == instr->dst.address;
        numbers += src[i].space == SPACE_IMMEDIATE;
    }
    if (numbers > 0 && in_ub(&src[2]) && (!in_place || src[2].address == instr->dst.address))
        numbers--;
    return (in_place ? 0 : earlier_pass_cycles(chip, pass)) +
           numbers * class_cycles(chip, VECTOR_SIMPLE, pass, 1) +
           two_source_cycles(chip, pass, conflict);
}

static int64_t operation_cycles(const Chip *chip, const Instr *instr, Pass pass)
{
    const Operand *src = instr->src;
    switch (instr->op) {
    case OP_VDIV: // Dividing by a number multiplies. A number to be divided is first filled in.
        if (!in_ub(&src[1]))
            return pass_cycles(chip, VECTOR_SIMPLE, pass);
        return pass_cycles(chip, VECTOR_DIVIDE, pass) +
               (in_ub(&src[0]) ? 0 : class_cycles(chip, VECTOR_SIMPLE, pass, 1));
    case OP_VEXP:
    case OP_VLN:
    case OP_VSQRT:
        return pass_cycles(chip, VECTOR_TRANSCENDENTAL, pass);
    case OP_VMADD:
        return multiply_add_cycles(chip, instr, pass);
    case OP_VSELECT:
        return two_source_cycles(chip, pass, sources_conflict(chip, &src[1], &src[2]));
    case OP_VCAST:
        return cast_cycles(chip, pass, costed_as(src[0].dtype), costed_as(instr->dst.dtype));
    case OP_VSUM:
    case OP_VAMAX:
    case OP_VAMIN:
        pass.dense = rows_are_dense(instr, &src[0]);
        return min_i64(block_reduce_cycles(chip, pass), repeat_reduce_cycles(chip, pass));
    case OP_VPROD:
        return product_cycles(chip, pass);
    case OP_VARGMAX:
    case OP_VARGMIN:
        pass.element_bytes = dtype_bytes(src[0].dtype);
        return arg_reduce_cycles(chip, pass);
    case OP_VGATHER:
        return class_cycles(
            chip, VECTOR_GATHER, pass,
            ceil_div(pass.rows * pass.cols * pass.element_bytes, chip->vector.repeat_bytes));
    case OP_VLOOKUP: // Each row has a base of its own, and so starts a new repeat.
        pass.element_bytes = dtype_bytes(instr->dst.dtype);
        return class_cycles(
            chip, VECTOR_GATHER, pass,
            pass.rows * ceil_div(pass.cols * pass.element_bytes, chip->vector.repeat_bytes));
    case OP_VTRANSPOSE:
        pass.rows = instr->extent[DIM_PLANE] * round_up(instr->extent[DIM_ROW], FRACTAL_ROWS);
        return pass_cycles(chip, VECTOR_TRANSPOSE, pass);
    default:
        return two_source_cycles(chip, pass, sources_conflict(chip, &src[0], &src[1]));
    }
}

int64_t vector_busy_cycles(const Chip *chip, const Instr *instr)
{
    if (opcode_reorders_rows(instr->op))
        return reordering_busy_cycles(chip, instr);
    Pass pass = pass_of(instr);
    int64_t cycles = operation_cycles(chip, instr, pass);
    if (instr->op == OP_VGATHER || instr->op == OP_VLOOKUP ||
        (instr->op == OP_VCOPY && pass.cols * pass.element_bytes <= BLOCK_BYTES))
        return cycles;

    // A source that repeats one element along its rows first has that spread over a block.
    Pass column = {.rows = pass.rows, .cols = 1, .element_bytes = pass.element_bytes};
    for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++)
        if (repeats_column(instr, source))
            cycles += earlier_pass_cycles(chip, column);
    return cycles;
}

int64_t vector_latency_cycles(const Chip *chip, const Instr *instr)
{
    if (opcode_reorders_rows(instr->op))
        return reordering_latency_cycles(chip, instr);
    return opcode_reduces(instr->op) ? chip->vector.reduce_latency_cycles
                                     : chip->vector.latency_cycles;
}

int64_t strip_reduce_cycles(const Chip *chip, const Instr *instr)
{
    const Pass pass = pass_of(instr);
    return class_cycles(chip, VECTOR_REPEAT_REDUCE, pass, pass.rows);
}
