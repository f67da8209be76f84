#include "frontend/lower/vector/moves.h"

#include "frontend/lower/routine/axes.h"
#include "frontend/lower/vector/row_loops.h"

enum {
    // A staging buffer takes at most this share of UB, and a larger copy goes in parts.
    STAGING_SHARE = 8,
    MIN_ROWS_PACKED = 8,
};

static Mode take_mode(Nest *nest, int32_t index)
{
    const Mode mode = nest->mode[index];
    nest->mode_count--;
    for (int32_t i = index; i < nest->mode_count; i++)
        nest->mode[i] = nest->mode[i + 1];
    return mode;
}

// Removes the mode that runs along the tile's rows, if there is one.
static Mode take_columns(Nest *nest, int64_t element_bytes)
{
    const int32_t last = nest->mode_count - 1;
    if (last >= 0 && nest->mode[last].tile_step == element_bytes)
        return take_mode(nest, last);
    return (Mode){1, element_bytes, element_bytes};
}

static InstrAxis axis_of(Mode mode)
{
    return (InstrAxis){mode.count, {mode.tile_step, mode.source_step}};
}

// Emits `instr` over the nest, whose tile is its destination.
static void emit_nest(VectorDraft *draft, Instr instr, const Nest *nest, Mode columns)
{
    instr.site = draft->site;
    instr.dst.address += nest->tile_offset;
    instr.src[0].address += nest->source_offset;
    const InstrAxis column_axis = axis_of(columns);
    instr_take_axis(&instr, DIM_COL, &column_axis);
    InstrAxes axes = {0};
    for (int32_t i = 0; i < nest->mode_count; i++)
        instr_axes_add(&axes, axis_of(nest->mode[i]));
    emit_over_axes(instr, axes, &draft->instrs);
}

// Tells whether the source's rows start on blocks, leaving aside its steps of one element.
static bool source_is_aligned(const Nest *nest, int64_t element_bytes)
{
    for (int32_t i = 0; i < nest->mode_count; i++)
        if (nest->mode[i].source_step != element_bytes &&
            nest->mode[i].source_step % BLOCK_BYTES != 0)
            return false;
    return nest->source_offset % BLOCK_BYTES == 0;
}

static int32_t count_source_steps(const Nest *nest, int64_t step, int32_t *last)
{
    int32_t count = 0;
    for (int32_t i = 0; i < nest->mode_count; i++) {
        if (nest->mode[i].source_step == step) {
            *last = i;
            count++;
        }
    }
    return count;
}

static void emit_copy(VectorDraft *draft, const Nest *nest, Operand to, Operand from)
{
    const int64_t element_bytes = dtype_bytes(to.dtype);
    Nest outer = *nest;
    Mode columns = take_columns(&outer, element_bytes);
    const bool tile_aligned = nest_is_rows(nest, element_bytes, columns.source_step, BLOCK_BYTES);
    const bool aligned = tile_aligned && source_is_aligned(nest, element_bytes);
    int32_t across = 0;
    const int32_t modes_across = count_source_steps(&outer, element_bytes, &across);

    Instr instr = {.op = OP_VGATHER, .dst = to, .src = {from}};
    if ((tile_aligned && columns.source_step == 0) ||
        (aligned && columns.source_step == element_bytes && modes_across == 0)) {
        instr.op = OP_VCOPY;
    } else if (aligned && columns.source_step != element_bytes && modes_across == 1) {
        // The source's rows are the result's columns.
        instr.op = OP_VTRANSPOSE;
        const Mode rows = take_mode(&outer, across);
        const InstrAxis row_axis = {rows.count, {rows.tile_step, columns.source_step}};
        instr_take_axis(&instr, DIM_ROW, &row_axis);
        columns.source_step = element_bytes;
    }
    emit_nest(draft, instr, &outer, columns);
}

void draft_copy(VectorDraft *draft, const Nest *nest, Operand to, Operand from)
{
    const size_t first = draft->instrs.count;
    emit_copy(draft, nest, to, from);
    mark_row_loops(draft, first);
}

// A nest joins rows that touch on both sides. This takes the buffer's rows out of `columns` again.
static void part_rows(Nest *outer, Mode *columns, int64_t row_bytes)
{
    const int64_t cols = row_bytes / columns->tile_step;
    if (row_bytes % BLOCK_BYTES != 0 || columns->count <= cols || columns->count % cols != 0 ||
        outer->mode_count == NEST_MAX_MODES)
        return;
    outer->mode[outer->mode_count++] = (Mode){columns->count / cols, row_bytes, row_bytes};
    columns->count = cols;
}

// The axes run in GM's order, so that rows which follow each other there make long bursts. With GM
// in the tile's role, a load is emitted as a store and then turned round.
static void move_rows(VectorDraft *draft, const Nest *nest, Instr move)
{
    Nest outer = *nest;
    Mode columns = take_columns(&outer, dtype_bytes(move.dst.dtype));
    const bool loads = move.src[0].space == SPACE_GM;
    if (moves_by_row(draft, columns.count)) {
        part_rows(&outer, &columns,
                  draft->buffers.items[loads ? move.dst.arg : move.src[0].arg].row_bytes);
        move.by_row = outer.mode_count > 0;
    }
    const Nest in_gm_order = nest_flipped(&outer);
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
    *from_tile = (Nest){.tile_offset = nest->tile_offset};
    *to_gm = (Nest){.source_offset = nest->source_offset};
    Buffer staging = {1, element_bytes};
    bool in_first_row = true;
    Nest left = *nest;
    while (left.mode_count) {
        int32_t nearest = 0;
        for (int32_t i = 1; i < left.mode_count; i++)
            if (left.mode[i].source_step < left.mode[nearest].source_step)
                nearest = i;
        const Mode mode = take_mode(&left, nearest);
        int64_t step = 0;
        if (mode.source_step != 0) {
            in_first_row = in_first_row && mode.source_step == staging.row_bytes;
            step = in_first_row ? staging.row_bytes : buffer_bytes(&staging);
            if (in_first_row)
                staging.row_bytes *= mode.count;
            else
                staging.rows *= mode.count;
            to_gm->mode[to_gm->mode_count++] = (Mode){mode.count, step, mode.source_step};
        }
        from_tile->mode[from_tile->mode_count++] = (Mode){mode.count, mode.tile_step, step};
    }
    nest_normalise(to_gm);
    nest_normalise(from_tile);
    return staging;
}

int64_t staging_limit_bytes(const VectorDraft *draft)
{
    return max_i64(BLOCK_BYTES, draft->fused->target->chip->buffer_bytes[SPACE_UB] / STAGING_SHARE);
}

bool staging_is_too_large(const VectorDraft *draft, int64_t bytes, Operand tile)
{
    const int64_t spare_bytes = draft->fused->target->chip->buffer_bytes[SPACE_UB] -
                                buffer_bytes(&draft->buffers.items[tile.arg]);
    return bytes > min_i64(staging_limit_bytes(draft), max_i64(spare_bytes, MIN_SCRATCH_BYTES));
}

// `move` goes between the tile and GM, either way.
static void transfer(VectorDraft *draft, const Nest *nest, Instr move)
{
    const int64_t element_bytes = dtype_bytes(move.dst.dtype);
    Nest to_gm, from_tile, rows = *nest;
    const Buffer shape = plan_staging(nest, element_bytes, &to_gm, &from_tile);
    // Each row is a burst of its own, so rows of a few bytes are better packed on the way.
    const int64_t cols = take_columns(&rows, element_bytes).count, row_bytes = cols * element_bytes;
    const bool packs = row_bytes < BLOCK_BYTES && shape.row_bytes >= MIN_ROWS_PACKED * row_bytes &&
                       !moves_by_row(draft, cols);
    if (!packs && nest_is_rows(nest, element_bytes, element_bytes, BLOCK_BYTES)) {
        move_rows(draft, nest, move);
        return;
    }
    const bool loads = move.src[0].space == SPACE_GM;
    if (staging_is_too_large(draft, buffer_bytes(&shape), loads ? move.dst : move.src[0])) {
        Nest halves[2];
        nest_halve(nest, halves);
        transfer(draft, &halves[0], move);
        transfer(draft, &halves[1], move);
        return;
    }
    const Operand staging =
        draft_buffer(draft, move.dst.dtype, shape.rows, shape.row_bytes / element_bytes);
    if (loads) {
        const Operand tile = move.dst;
        move.dst = staging;
        move_rows(draft, &to_gm, move);
        draft_copy(draft, &from_tile, tile, staging);
    } else {
        const Nest to_staging = nest_flipped(&from_tile);
        draft_copy(draft, &to_staging, staging, move.src[0]);
        move.src[0] = staging;
        move_rows(draft, &to_gm, move);
    }
}

static Operand gm_operand(VectorDraft *draft, const Nest *nest, NodeId id, DType dtype)
{
    const uint32_t arg = argument_for(&draft->args, draft->fused, id, 0, nest->source_offset);
    return (Operand){.arg = arg, .space = SPACE_GM, .dtype = dtype};
}

void draft_load(VectorDraft *draft, const Nest *nest, Operand to, NodeId source)
{
    const Operand from = gm_operand(draft, nest, source, to.dtype);
    transfer(draft, nest, (Instr){.op = OP_MOVE, .dst = to, .src = {from}});
}

void draft_store(VectorDraft *draft, const Nest *nest, Operand from, NodeId sink)
{
    const Node *node = node_at(draft->fused->flow, sink);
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
    const int64_t cols = counts ? nest_source_span(nest) + 1 : 1;
    if (staging_is_too_large(draft, cols * element_bytes, to)) {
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
        .src = {counts ? immediate_operand(integer_number(nest->source_offset), DTYPE_INT32)
                       : immediate_operand(source->value, to.dtype)},
    };
    make.dst.stride_bytes[DIM_COL] = element_bytes;
    VEC_PUSH(&draft->instrs, make);

    Nest spread = *nest;
    spread.source_offset = 0;
    for (int32_t i = 0; i < spread.mode_count; i++)
        spread.mode[i].source_step *= counts ? element_bytes : 0;
    nest_normalise(&spread);
    emit_copy(draft, &spread, to, row);
}

void draft_undefined(VectorDraft *draft, const Nest *nest, Operand to, NodeId source)
{
    Nest outer = *nest;
    outer.source_offset = 0;
    for (int32_t i = 0; i < outer.mode_count; i++)
        outer.mode[i].source_step = 0;
    nest_normalise(&outer);
    Mode columns = take_columns(&outer, dtype_bytes(to.dtype));
    columns.source_step = 0;
    const uint32_t site = draft->site;
    draft->site = draft->fused->citations[source].site;
    emit_nest(draft, (Instr){.op = OP_VUNDEF, .dst = to}, &outer, columns);
    draft->site = site;
}
