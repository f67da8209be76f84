// These loops move blocks of elements unchanged: between any strides and orders, or transposed.
#pragma once

#include "base/arith.h"
#include "sim/values/simd/target.h"

enum {
    BATCH_ROWS = 4,        // A change of order takes this many rows at once: whole cache lines.
    PREFETCH_ROWS = 8,     // Far-apart rows defeat the host's own prefetcher.
    PREFETCH_BYTES = 1024, // It catches on within a longer row.
    SQUARE_BYTES = 16,     // A square of this side is transposed in registers.
};

ALWAYS_INLINE void copy_sized_runs(uint8_t *to, int64_t to_stride, const uint8_t *from,
                                   int64_t from_stride, int64_t count, size_t run_bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, run_bytes);
}

// The usual sizes are spelled out, so that each run is copied inline.
NEVER_INLINE void copy_runs(uint8_t *to, int64_t to_stride, const uint8_t *from,
                            int64_t from_stride, int64_t count, int64_t run_bytes)
{
    if (to_stride == run_bytes && from_stride == run_bytes)
        memcpy(to, from, (size_t)(count * run_bytes));
    else if (run_bytes == 1)
        copy_sized_runs(to, to_stride, from, from_stride, count, 1);
    else if (run_bytes == 2)
        copy_sized_runs(to, to_stride, from, from_stride, count, 2);
    else if (run_bytes == 4)
        copy_sized_runs(to, to_stride, from, from_stride, count, 4);
    else if (run_bytes == BLOCK_BYTES)
        copy_sized_runs(to, to_stride, from, from_stride, count, BLOCK_BYTES);
    else if (run_bytes == CACHE_LINE_BYTES)
        copy_sized_runs(to, to_stride, from, from_stride, count, CACHE_LINE_BYTES);
    else
        copy_sized_runs(to, to_stride, from, from_stride, count, (size_t)run_bytes);
}

ALWAYS_INLINE void prefetch_row(const uint8_t *row, int64_t size_bytes)
{
    const int64_t wanted = min_i64(size_bytes, PREFETCH_BYTES);
    for (int64_t at = 0; at < wanted; at += CACHE_LINE_BYTES)
        __builtin_prefetch(row + at, 0, 2);
    __builtin_prefetch(row + wanted - 1, 0, 2);
}

static inline void copy_rows(const View *to, const View *from, int64_t rows, int64_t cols)
{
    const int64_t size_bytes = cols * to->element_bytes;
    if (from->row_bytes <= size_bytes || size_bytes <= BLOCK_BYTES) {
        copy_runs(to->base, to->row_bytes, from->base, from->row_bytes, rows, size_bytes);
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (row + PREFETCH_ROWS < rows)
            prefetch_row(view_at(from, 0, row + PREFETCH_ROWS, 0), size_bytes);
        memcpy(view_at(to, 0, row, 0), view_at(from, 0, row, 0), (size_t)size_bytes);
    }
}

typedef uint8_t Block __attribute__((vector_size(BLOCK_BYTES), aligned(1)));

// Copies the whole strips of whole batches, between ND and NZ. `width_bytes` is a constant.
ALWAYS_INLINE void reorder_batches(View to, View from, int64_t rows, int64_t strips,
                                   int64_t width_bytes)
{
    const int64_t to_strip = view_is_nz(&to) ? to.strip_bytes : width_bytes;
    const int64_t from_strip = view_is_nz(&from) ? from.strip_bytes : width_bytes;
    for (int64_t row = 0; row < rows; row += BATCH_ROWS) {
        for (int64_t r = 0; !view_is_nz(&from) && r < BATCH_ROWS && row + PREFETCH_ROWS < rows; r++)
            prefetch_row(view_at(&from, 0, row + PREFETCH_ROWS + r, 0), strips * width_bytes);
        uint8_t *to_batch = view_at(&to, 0, row, 0);
        const uint8_t *from_batch = view_at(&from, 0, row, 0);
        for (int64_t strip = 0; strip < strips; strip++) {
#pragma GCC unroll 4
            for (int64_t r = 0; r < BATCH_ROWS; r++)
                for (int64_t at = 0; at < width_bytes; at += BLOCK_BYTES)
                    *(Block *)(to_batch + strip * to_strip + r * to.row_bytes + at) =
                        *(const Block *)(from_batch + strip * from_strip + r * from.row_bytes + at);
        }
    }
}

// At least one side is NZ; if both are, their strips are equally wide.
static inline void copy_strips(const View *to, const View *from, int64_t rows, int64_t cols)
{
    const int64_t width = (int64_t)1 << (view_is_nz(to) ? to : from)->strip_shift;
    const int64_t size = to->element_bytes, strips = cols / width;
    const bool reorders = view_is_nz(to) != view_is_nz(from);
    const int64_t batched_rows = reorders && strips ? round_down(rows, BATCH_ROWS) : 0;
    if (width * size == BLOCK_BYTES)
        reorder_batches(*to, *from, batched_rows, strips, BLOCK_BYTES);
    else
        reorder_batches(*to, *from, batched_rows, strips, 2 * BLOCK_BYTES);

    for (int64_t col = 0; col < cols; col += width) {
        const int64_t first = col + width <= cols ? batched_rows : 0;
        if (first < rows)
            copy_runs(view_at(to, 0, first, col), to->row_bytes, view_at(from, 0, first, col),
                      from->row_bytes, rows - first, min_i64(width, cols - col) * size);
    }
}

// Copies one plane of one dtype. The two do not overlap.
static inline void copy_plane(const View *to, const View *from, int64_t rows, int64_t cols)
{
    if (view_is_nz(to) || view_is_nz(from))
        copy_strips(to, from, rows, cols);
    else if (cols == 1 || (view_is_contiguous(to) && view_is_contiguous(from)))
        copy_rows(to, from, rows, cols);
    else
        for (int64_t row = 0; row < rows; row++)
            copy_runs(view_at(to, 0, row, 0), to->strip_bytes, view_at(from, 0, row, 0),
                      from->strip_bytes, cols, to->element_bytes);
}

typedef uint8_t Line8 __attribute__((vector_size(SQUARE_BYTES)));
typedef uint16_t Line16 __attribute__((vector_size(SQUARE_BYTES)));
typedef uint32_t Line32 __attribute__((vector_size(SQUARE_BYTES)));

#ifdef __clang__
#define SHUFFLE(Type, a, b, ...) (Line8) __builtin_shufflevector((Type)(a), (Type)(b), __VA_ARGS__)
#else
#define SHUFFLE(Type, a, b, ...) \
    (Line8) __builtin_shuffle((Type)(a), (Type)(b), (Type){__VA_ARGS__})
#endif

// Deals the elements of two lines alternately into two others.
ALWAYS_INLINE void interleave(Line8 out[2], Line8 a, Line8 b, int64_t size)
{
    if (size == 1) {
        out[0] = SHUFFLE(Line8, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        out[1] = SHUFFLE(Line8, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    } else if (size == 2) {
        out[0] = SHUFFLE(Line16, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
        out[1] = SHUFFLE(Line16, a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else {
        out[0] = SHUFFLE(Line32, a, b, 0, 4, 1, 5);
        out[1] = SHUFFLE(Line32, a, b, 2, 6, 3, 7);
    }
}

// Interleaving the upper half of the lines with the lower, log2(side) times, transposes them.
ALWAYS_INLINE void transpose_square(uint8_t *to, int64_t to_stride, const uint8_t *from,
                                    int64_t from_stride, int64_t size)
{
    const int64_t side = SQUARE_BYTES / size, rounds = size == 1 ? 4 : size == 2 ? 3 : 2;
    Line8 lines[5][SQUARE_BYTES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++)
        memcpy(&lines[0][i], from + i * from_stride, SQUARE_BYTES);
#pragma GCC unroll 4
    for (int64_t pass = 0; pass < rounds; pass++)
#pragma GCC unroll 8
        for (int64_t i = 0; i < side / 2; i++)
            interleave(&lines[pass + 1][2 * i], lines[pass][i], lines[pass][i + side / 2], size);
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++)
        memcpy(to + i * to_stride, &lines[rounds][i], SQUARE_BYTES);
}

ALWAYS_INLINE void transpose_sized(View to, View from, int64_t rows, int64_t cols, int64_t size)
{
    const int64_t side = SQUARE_BYTES / size;
    const int64_t whole_rows = round_down(rows, side), whole_cols = round_down(cols, side);
    for (int64_t col = 0; col < whole_cols; col += side)
        for (int64_t row = 0; row < whole_rows; row += side)
            transpose_square(view_at(&to, 0, row, col), to.row_bytes, view_at(&from, 0, col, row),
                             from.row_bytes, size);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = row < whole_rows ? whole_cols : 0; col < cols; col++)
            memcpy(view_at(&to, 0, row, col), view_at(&from, 0, col, row), (size_t)size);
}

// `from` is [cols, rows]. Elements take up to four bytes, and columns are contiguous or NZ.
static inline void transpose_plane(const View *to, const View *from, int64_t rows, int64_t cols)
{
    if (to->element_bytes == 1)
        transpose_sized(*to, *from, rows, cols, 1);
    else if (to->element_bytes == 2)
        transpose_sized(*to, *from, rows, cols, 2);
    else
        transpose_sized(*to, *from, rows, cols, 4);
}
