// These loops unpack the operands of an mmad into 32-bit words, in the order in which the
// multiplying loops read them. An operand is in NZ order or, if it was forwarded, in rows of GM.
#pragma once

#include "base/arith.h"
#include "sim/values/simd/target.h"

enum {
    PANEL_COLS = PANEL_VECTORS * LANES,
    BLOCK_ROWS = 256,
    A_PITCH_WORDS = BLOCK_WORDS + 16, // It is no power of two, so that rows share no cache set.
    // Four fields to a word are multiplied as unsigned by signed, so A is packed as a + 128, and
    // 128 times each column of B is taken off again.
    A_IS_BIASED = INT8_PER_WORD == 4,
};

// This holds a block of A, and a panel of the same block of B.
typedef struct {
    uint32_t b[BLOCK_WORDS][PANEL_COLS];
    uint32_t excess[PANEL_COLS]; // It is used if A_IS_BIASED.
    uint32_t a[BLOCK_ROWS][A_PITCH_WORDS];
} Packed;

ALWAYS_INLINE int64_t k_per_word(DType dtype)
{
    return dtype == DTYPE_INT8 ? INT8_PER_WORD : 1;
}

// Packs one row of a strip. What lies past k is packed too: unused, or multiplied by B's zeros.
ALWAYS_INLINE void pack_a_strip(uint32_t *restrict out, const uint8_t *restrict in, DType dtype)
{
    if (dtype == DTYPE_FP32)
        memcpy(out, in, BLOCK_BYTES);
    else if (k_per_word(dtype) == 1)
        for (int64_t i = 0; i < BLOCK_BYTES / dtype_bytes(dtype); i += LANES)
            *(Words *)(out + i) = widen_lanes(in + i * dtype_bytes(dtype), dtype);
    else if (A_IS_BIASED)
        for (int32_t i = 0; i < BLOCK_BYTES; i++)
            ((uint8_t *)out)[i] = in[i] ^ 0x80;
    else
        for (int32_t i = 0; i < BLOCK_BYTES; i++)
            ((uint16_t *)out)[i] = (uint16_t)(int8_t)in[i];
}

ALWAYS_INLINE void pack_a(Packed *packed, View a, int64_t rows, int64_t depth, DType dtype)
{
    const int64_t width = BLOCK_BYTES / dtype_bytes(dtype), strips = ceil_div(depth, width);
    const int64_t strip_bytes = view_is_nz(&a) ? a.strip_bytes : BLOCK_BYTES;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t strip = 0; strip < strips; strip++)
            pack_a_strip(&packed->a[row][strip * (width / k_per_word(dtype))],
                         a.base + row * a.row_bytes + strip * strip_bytes, dtype);
}

// B is packed in pieces of so many columns: a register's worth, if a strip is that wide.
ALWAYS_INLINE int64_t piece_cols(DType dtype)
{
    return min_i64(LANES, BLOCK_BYTES / dtype_bytes(dtype));
}

// Packs `fields` successive rows of a piece side by side, in the same words.
ALWAYS_INLINE void pack_b_piece(uint32_t *out, const uint8_t *in, int64_t row_bytes, int64_t fields,
                                DType dtype)
{
    if (dtype == DTYPE_FP32) {
        memcpy(out, in, (size_t)piece_cols(dtype) * sizeof *out);
        return;
    }
    const int64_t field_bits = 32 / k_per_word(dtype);
    Words words = {0};
    for (int64_t i = 0; i < fields; i++)
        words |= (widen_lanes(in + i * row_bytes, dtype) & (UINT32_MAX >> (32 - field_bits)))
                 << (uint32_t)(i * field_bits);
    *(Words *)out = words;
}

// Packs `vectors` registers of columns, of which `cols` exist. `vectors` is a constant.
ALWAYS_INLINE void pack_b(Packed *packed, View b, int64_t first_col, int64_t cols, int64_t depth,
                          int32_t vectors, DType dtype)
{
    const int64_t fields = k_per_word(dtype), whole = depth / fields;
    const int64_t step = piece_cols(dtype), count = (int64_t)vectors * LANES / step;
    const uint8_t *pieces[2 * PANEL_VECTORS]; // Those past n repeat the first, and are unused.
    for (int64_t i = 0; i < count; i++)
        pieces[i] = view_at(&b, 0, 0, first_col + (i * step < cols ? i * step : 0));
    for (int64_t word = 0; word < whole; word++)
#pragma GCC unroll 8
        for (int64_t i = 0; i < count; i++)
            pack_b_piece(&packed->b[word][i * step], pieces[i] + word * fields * b.row_bytes,
                         b.row_bytes, fields, dtype);
    for (int64_t i = 0; depth % fields && i < count; i++)
        pack_b_piece(&packed->b[whole][i * step], pieces[i] + whole * fields * b.row_bytes,
                     b.row_bytes, depth % fields, dtype);
}

ALWAYS_INLINE void find_excess(Packed *packed, int64_t words, int32_t vectors)
{
    const Words bias = (Words){0} + 0x80808080U;
    Words sums[PANEL_VECTORS] = {0};
    for (int64_t word = 0; word < words; word++)
        for (int32_t v = 0; v < vectors; v++)
            sums[v] = add_field_products(sums[v], bias, ((const Words *)packed->b[word])[v]);
    memcpy(packed->excess, sums, sizeof sums);
}

// Tells whether packed floats are all 0, or from 2^-63 to below 2^63 in magnitude. No product of
// two such overflows or underflows.
static inline bool are_moderate(const uint32_t *floats, int64_t pitch, int64_t rows, int64_t cols)
{
    const uint32_t low = float_bits(0x1p-63F), high = float_bits(0x1p63F);
    Words extreme = {0};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col += LANES) {
            const Words size = *(const Words *)&floats[row * pitch + col] & (UINT32_MAX >> 1);
            // A difference that is negative sets the top bit.
            extreme |= ((size - low) & -size) | (high - 1 - size);
        }
    uint32_t any = 0;
    for (int32_t i = 0; i < LANES; i++)
        any |= extreme[i];
    return any >> 31 == 0;
}
