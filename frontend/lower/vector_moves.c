// Turns nests into the moves and copies of a vector core.
#include "frontend/lower/vector_draft.h"

enum {
    STAGING_SHARE = 8, // a staging buffer takes at most this share of UB; larger copies go in parts
    MIN_ROWS_PACKED = 8,
};

Operand draft_buffer(VectorDraft *draft, DType dtype, int64_t rows, int64_t cols)
{
    VEC_PUSH(&draft->buffers, (Buffer){rows, cols * dtype_bytes(dtype)});
    return (Operand){.arg = (uint32_t)draft->buffers.count - 1, .space = SPACE_UB, .dtype = dtype};
}

static Nest flipped(const Nest *nest)
{
    Nest other = {.near = nest->far, .far = nest->near, .mode_count = nest->mode_count};
    for (int32_t i = 0; i < nest->mode_count; i++)
        other.mode[i] =
            (Mode){nest->mode[i].count, nest->mode[i].far_step, nest->mode[i].near_step};
    nest_normalise(&other);
    return other;
}

static Mode take_mode(Nest *nest, int32_t index)
{
    const Mode mode = nest->mode[index];
    nest->mode_count--;
    for (int32_t i = index; i < nest->mode_count; i++)
        nest->mode[i] = nest->mode[i + 1];
    return mode;
}

// Removes the mode that runs along the near side's rows, if there is one.
static Mode take_columns(Nest *nest, int64_t element_bytes)
{
    const int32_t last = nest->mode_count - 1;
    if (last >= 0 && nest->mode[last].near_step == element_bytes)
        return take_mode(nest, last);
    return (Mode){1, element_bytes, element_bytes};
}

static struct Loop loop_of(Mode mode)
{
    return (struct Loop){mode.count, {mode.near_step, mode.far_step}};
}

// Emits `instr` over the nest, whose near side is its destination.
static void emit_nest(VectorDraft *draft, Instr instr, const Nest *nest, Mode columns)
{
    instr.site = draft->site;
    instr.dst.address += nest->near;
    instr.src[0].address += nest->far;
    const struct Loop column_loop = loop_of(columns);
    instr_take_loop(&instr, DIM_COL, &column_loop);
    Loops loops = {0};
    for (int32_t i = 0; i < nest->mode_count; i++)
        loops_add(&loops, loop_of(nest->mode[i]));
    emit_loops(instr, loops, &draft->instrs);
}

// Whether the far side's rows start on blocks, leaving aside its steps of one element.
static bool far_is_aligned(const Nest *nest, int64_t element_bytes)
{
    for (int32_t i = 0; i < nest->mode_count; i++)
        if (nest->mode[i].far_step != element_bytes && nest->mode[i].far_step % BLOCK_BYTES != 0)
            return false;
    return nest->far % BLOCK_BYTES == 0;
}

static int32_t count_far_steps(const Nest *nest, int64_t step, int32_t *last)
{
    int32_t count = 0;
    for (int32_t i = 0; i < nest->mode_count; i++) {
        if (nest->mode[i].far_step == step) {
            *last = i;
            count++;
        }
    }
    return count;
}

void draft_copy(VectorDraft *draft, const Nest *nest, Operand to, Operand from)
{
    const int64_t element_bytes = dtype_bytes(to.dtype);
    Nest outer = *nest;
    Mode columns = take_columns(&outer, element_bytes);
    const bool near_aligned = nest_is_rows(nest, element_bytes, columns.far_step, BLOCK_BYTES);
    const bool aligned = near_aligned && far_is_aligned(nest, element_bytes);
    int32_t across = 0;
    const int32_t modes_across = count_far_steps(&outer, element_bytes, &across);

    Instr instr = {.op = OP_VGATHER, .dst = to, .src = {from}};
    if ((near_aligned && columns.far_step == 0) ||
        (aligned && columns.far_step == element_bytes && modes_across == 0)) {
        instr.op = OP_VCOPY;
    } else if (aligned && columns.far_step != element_bytes && modes_across == 1) {
        // The source's rows are the result's columns.
        instr.op = OP_VTRANSPOSE;
        const Mode rows = take_mode(&outer, across);
        const struct Loop row_loop = {rows.count, {rows.near_step, columns.far_step}};
        instr_take_loop(&instr, DIM_ROW, &row_loop);
        columns.far_step = element_bytes;
    }
    emit_nest(draft, instr, &outer, columns);
}

// Loops run in GM's order, so that rows which follow each other there make long bursts. With GM as
// the near side, a load is emitted as a store and then turned round.
static void move_rows(VectorDraft *draft, const Nest *nest, Instr move)
{
    Nest outer = *nest;
    const Mode columns = take_columns(&outer, dtype_bytes(move.dst.dtype));
    const Nest in_gm_order = flipped(&outer);
    const bool loads = move.src[0].space == SPACE_GM;
    const size_t first = draft->instrs.count;
    if (loads)
        swap_ends(&move);
    emit_nest(draft, move, &in_gm_order, columns);
    for (size_t i = first; loads && i < draft->instrs.count; i++)
        swap_ends(&draft->instrs.items[i]);
}

// Lays the elements out in a buffer in the order that GM has them, each once. `to_gm` pairs that
// buffer with GM, and `from_tile` pairs the tile with it.
static Buffer plan_staging(const Nest *nest, int64_t element_bytes, Nest *to_gm, Nest *from_tile)
{
    *from_tile = (Nest){.near = nest->near};
    *to_gm = (Nest){.far = nest->far};
    Buffer staging = {1, element_bytes};
    bool in_first_row = true;
    Nest left = *nest;
    while (left.mode_count) {
        int32_t nearest = 0;
        for (int32_t i = 1; i < left.mode_count; i++)
            if (left.mode[i].far_step < left.mode[nearest].far_step)
                nearest = i;
        const Mode mode = take_mode(&left, nearest);
        int64_t step = 0;
        if (mode.far_step != 0) {
            in_first_row = in_first_row && mode.far_step == staging.row_bytes;
            step = in_first_row ? staging.row_bytes : buffer_bytes(&staging);
            if (in_first_row)
                staging.row_bytes *= mode.count;
            else
                staging.rows *= mode.count;
            to_gm->mode[to_gm->mode_count++] = (Mode){mode.count, step, mode.far_step};
        }
        from_tile->mode[from_tile->mode_count++] = (Mode){mode.count, mode.near_step, step};
    }
    nest_normalise(to_gm);
    nest_normalise(from_tile);
    return staging;
}

static int64_t staging_limit_bytes(const VectorDraft *draft)
{
    return max_i64(BLOCK_BYTES, draft->lw->chip->buffer_bytes[SPACE_UB] / STAGING_SHARE);
}

// `move` goes between the tile and GM, either way.
static void transfer(VectorDraft *draft, const Nest *nest, Instr move)
{
    const int64_t element_bytes = dtype_bytes(move.dst.dtype);
    Nest to_gm, from_tile, rows = *nest;
    const Buffer shape = plan_staging(nest, element_bytes, &to_gm, &from_tile);
    // Each row is a burst of its own, so rows of a few bytes are better packed on the way.
    const int64_t row_bytes = take_columns(&rows, element_bytes).count * element_bytes;
    const bool packs = row_bytes < BLOCK_BYTES && shape.row_bytes >= MIN_ROWS_PACKED * row_bytes;
    if (!packs && nest_is_rows(nest, element_bytes, element_bytes, BLOCK_BYTES)) {
        move_rows(draft, nest, move);
        return;
    }
    if (buffer_bytes(&shape) > staging_limit_bytes(draft)) {
        Nest halves[2];
        nest_halve(nest, halves);
        transfer(draft, &halves[0], move);
        transfer(draft, &halves[1], move);
        return;
    }
    const Operand staging =
        draft_buffer(draft, move.dst.dtype, shape.rows, shape.row_bytes / element_bytes);
    if (move.src[0].space == SPACE_GM) {
        const Operand tile = move.dst;
        move.dst = staging;
        move_rows(draft, &to_gm, move);
        draft_copy(draft, &from_tile, tile, staging);
    } else {
        const Nest to_staging = flipped(&from_tile);
        draft_copy(draft, &to_staging, staging, move.src[0]);
        move.src[0] = staging;
        move_rows(draft, &to_gm, move);
    }
}

static Operand gm_operand(VectorDraft *draft, const Nest *nest, NodeId id, DType dtype)
{
    const uint32_t arg = argument_for(&draft->args, draft->lw, id, 0, nest->far);
    return (Operand){.arg = arg, .space = SPACE_GM, .dtype = dtype};
}

void draft_load(VectorDraft *draft, const Nest *nest, Operand to, NodeId source)
{
    const Operand from = gm_operand(draft, nest, source, to.dtype);
    transfer(draft, nest, (Instr){.op = OP_MOVE, .dst = to, .src = {from}});
}

void draft_store(VectorDraft *draft, const Nest *nest, Operand from, NodeId sink)
{
    const Node *node = node_at(draft->lw, sink);
    const Instr move = {
        .op = OP_MOVE,
        .atomic_add = node_is_write(node) && node->atomic_add,
        .dst = gm_operand(draft, nest, sink, from.dtype),
        .src = {from},
    };
    transfer(draft, nest, move);
}

void draft_generate(VectorDraft *draft, const Nest *nest, Operand to, const Node *source)
{
    const bool counts = source->kind == NODE_ARANGE;
    const int64_t element_bytes = dtype_bytes(to.dtype);
    const int64_t cols = counts ? nest_far_span(nest) + 1 : 1;
    if (cols * element_bytes > staging_limit_bytes(draft)) {
        Nest halves[2];
        nest_halve(nest, halves);
        draft_generate(draft, &halves[0], to, source);
        draft_generate(draft, &halves[1], to, source);
        return;
    }
    const Operand row = draft_buffer(draft, to.dtype, 1, cols);
    Instr make = {
        .op = counts ? OP_VIOTA : OP_VFILL,
        .site = draft->site,
        .extent = {1, 1, cols},
        .dst = row,
        .src = {counts ? immediate_operand(integer_number(nest->far), DTYPE_INT32)
                       : immediate_operand(source->value, to.dtype)},
    };
    make.dst.stride_bytes[DIM_COL] = element_bytes;
    VEC_PUSH(&draft->instrs, make);

    Nest spread = *nest;
    spread.far = 0;
    for (int32_t i = 0; i < spread.mode_count; i++)
        spread.mode[i].far_step *= counts ? element_bytes : 0;
    nest_normalise(&spread);
    draft_copy(draft, &spread, to, row);
}
