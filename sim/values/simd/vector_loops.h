// Vector instructions go a run at a time: sources are widened to fp32 or int32, combined, and
// narrowed into the destination.
#pragma once

#include "sim/values/semantics.h"
#include "sim/values/simd/run_loops.h"

typedef struct {
    const BoundInstr *bound;
    uint8_t *out;
    const uint8_t *in[MAX_SOURCES];
    int64_t col, count;
} Run;

typedef struct {
    uint32_t source[MAX_SOURCES][RUN_ELEMENTS], result[RUN_ELEMENTS];
} RunBuffers;

// Returns `count` elements of a row as fp32 or int32: in `buffer`, unless they already are.
NEVER_INLINE const void *widened(void *buffer, const View *view, const uint8_t *first,
                                 int64_t count)
{
    const bool repeats = view->strip_bytes == 0;
    const int64_t distinct = repeats ? 1 : count;
    uint32_t *words = buffer;
    if (view->element_bytes == 4 && !repeats)
        return first;
    if (view->element_bytes == 4)
        memcpy(words, first, sizeof *words);
    else if (!dtype_is_float(view->dtype))
        widen_integers(buffer, first, view->dtype, distinct);
    else
        floats_load(buffer, first, view->dtype, (size_t)distinct);
    const uint32_t repeated = words[0];
    if (repeats)
        EACH(words[i] = repeated);
    return buffer;
}

static inline const void *run_source(const Run *run, int32_t index)
{
    RunBuffers *buffers = (RunBuffers *)run->bound->scratch;
    return run->in[index] ? widened(buffers->source[index], &run->bound->src[index], run->in[index],
                                    run->count)
                          : NULL;
}

// Tells whether every operand's rows follow each other as its columns do, so that they are one long
// row.
static inline bool rows_join(const BoundInstr *bound)
{
    bool join = bound->instr->op != OP_VIOTA &&
                bound->dst.row_bytes == bound->extent.cols * bound->dst.element_bytes;
    for (int32_t i = 0; i < MAX_SOURCES; i++)
        join &= bound->src[i].row_bytes == bound->extent.cols * bound->src[i].strip_bytes;
    return join;
}

ALWAYS_INLINE void for_each_run(const BoundInstr *bound, void (*apply)(const Run *run))
{
    Extent extent = bound->extent;
    if (bound->dst.strip_bytes == bound->dst.element_bytes && rows_join(bound))
        extent = (Extent){extent.planes, 1, extent.rows * extent.cols};
    Run run = {.bound = bound};
    for (int64_t plane = 0; plane < extent.planes; plane++)
        for (int64_t row = 0; row < extent.rows; row++)
            for (run.col = 0; run.col < extent.cols; run.col += RUN_ELEMENTS) {
                run.count = min_i64(RUN_ELEMENTS, extent.cols - run.col);
                run.out = view_at(&bound->dst, plane, row, run.col);
                for (int32_t i = 0; i < MAX_SOURCES && bound->src[i].base; i++)
                    run.in[i] = view_at(&bound->src[i], plane, row, run.col);
                apply(&run);
            }
}

static inline void arithmetic_run(const Run *run)
{
    const Opcode op = run->bound->instr->op;
    const DType dtype = run->bound->dst.dtype;
    const void *a = run_source(run, 0), *b = run_source(run, 1);
    if (dtype == DTYPE_INT32) {
        combine_integers(op, (int32_t *)run->out, a, b, run->count);
        return;
    }
    void *result = ((RunBuffers *)run->bound->scratch)->result;
    if (dtype_is_float(dtype)) {
        combine_floats(op, result, a, b, run->count);
        floats_store(run->out, dtype, result, (size_t)run->count);
    } else {
        combine_integers(op, result, a, b, run->count);
        narrow_integers(run->out, dtype, result, run->count);
    }
}

static inline void run_arithmetic(const BoundInstr *bound)
{
    for_each_run(bound, arithmetic_run);
}

static inline void multiply_add_run(const Run *run)
{
    const float *a = run_source(run, 0), *b = run_source(run, 1), *c = run_source(run, 2);
    float *result = (float *)((RunBuffers *)run->bound->scratch)->result;
    const int64_t count = run->count;
    EACH(result[i] = a[i] * b[i] + c[i]); // The build forbids the compiler to fuse the two.
    floats_store(run->out, run->bound->dst.dtype, result, (size_t)count);
}

static inline void run_multiply_add(const BoundInstr *bound)
{
    for_each_run(bound, multiply_add_run);
}

static inline void rounding_run(const Run *run)
{
    float *result = (float *)((RunBuffers *)run->bound->scratch)->result;
    round_floats(result, run_source(run, 0), run->count, run->bound->instr->rounding);
    floats_store(run->out, DTYPE_FP32, result, (size_t)run->count);
}

static inline void run_rounding(const BoundInstr *bound)
{
    for_each_run(bound, rounding_run);
}

static inline void comparison_run(const Run *run)
{
    const void *a = run_source(run, 0), *b = run_source(run, 1);
    if (dtype_is_float(run->bound->src[0].dtype))
        compare_floats(run->bound->instr->op, run->out, a, b, run->count);
    else
        compare_integers(run->bound->instr->op, run->out, a, b, run->count);
}

static inline void run_comparison(const BoundInstr *bound)
{
    for_each_run(bound, comparison_run);
}

// Returns a source's elements as they are, with a repeated one written out.
static inline const void *raw_source(const Run *run, int32_t index)
{
    const View *view = &run->bound->src[index];
    if (view->strip_bytes != 0)
        return run->in[index];
    uint8_t *buffer = (uint8_t *)((RunBuffers *)run->bound->scratch)->source[index];
    copy_runs(buffer, view->element_bytes, run->in[index], 0, run->count, view->element_bytes);
    return buffer;
}

#define SELECT_EACH(Type, out, mask, yes, no)                                             \
    for (int64_t i = 0; i < count; i++) {                                                 \
        const Type if_set = ((const Type *)(yes))[i], if_clear = ((const Type *)(no))[i]; \
        ((Type *)(out))[i] = (mask)[i] ? if_set : if_clear;                               \
    }

static inline void select_run(const Run *run)
{
    const uint8_t *mask = raw_source(run, 0);
    const void *yes = raw_source(run, 1), *no = raw_source(run, 2);
    const int64_t count = run->count, size = run->bound->dst.element_bytes;
    void *out = run->out;
    if (size == 1) {
        SELECT_EACH(uint8_t, out, mask, yes, no)
    } else if (size == 2) {
        SELECT_EACH(uint16_t, out, mask, yes, no)
    } else {
        SELECT_EACH(uint32_t, out, mask, yes, no)
    }
}

static inline void run_select(const BoundInstr *bound)
{
    if (bound->dst.element_bytes == sizeof(int64_t))
        execute_by_definition(bound);
    else
        for_each_run(bound, select_run);
}

static inline void conversion_run(const Run *run)
{
    const Instr *instr = run->bound->instr;
    cast_run(run->out, instr->dst.dtype, run_source(run, 0), dtype_accumulator(instr->src[0].dtype),
             run->count, instr->rounding, instr->saturate);
}

static inline void run_cast(const BoundInstr *bound)
{
    if (!fits_run(bound->dst.dtype) || !fits_run(bound->src[0].dtype))
        execute_by_definition(bound);
    else
        for_each_run(bound, conversion_run);
}

static inline void iota_run(const Run *run)
{
    uint32_t *numbers = ((RunBuffers *)run->bound->scratch)->result;
    const uint32_t first = *(const uint32_t *)run->in[0] + (uint32_t)run->col;
    const int64_t count = run->count;
    EACH(numbers[i] = first + (uint32_t)i);
    cast_run(run->out, run->bound->dst.dtype, numbers, DTYPE_INT32, count, ROUND_RINT, false);
}

static inline void run_iota(const BoundInstr *bound)
{
    if (!fits_run(bound->dst.dtype))
        execute_by_definition(bound);
    else
        for_each_run(bound, iota_run);
}

// Folds a row's upper half onto its lower until one element is left, as floats_sum does.
static inline void reduce_row(const BoundInstr *bound, uint8_t *out, const uint8_t *first)
{
    const Opcode op = bound->instr->op;
    const Opcode pair = opcode_combining(op);
    const DType wide = dtype_accumulator(bound->src[0].dtype);
    uint32_t *folded = (uint32_t *)bound->scratch;
    int64_t count = bound->extent.cols;
    const uint32_t *row = widened(folded, &bound->src[0], first, count);
    for (; count > 1; row = folded) {
        const int64_t pairs = count / 2;
        count -= pairs;
        if (wide == DTYPE_FP32)
            combine_floats(pair, (float *)folded, (const float *)row, (const float *)row + count,
                           pairs);
        else
            combine_integers(pair, (int32_t *)folded, (const int32_t *)row,
                             (const int32_t *)row + count, pairs);
        if (count > pairs)
            folded[pairs] = row[pairs];
    }
    cast_run(out, bound->dst.dtype, row, wide, 1, ROUND_RINT, false);
}

static inline void run_reduction(const BoundInstr *bound)
{
    if (bound->extent.cols > INSTR_SCRATCH_BYTES / 4) {
        execute_by_definition(bound);
        return;
    }
    for (int64_t plane = 0; plane < bound->extent.planes; plane++)
        for (int64_t row = 0; row < bound->extent.rows; row++)
            reduce_row(bound, view_at(&bound->dst, plane, row, 0),
                       view_at(&bound->src[0], plane, row, 0));
}
