// This pass checks where an instruction's operands lie: strides, alignment, bounds, and overlap
// with each other.
#include "isa/verify/verifier.h"

typedef struct {
    RoutineProof *proof;
    const Instr *instr;
    const Operand *operand;
    const char *title;
    int64_t element_bytes;
    int64_t steps[DIM_COUNT]; // Each stride is taken one time fewer than this.
} Placed;

#define FAULT(kind, ...) instr_fault(placed->proof, placed->instr, kind, __VA_ARGS__)

static const char *stride_name(const Placed *placed, size_t dim)
{
    return operand_stride_name(placed->operand, (Dim)dim);
}

static bool check_ranges(const Placed *placed)
{
    const Operand *operand = placed->operand;
    if (operand->address < 0 || operand->address > MAX_ADDRESS_BYTES)
        return FAULT(FAULT_BOUNDS, "%s starts at byte %" PRId64, placed->title, operand->address);
    for (size_t d = 0; d < DIM_COUNT; d++)
        if (operand->stride_bytes[d] < 0 || operand->stride_bytes[d] > MAX_ADDRESS_BYTES)
            return FAULT(FAULT_BOUNDS, "%s has a %s stride of %" PRId64 " bytes", placed->title,
                         stride_name(placed, d), operand->stride_bytes[d]);
    const int64_t strip_width_bytes = space_table[operand->space].nz_row_bytes;
    if (operand->nz && operand->stride_bytes[DIM_ROW] != strip_width_bytes)
        return FAULT(FAULT_ILLEGAL,
                     "%s is in NZ order, whose rows in %s are %" PRId64
                     " bytes apart, not %" PRId64,
                     placed->title, space_table[operand->space].title, strip_width_bytes,
                     operand->stride_bytes[DIM_ROW]);
    return operand->space != SPACE_GM || operand->arg < placed->proof->routine->arg_count ||
           FAULT(FAULT_ILLEGAL, "the routine has no argument %" PRIu32, operand->arg);
}

// Vector sources and FixPipe's scale may give each row one element, from anywhere.
static bool repeats_one_element(const Placed *placed)
{
    const Operand *operand = placed->operand;
    if (operand == &placed->instr->dst ||
        (operand->space != SPACE_UB && operand->space != SPACE_SCALE))
        return false;
    const bool moved = opcode_is_move(placed->instr->op) && operand == &placed->instr->src[0];
    return placed->steps[DIM_COL] == 1 || (operand->stride_bytes[DIM_COL] == 0 && !moved);
}

// vgather, vlookup and the scalar unit reach each element by itself.
static bool takes_any_stride(const Placed *placed)
{
    const Instr *instr = placed->instr;
    return opcode_table[instr->op].form == OPERANDS_GATHER || opcode_looks_up(instr->op) ||
           operand_pipe(instr, placed->operand) == PIPE_S;
}

static bool check_columns(const Placed *placed)
{
    const int64_t stride_bytes = placed->operand->stride_bytes[DIM_COL];
    if (placed->operand->nz || placed->steps[DIM_COL] == 1 ||
        stride_bytes == placed->element_bytes || takes_any_stride(placed) ||
        repeats_one_element(placed))
        return true;
    return FAULT(FAULT_ILLEGAL,
                 "the columns of %s are %" PRId64
                 " bytes apart and must be contiguous; only vgather takes any stride",
                 placed->title, stride_bytes);
}

static bool needs_only_element_alignment(const Placed *placed)
{
    return placed->operand->space == SPACE_GM || takes_any_stride(placed) ||
           (opcode_reduces(placed->instr->op) && placed->operand == &placed->instr->dst) ||
           repeats_one_element(placed);
}

static bool check_alignment(const Placed *placed)
{
    const Operand *operand = placed->operand;
    const SpaceInfo *space = &space_table[operand->space];
    const int64_t unit =
        needs_only_element_alignment(placed) ? placed->element_bytes : space->alignment_bytes;
    if (operand->address % unit)
        return FAULT(FAULT_ALIGNMENT,
                     "%s starts at byte %" PRId64 " of %s, which must be a multiple of %" PRId64,
                     placed->title, operand->address, space->title, unit);
    for (size_t d = 0; d < DIM_COUNT; d++) {
        int64_t stride_unit = d == DIM_ROW ? min_i64(unit, BLOCK_BYTES) : unit;
        if (!operand->nz)
            stride_unit = d == DIM_COL ? placed->element_bytes : min_i64(unit, BLOCK_BYTES);
        if (placed->steps[d] > 1 && operand->stride_bytes[d] % stride_unit)
            return FAULT(FAULT_ALIGNMENT,
                         "%s has a %s stride of %" PRId64
                         " bytes, which in %s must be a multiple of %" PRId64,
                         placed->title, stride_name(placed, d), operand->stride_bytes[d],
                         space->title, stride_unit);
    }
    return true;
}

// Makes the operand's boxes safe to compute.
static bool check_span(const Placed *placed)
{
    int64_t span_bytes = 0;
    for (size_t d = 0; d < DIM_COUNT; d++)
        span_bytes = add_saturating(
            span_bytes, mul_saturating(placed->steps[d] - 1, placed->operand->stride_bytes[d]));
    return span_bytes <= MAX_ADDRESS_BYTES ||
           FAULT(FAULT_BOUNDS, "the strides of %s reach past the end of any memory", placed->title);
}

static void demand_of_argument(const Placed *placed, int64_t end_bytes)
{
    ArgDemand *demand = &placed->proof->demands[placed->operand->arg];
    const uint32_t index = (uint32_t)(placed->instr - placed->proof->routine->instrs);
    if (end_bytes > demand->size_bytes) {
        demand->size_bytes = end_bytes;
        demand->furthest = index;
    }
    if (placed->element_bytes > demand->alignment_bytes) {
        demand->alignment_bytes = placed->element_bytes;
        demand->widest = index;
    }
    if (placed->operand == &placed->instr->dst && demand->writer == NO_INDEX)
        demand->writer = index;
}

static bool check_bounds(const Placed *placed, const Box *boxes, size_t box_count)
{
    const Operand *operand = placed->operand;
    const int64_t end_bytes = max_i64(box_end_bytes(boxes), box_end_bytes(&boxes[box_count - 1]));
    if (operand->space == SPACE_GM) {
        demand_of_argument(placed, end_bytes);
        return true;
    }
    const int64_t capacity_bytes = placed->proof->program->chip.buffer_bytes[operand->space];
    return end_bytes <= capacity_bytes ||
           FAULT(
               FAULT_BOUNDS, "%s spans %s, but there are only %" PRId64, placed->title,
               local_bytes_text(placed->proof->routine, operand->space, operand->address, end_bytes)
                   .text,
               capacity_bytes);
}

static bool check_distinct_elements(const Placed *placed, const Box *boxes, size_t box_count)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(placed->instr, placed->operand, extent);
    int64_t missing_bytes =
        extent[DIM_PLANE] * extent[DIM_ROW] * extent[DIM_COL] * placed->element_bytes;
    bool overlaps = box_count == 2 && boxes_overlap(&boxes[0], &boxes[1]);
    for (size_t i = 0; i < box_count; i++) {
        missing_bytes -= box_bytes(&boxes[i]);
        overlaps |= box_overlaps_itself(&boxes[i]);
    }
    return (!overlaps && missing_bytes == 0) ||
           FAULT(FAULT_ILLEGAL, "the destination's strides put two elements in the same bytes");
}

static bool check_operand(Placed *placed)
{
    const Operand *operand = placed->operand;
    if (!check_ranges(placed))
        return false;
    instr_operand_extent(placed->instr, operand, placed->steps);
    if (operand->nz)
        placed->steps[DIM_COL] = ceil_div(placed->steps[DIM_COL] * placed->element_bytes,
                                          operand->stride_bytes[DIM_ROW]);
    if (!check_columns(placed) || !check_alignment(placed) || !check_span(placed))
        return false;
    Box boxes[2];
    const size_t box_count = operand_boxes(placed->instr, operand, boxes);
    // An indexed store's rows go one at a time, so they may share bytes.
    const bool scatters = placed->instr->op == OP_INDEXED_MOVE && operand->space == SPACE_GM;
    return check_bounds(placed, boxes, box_count) &&
           (operand != &placed->instr->dst || scatters ||
            check_distinct_elements(placed, boxes, box_count));
}

static bool is_in_place(const Instr *instr, const Operand *source)
{
    const Operand *dst = &instr->dst;
    int64_t dst_extent[DIM_COUNT], source_extent[DIM_COUNT];
    instr_operand_extent(instr, dst, dst_extent);
    instr_operand_extent(instr, source, source_extent);
    for (size_t d = 0; d < DIM_COUNT; d++)
        if (dst_extent[d] != source_extent[d] ||
            (dst_extent[d] > 1 && dst->stride_bytes[d] != source->stride_bytes[d]))
            return false;
    return instr->op != OP_VTRANSPOSE && instr->op != OP_INDEXED_MOVE &&
           !opcode_reorders_rows(instr->op) &&
           (!opcode_looks_up(instr->op) || instr->op == OP_SOFFSETS) &&
           dst->address == source->address && dtype_bytes(dst->dtype) == dtype_bytes(source->dtype);
}

// Both addresses must count from one place.
static bool check_apart(const RoutineProof *proof, const Instr *instr, const Operand *source)
{
    if (is_in_place(instr, source))
        return true;
    Box written[2], read[2];
    operand_boxes(instr, &instr->dst, written);
    operand_boxes(instr, source, read);
    return !boxes_overlap(written, read) ||
           ILLEGAL("the destination, at byte %" PRId64 ", overlaps %s, at byte %" PRId64
                   "; they must be apart or, element for element, the same",
                   instr->dst.address, operand_title(instr, source), source->address);
}

static bool check_aliasing(RoutineProof *proof, const Instr *instr, const Operand *source)
{
    if (source->space != instr->dst.space)
        return true;
    if (source->space != SPACE_GM || source->arg == instr->dst.arg)
        return check_apart(proof, instr, source);
    // An indexed store that reaches its own indices is found as a race.
    if (instr->op == OP_SCOPY)
        VEC_PUSH(&proof->copies, instr);
    return true;
}

bool verify_placement(RoutineProof *proof, const Instr *instr)
{
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = instr_operand(instr, i);
        Placed placed = {.proof = proof,
                         .instr = instr,
                         .operand = operand,
                         .title = operand_title(instr, operand),
                         .element_bytes = dtype_bytes(operand->dtype)};
        if (space_is_memory(operand->space) && !check_operand(&placed))
            return false;
    }
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (!check_aliasing(proof, instr, &instr->src[i]))
            return false;
    return true;
}

bool verify_copies(const RoutineProof *proof, const Task *task)
{
    VEC_EACH (copy, &proof->copies) {
        Instr instr = **copy;
        Operand *source = &instr.src[0];
        const Argument *to = program_arg(proof->program, task, instr.dst.arg);
        const Argument *from = program_arg(proof->program, task, source->arg);
        instr.dst.address += to->offset_bytes;
        source->address += from->offset_bytes;
        if (to->tensor == from->tensor && !check_apart(proof, &instr, source))
            return diag_append(proof->diag, "\n  both lie in tensor '%s'",
                               proof->program->tensors.items[to->tensor].name);
    }
    return true;
}
