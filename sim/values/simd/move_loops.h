// These loops execute moves: plain, transposing, through FixPipe, and adding atomically.
#pragma once

#include "sim/values/semantics.h"
#include "sim/values/simd/run_loops.h"

// Moves that compute take this many rows of up to RUN_ELEMENTS at a time, in row-major order.
enum { STAGE_ROWS = 8 };

typedef struct {
    uint32_t loaded[STAGE_ROWS * RUN_ELEMENTS], converted[STAGE_ROWS * RUN_ELEMENTS];
    uint32_t present[STAGE_ROWS * RUN_ELEMENTS]; // An atomic add finds this in GM.
    float scale[RUN_ELEMENTS];
} Stage;

_Static_assert(sizeof(Stage) <= INSTR_SCRATCH_BYTES, "the stage fits the scratch");

// `sums` is overwritten. `scale` may be NULL.
static inline void fixpipe_run(uint8_t *out, DType to, void *sums, DType wide, const float *scale,
                               bool relu, int64_t count)
{
    float *floats = sums;
    int32_t *integers = sums;
    if (scale && wide == DTYPE_INT32)
        EACH(floats[i] = (float)integers[i]);
    if (scale) {
        combine_floats(OP_VMUL, floats, floats, scale, count);
        wide = DTYPE_FP32;
    }
    if (relu && wide == DTYPE_FP32)
        EACH(floats[i] = floats[i] <= 0 ? 0 : floats[i]);
    else if (relu)
        EACH(integers[i] = integers[i] < 0 ? 0 : integers[i]);
    cast_run(out, to, sums, wide, count, ROUND_RINT, !dtype_is_float(to));
}

static inline void add_run(void *sums, const void *terms, DType dtype, int64_t count)
{
    if (dtype_is_float(dtype)) {
        float a[RUN_ELEMENTS], b[RUN_ELEMENTS];
        floats_load(a, sums, dtype, (size_t)count);
        floats_load(b, terms, dtype, (size_t)count);
        combine_floats(OP_VADD, a, a, b, count);
        floats_store(sums, dtype, a, (size_t)count);
    } else if (dtype == DTYPE_INT32) {
        combine_integers(OP_VADD, sums, sums, terms, count);
    } else if (dtype == DTYPE_INT16) {
        EACH(((uint16_t *)sums)[i] += ((const uint16_t *)terms)[i]);
    } else {
        EACH(((uint8_t *)sums)[i] += ((const uint8_t *)terms)[i]);
    }
}

static inline void move_staged(const BoundInstr *bound, const View *to, const View *from,
                               int64_t rows, int64_t cols)
{
    Stage *stage = (Stage *)bound->scratch;
    View moved = view_dense(stage->loaded, from->dtype, cols);
    copy_plane(&moved, from, rows, cols);
    if (bound->instr->src[0].space == SPACE_L0C) {
        moved = view_dense(stage->converted, to->dtype, cols);
        for (int64_t row = 0; row < rows; row++)
            fixpipe_run(view_at(&moved, 0, row, 0), to->dtype, stage->loaded + row * cols,
                        from->dtype, bound->src[1].base ? stage->scale : NULL, bound->instr->relu,
                        cols);
    }
    if (bound->instr->atomic_add) {
        const View present = view_dense(stage->present, to->dtype, cols);
        copy_plane(&present, to, rows, cols);
        for (int64_t row = 0; row < rows; row++)
            add_run(view_at(&moved, 0, row, 0), view_at(&present, 0, row, 0), to->dtype, cols);
    }
    copy_plane(to, &moved, rows, cols);
}

static inline void run_computing_move(const BoundInstr *bound)
{
    const Extent extent = bound->extent;
    Stage *stage = (Stage *)bound->scratch;
    for (int64_t col = 0; col < extent.cols; col += RUN_ELEMENTS) {
        const int64_t count = min_i64(RUN_ELEMENTS, extent.cols - col);
        if (bound->src[1].base)
            EACH(stage->scale[i] = fixpipe_scale(&bound->src[1], col + i));
        for (int64_t plane = 0; plane < extent.planes; plane++)
            for (int64_t row = 0; row < extent.rows; row += STAGE_ROWS) {
                const View to = view_from(&bound->dst, plane, row, col);
                const View from = view_from(&bound->src[0], plane, row, col);
                move_staged(bound, &to, &from, min_i64(STAGE_ROWS, extent.rows - row), count);
            }
    }
}

static inline void run_copy(const BoundInstr *bound)
{
    // A copy onto itself changes nothing, and memcpy must not see it.
    if (bound->dst.base == bound->src[0].base && bound->instr->op != OP_MOVE)
        return;
    for (int64_t plane = 0; plane < bound->extent.planes; plane++) {
        const View to = view_from(&bound->dst, plane, 0, 0);
        const View from = view_from(&bound->src[0], plane, 0, 0);
        copy_plane(&to, &from, bound->extent.rows, bound->extent.cols);
    }
}

static inline bool has_whole_strips(const View *view)
{
    return view_is_nz(view) || view_is_contiguous(view);
}

static inline void run_transpose(const BoundInstr *bound)
{
    if (bound->dst.element_bytes == sizeof(int64_t) || !has_whole_strips(&bound->dst) ||
        !has_whole_strips(&bound->src[0])) {
        execute_by_definition(bound);
        return;
    }
    for (int64_t plane = 0; plane < bound->extent.planes; plane++) {
        const View to = view_from(&bound->dst, plane, 0, 0);
        const View from = view_from(&bound->src[0], plane, 0, 0);
        transpose_plane(&to, &from, bound->extent.rows, bound->extent.cols);
    }
}

static inline void run_move(const BoundInstr *bound)
{
    const Instr *instr = bound->instr;
    if (instr->src[0].space == SPACE_L0C || instr->atomic_add)
        run_computing_move(bound);
    else if (instr->src[0].dtype != instr->dst.dtype)
        execute_by_definition(bound);
    else if (instr->transpose)
        run_transpose(bound);
    else
        run_copy(bound);
}
