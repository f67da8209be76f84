#include "frontend/lower/vector/widths.h"

#include "frontend/lower/vector/moves.h"
#include "isa/verify/chip_rules.h"

static int64_t width_of(const Instr *instr)
{
    return dtype_bytes(instr->dst.dtype);
}

static bool needs_rewriting(const Instr *instr)
{
    switch (instr->op) {
    case OP_VFILL:
    case OP_VGATHER:
    case OP_VSELECT:
        return !dtype_fills_a_lane(instr->dst.dtype);
    case OP_VTRANSPOSE:
        return width_of(instr) == 8;
    case OP_VIOTA:
        return !set_has(IOTA_DTYPES, instr->dst.dtype);
    default:
        return source_repeats_odd_width(instr, 0) || source_repeats_odd_width(instr, 1);
    }
}

// Operands ----------------------------------------------------------------------------------------

static Operand retyped(Operand operand, DType dtype)
{
    operand.dtype = dtype;
    return operand;
}

static int64_t packed_bytes(const int64_t extent[DIM_COUNT], int64_t element_bytes)
{
    return extent[DIM_PLANE] * extent[DIM_ROW] *
           round_up(extent[DIM_COL] * element_bytes, BLOCK_BYTES);
}

static Operand new_scratch(VectorDraft *draft, DType dtype, const int64_t extent[DIM_COUNT])
{
    Operand scratch =
        draft_buffer(draft, dtype, extent[DIM_PLANE] * extent[DIM_ROW], extent[DIM_COL]);
    for (int32_t dim = DIM_COL; dim >= 0; dim--)
        scratch.stride_bytes[dim] = operand_packed_stride(&scratch, extent, (Dim)dim);
    return scratch;
}

// Returns an instruction of one source, with the extents and the line of `whole`.
static Instr step_of(const Instr *whole, Opcode op, Operand to, Operand from)
{
    Instr step = {.op = op, .site = whole->site, .dst = to, .src = {from}};
    step.by_row = whole->by_row && set_has(opcode_table[op].modifiers, MODIFIER_BY_ROW);
    memcpy(step.extent, whole->extent, sizeof step.extent);
    return step;
}

static void emit_step(VectorDraft *draft, const Instr *whole, Opcode op, Operand to, Operand from)
{
    VEC_PUSH(&draft->instrs, step_of(whole, op, to, from));
}

// Elements of 8 bytes -----------------------------------------------------------------------------

static Operand half_of(Operand operand, int64_t half)
{
    if (operand.space == SPACE_IMMEDIATE)
        return immediate_operand(integer_number((int32_t)(operand.number_bits >> 32 * half)),
                                 DTYPE_INT32);
    operand.address += half * dtype_bytes(DTYPE_INT32);
    return retyped(operand, DTYPE_INT32);
}

static Operand gathered_half(VectorDraft *draft, const Instr *whole, Operand source, int64_t half)
{
    if (source.space == SPACE_IMMEDIATE)
        return half_of(source, half);
    const Operand scratch = new_scratch(draft, DTYPE_INT32, whole->extent);
    emit_step(draft, whole, OP_VGATHER, scratch, half_of(source, half));
    return scratch;
}

static void emit_in_halves(VectorDraft *draft, const Instr *instr)
{
    Operand from = instr->src[0];
    if (instr->op == OP_VTRANSPOSE) {
        from.stride_bytes[DIM_ROW] = instr->src[0].stride_bytes[DIM_COL];
        from.stride_bytes[DIM_COL] = instr->src[0].stride_bytes[DIM_ROW];
    }
    for (int64_t half = 0; half < 2; half++) {
        Operand words = half_of(from, half);
        if (instr->op == OP_VSELECT) {
            Instr select = *instr;
            select.src[1] = gathered_half(draft, instr, instr->src[1], half);
            select.src[2] = gathered_half(draft, instr, instr->src[2], half);
            select.dst = words = new_scratch(draft, DTYPE_INT32, instr->extent);
            VEC_PUSH(&draft->instrs, select);
        }
        emit_step(draft, instr, OP_VGATHER, half_of(instr->dst, half), words);
    }
}

// Fills -------------------------------------------------------------------------------------------

// A fill covers whole rows of its buffer, so the last of an odd number of bytes pairs with padding.
static void emit_fill(VectorDraft *draft, Instr fill)
{
    const int64_t row_bytes = fill.extent[DIM_COL] * width_of(&fill);
    const Operand number = fill.src[0];
    if (width_of(&fill) == 1) {
        const int16_t pair = (int16_t)((uint8_t)number.number_bits * 0x101);
        fill.src[0] = immediate_operand(integer_number(pair), DTYPE_INT16);
    } else if (half_of(number, 0).number_bits == half_of(number, 1).number_bits) {
        fill.src[0] = half_of(number, 0);
    } else {
        emit_in_halves(draft, &fill);
        return;
    }
    fill.dst.dtype = fill.src[0].dtype;
    fill.dst.stride_bytes[DIM_COL] = width_of(&fill);
    fill.extent[DIM_COL] = ceil_div(row_bytes, width_of(&fill));
    VEC_PUSH(&draft->instrs, fill);
}

static void clear_buffer(VectorDraft *draft, uint32_t index, uint32_t site)
{
    const Buffer buffer = draft->buffers.items[index];
    emit_fill(draft,
              (Instr){.op = OP_VFILL,
                      .site = site,
                      .extent = {1, buffer.rows, buffer.row_bytes},
                      .dst = {.stride_bytes = {0, round_up(buffer.row_bytes, BLOCK_BYTES), 1},
                              .arg = index,
                              .space = SPACE_UB,
                              .dtype = DTYPE_INT8},
                      .src = {immediate_operand(integer_number(0), DTYPE_INT8)}});
}

// Bytes -------------------------------------------------------------------------------------------

// Returns the source in fp16. What it repeats is cast once, and repeated afterwards.
static Operand widened(VectorDraft *draft, const Instr *whole, Operand source)
{
    if (source.space == SPACE_IMMEDIATE)
        return immediate_operand(real_number((uint8_t)source.number_bits), DTYPE_FP16);
    Instr cast = step_of(whole, OP_VCAST, (Operand){0}, retyped(source, DTYPE_UINT8));
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        cast.extent[dim] = source.stride_bytes[dim] ? cast.extent[dim] : 1;
    Operand wide = cast.dst = new_scratch(draft, DTYPE_FP16, cast.extent);
    VEC_PUSH(&draft->instrs, cast);
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        wide.stride_bytes[dim] = source.stride_bytes[dim] ? wide.stride_bytes[dim] : 0;
    return wide;
}

static void emit_narrowing(VectorDraft *draft, const Instr *whole, Operand wide)
{
    emit_step(draft, whole, OP_VCAST, retyped(whole->dst, DTYPE_UINT8), wide);
}

static void emit_byte_select(VectorDraft *draft, const Instr *instr)
{
    Instr select = *instr;
    select.src[1] = widened(draft, instr, instr->src[1]);
    select.src[2] = widened(draft, instr, instr->src[2]);
    select.dst = new_scratch(draft, DTYPE_FP16, instr->extent);
    VEC_PUSH(&draft->instrs, select);
    emit_narrowing(draft, instr, select.dst);
}

// A cover is the rows and columns of a buffer among which a gather's operand lies. They start on a
// block, so that a cast can take them.
typedef struct {
    int64_t pitch_bytes, first_byte;
    int64_t extent[DIM_COUNT];
    bool is_usable; // A wider copy of it keeps the operand's elements evenly spaced.
} Cover;

static Cover cover_of(const VectorDraft *draft, const Instr *gather, const Operand *operand)
{
    const int64_t row_bytes = draft->buffers.items[operand->arg].row_bytes;
    const int64_t pitch = round_up(row_bytes, BLOCK_BYTES);
    int64_t last_byte = operand->address, last_col = operand->address % pitch;
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        last_byte += (gather->extent[dim] - 1) * operand->stride_bytes[dim];
        last_col += (gather->extent[dim] - 1) * (operand->stride_bytes[dim] % pitch);
    }
    const bool runs_on = last_col >= pitch; // Some step leads from one row into the next.
    const int64_t first_row = operand->address / pitch;
    const int64_t first_col = runs_on ? 0 : round_down(operand->address % pitch, BLOCK_BYTES);
    return (Cover){
        .pitch_bytes = pitch,
        .first_byte = first_row * pitch + first_col,
        .extent = {1, last_byte / pitch - first_row + 1,
                   runs_on ? pitch : last_col + 1 - first_col},
        .is_usable = !runs_on || row_bytes == pitch,
    };
}

// Returns the cast of a cover into a new buffer of fp16, and moves the operand there.
static Instr widen_cover(VectorDraft *draft, const Instr *gather, Operand *operand)
{
    const Cover cover = cover_of(draft, gather, operand);
    Instr cast = {
        .op = OP_VCAST,
        .site = gather->site,
        .extent = {1, cover.extent[DIM_ROW], cover.extent[DIM_COL]},
        .dst = new_scratch(draft, DTYPE_FP16, cover.extent),
        .src = {{.address = cover.first_byte,
                 .stride_bytes = {0, cover.pitch_bytes, 1},
                 .arg = operand->arg,
                 .space = SPACE_UB,
                 .dtype = DTYPE_UINT8}},
    };
    const int64_t *wide = cast.dst.stride_bytes;
    Operand moved = cast.dst;
    moved.address = (operand->address - cover.first_byte) * wide[DIM_COL];
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        moved.stride_bytes[dim] = operand->stride_bytes[dim] / cover.pitch_bytes * wide[DIM_ROW] +
                                  operand->stride_bytes[dim] % cover.pitch_bytes * wide[DIM_COL];
    *operand = moved;
    return cast;
}

// No cast can write bytes whose rows do not start on blocks. Their neighbours are widened with
// them and written back, so the buffer must have contents beforehand.
static bool rewrites_neighbours(const Instr *instr)
{
    if (instr->op != OP_VGATHER || width_of(instr) != 1)
        return false;
    const int64_t *stride = instr->dst.stride_bytes;
    return instr->dst.address % BLOCK_BYTES != 0 ||
           (instr->extent[DIM_COL] > 1 && stride[DIM_COL] != 1) ||
           (instr->extent[DIM_ROW] > 1 && stride[DIM_ROW] % BLOCK_BYTES != 0) ||
           (instr->extent[DIM_PLANE] > 1 && stride[DIM_PLANE] % BLOCK_BYTES != 0);
}

static void emit_byte_gather(VectorDraft *draft, const Instr *instr)
{
    Instr gather = *instr;
    const Instr source_cast = widen_cover(draft, instr, &gather.src[0]);
    VEC_PUSH(&draft->instrs, source_cast);
    if (!rewrites_neighbours(instr)) {
        gather.dst = new_scratch(draft, DTYPE_FP16, instr->extent);
        VEC_PUSH(&draft->instrs, gather);
        emit_narrowing(draft, instr, gather.dst);
        return;
    }
    Instr cast = widen_cover(draft, instr, &gather.dst);
    VEC_PUSH(&draft->instrs, cast);
    VEC_PUSH(&draft->instrs, gather);
    swap_ends(&cast);
    VEC_PUSH(&draft->instrs, cast);
}

// Any instruction ---------------------------------------------------------------------------------

static void emit_broadcast(VectorDraft *draft, const Instr *copy)
{
    if (width_of(copy) == 1)
        emit_narrowing(draft, copy, widened(draft, copy, copy->src[0]));
    else
        emit_in_halves(draft, copy);
}

static void emit_with_sources_spread(VectorDraft *draft, Instr instr)
{
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        if (!source_repeats_odd_width(&instr, i))
            continue;
        const Operand spread = new_scratch(draft, instr.src[i].dtype, instr.extent);
        const Instr copy = step_of(&instr, OP_VCOPY, spread, instr.src[i]);
        emit_broadcast(draft, &copy);
        instr.src[i] = spread;
    }
    VEC_PUSH(&draft->instrs, instr);
}

static void emit_rewritten(VectorDraft *draft, const Instr *instr)
{
    const bool moves = instr->op == OP_VGATHER || instr->op == OP_VTRANSPOSE;
    if (instr->op == OP_VFILL) {
        emit_fill(draft, *instr);
    } else if (instr->op == OP_VIOTA) {
        const Operand counts = new_scratch(draft, DTYPE_INT32, instr->extent);
        emit_step(draft, instr, OP_VIOTA, counts, instr->src[0]);
        emit_step(draft, instr, OP_VCAST, instr->dst, counts);
    } else if (instr->op == OP_VCOPY) {
        emit_broadcast(draft, instr);
    } else if (!moves && instr->op != OP_VSELECT) {
        emit_with_sources_spread(draft, *instr);
    } else if (width_of(instr) == 8) {
        emit_in_halves(draft, instr);
    } else if (moves) {
        emit_byte_gather(draft, instr);
    } else {
        emit_byte_select(draft, instr);
    }
}

// Parts -------------------------------------------------------------------------------------------

static int64_t widened_cover_bytes(const VectorDraft *draft, const Instr *gather,
                                   const Operand *operand)
{
    const Cover cover = cover_of(draft, gather, operand);
    return cover.is_usable ? packed_bytes(cover.extent, dtype_bytes(DTYPE_FP16)) : INT64_MAX / 2;
}

// Returns the most scratch that any one step of the instruction's sequence uses, or more.
static int64_t scratch_bytes(const VectorDraft *draft, const Instr *instr)
{
    const bool is_bytes = width_of(instr) == 1;
    const int64_t lanes_bytes = packed_bytes(instr->extent, is_bytes ? 2 : 4);
    switch (instr->op) {
    case OP_VFILL:
    case OP_VTRANSPOSE:
        return 0;
    case OP_VCOPY:
        return is_bytes ? instr->extent[DIM_PLANE] * instr->extent[DIM_ROW] * BLOCK_BYTES : 0;
    case OP_VIOTA:
        return packed_bytes(instr->extent, dtype_bytes(DTYPE_INT32));
    case OP_VGATHER:
        if (!is_bytes)
            return 0;
        return widened_cover_bytes(draft, instr, &instr->src[0]) +
               (rewrites_neighbours(instr) ? widened_cover_bytes(draft, instr, &instr->dst)
                                           : lanes_bytes);
    default:
        return 3 * lanes_bytes;
    }
}

// Each step of a sequence has at most the destination and one source in UB beside its scratch.
static int64_t spare_bytes(const VectorDraft *draft, const Instr *instr)
{
    int64_t source_bytes = 0;
    for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++)
        if (source->space == SPACE_UB)
            source_bytes = max_i64(source_bytes, buffer_bytes(&draft->buffers.items[source->arg]));
    return draft->fused->target->chip->buffer_bytes[SPACE_UB] - source_bytes -
           buffer_bytes(&draft->buffers.items[instr->dst.arg]);
}

// Returns the dimension that reaches furthest among those that can be cut, or DIM_COUNT. Columns
// are cut at a block, unless a gather has no more than that.
static Dim dim_to_cut(const Instr *instr)
{
    Dim best = DIM_COUNT;
    int64_t furthest_bytes = -1;
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        if (instr->extent[dim] <= (dim == DIM_COL && instr->op != OP_VGATHER ? BLOCK_BYTES : 1))
            continue;
        const int64_t reach_bytes =
            (instr->extent[dim] - 1) *
            max_i64(instr->dst.stride_bytes[dim], instr->src[0].stride_bytes[dim]);
        if (reach_bytes > furthest_bytes) {
            furthest_bytes = reach_bytes;
            best = dim;
        }
    }
    return best;
}

static void cut_to_fit(const VectorDraft *draft, Instr instr, int64_t room_bytes, InstrVec *parts)
{
    const Dim dim = dim_to_cut(&instr);
    if (dim == DIM_COUNT || scratch_bytes(draft, &instr) <= room_bytes) {
        VEC_PUSH(parts, instr);
        return;
    }
    const int64_t whole = instr.extent[dim];
    const int64_t count =
        round_up(whole / 2, dim == DIM_COL && whole > BLOCK_BYTES ? BLOCK_BYTES : 1);
    instr.extent[dim] = count;
    cut_to_fit(draft, instr, room_bytes, parts);

    instr.extent[dim] = whole - count;
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        if (operand_of(&instr, i)->space == SPACE_UB)
            operand_at(&instr, i)->address += count * operand_of(&instr, i)->stride_bytes[dim];
    if (instr.op == OP_VIOTA && dim == DIM_COL)
        instr.src[0].number_bits += (uint64_t)count;
    cut_to_fit(draft, instr, room_bytes, parts);
}

static void add_parts(const VectorDraft *draft, const Instr *instr, InstrVec *parts)
{
    if (!needs_rewriting(instr)) {
        VEC_PUSH(parts, *instr);
        return;
    }
    // With next to no room beside its operands, a copy of bytes is left to the scalar unit.
    const int64_t spare = spare_bytes(draft, instr);
    const bool copies = instr->op == OP_VGATHER || instr->op == OP_VCOPY;
    if (copies && width_of(instr) == 1 && spare < MIN_SCRATCH_BYTES)
        VEC_PUSH(parts, step_of(instr, OP_SCOPY, instr->dst, instr->src[0]));
    else
        cut_to_fit(draft, *instr,
                   max_i64(MIN_SCRATCH_BYTES, min_i64(spare, 2 * staging_limit_bytes(draft))),
                   parts);
}

void legalise_widths(VectorDraft *draft)
{
    InstrVec parts = {0};
    VEC_EACH (instr, &draft->instrs)
        add_parts(draft, instr, &parts);
    bool *needs_clearing = MEM_NEW(bool, draft->buffers.count);
    VEC_EACH (part, &parts)
        if (rewrites_neighbours(part))
            needs_clearing[part->dst.arg] = true;

    draft->instrs.count = 0;
    VEC_EACH (part, &parts) {
        if (part->dst.space == SPACE_UB && needs_clearing[part->dst.arg]) {
            needs_clearing[part->dst.arg] = false;
            clear_buffer(draft, part->dst.arg, part->site);
        }
        if (needs_rewriting(part))
            emit_rewritten(draft, part);
        else
            VEC_PUSH(&draft->instrs, *part);
    }
    free(needs_clearing);
    VEC_FREE(&parts);
}
