// These loops execute mmad. Blocks of A and panels of B are unpacked into 32-bit words, and a
// register-blocked tile sums their products straight into L0C. Each sum still runs in ascending k,
// so the blocking, which differs between targets, cannot change a bit.
#pragma once

#include "base/arith.h"
#include "sim/values/simd/move_loops.h"
#include "sim/values/simd/target.h"

enum {
    PANEL_COLS = 2 * LANES,
    BLOCK_ROWS = 256,
    BLOCK_WORDS = 128,                // A block is this long along k.
    A_PITCH_WORDS = BLOCK_WORDS + 16, // It is no power of two, so that rows share no cache set.
    PRODUCTS_PER_FETCH = 2048,        // The host's memory can follow this rate.
    SUM_ROW_BYTES = L0C_STRIP_COLS * 4,
    // Four fields to a word are multiplied as unsigned by signed, so A is packed as a + 128, and
    // 128 times each column of B is taken off again.
    A_IS_BIASED = INT8_PER_WORD == 4,
};

typedef struct {
    uint32_t b[BLOCK_WORDS][PANEL_COLS];
    uint32_t excess[PANEL_COLS]; // It is used if A_IS_BIASED.
    uint32_t a[BLOCK_ROWS][A_PITCH_WORDS];
    uint32_t edge[2][BLOCK_ROWS][L0C_STRIP_COLS]; // It stands in for L0C under a short last panel.
} Packed;

_Static_assert(sizeof(Packed) <= INSTR_SCRATCH_BYTES, "the packed operands fit the scratch");

typedef enum { PRODUCT_EXACT, PRODUCT_ROUNDED, PRODUCT_INTEGER } ProductKind;

ALWAYS_INLINE int64_t k_per_word(DType dtype)
{
    return dtype == DTYPE_INT8 ? INT8_PER_WORD : 1;
}

// Packs one row of a strip. What lies past k is packed too: unused, or multiplied by B's zeros.
ALWAYS_INLINE void pack_a_row(uint32_t *restrict out, const uint8_t *restrict in, DType dtype)
{
    if (k_per_word(dtype) == 1)
        for (int64_t i = 0; i < BLOCK_BYTES / dtype_bytes(dtype); i += OCTET)
            widen_octet((OctetWords *)(out + i), in + i * dtype_bytes(dtype), dtype);
    else if (A_IS_BIASED)
        for (int32_t i = 0; i < BLOCK_BYTES; i++)
            ((uint8_t *)out)[i] = in[i] ^ 0x80;
    else
        for (int32_t i = 0; i < BLOCK_BYTES; i++)
            ((uint16_t *)out)[i] = (uint16_t)(int8_t)in[i];
}

ALWAYS_INLINE void pack_a(Packed *packed, View a, int64_t rows, int64_t depth, DType dtype)
{
    for (int64_t k = 0; k < depth; k += BLOCK_BYTES / dtype_bytes(dtype)) {
        const uint8_t *strip = view_at(&a, 0, 0, k);
        for (int64_t row = 0; row < rows; row++)
            pack_a_row(&packed->a[row][k / k_per_word(dtype)], strip + row * BLOCK_BYTES, dtype);
    }
}

// Packs `fields` successive rows of B side by side, in the words of one octet.
ALWAYS_INLINE void pack_b_octet(uint32_t *out, const uint8_t *in, int64_t fields, DType dtype)
{
    const int64_t field_bits = 32 / k_per_word(dtype);
    OctetWords words = {0};
    for (int64_t i = 0; i < fields; i++) {
        OctetWords row;
        widen_octet(&row, in + i * BLOCK_BYTES, dtype);
        words |= (row & (UINT32_MAX >> (32 - field_bits))) << (uint32_t)(i * field_bits);
    }
    *(OctetWords *)out = words;
}

ALWAYS_INLINE void pack_b(Packed *packed, View b, int64_t first_col, int64_t cols, int64_t depth,
                          DType dtype)
{
    const int64_t fields = k_per_word(dtype), whole = depth / fields;
    const uint8_t *octet[PANEL_COLS / OCTET]; // Those past n repeat the first, and are unused.
    for (int64_t col = 0; col < PANEL_COLS; col += OCTET)
        octet[col / OCTET] = view_at(&b, 0, 0, first_col + (col < cols ? col : 0));
    for (int64_t word = 0; word < whole; word++)
        for (int64_t i = 0; i < PANEL_COLS / OCTET; i++)
            pack_b_octet(&packed->b[word][i * OCTET], octet[i] + word * fields * BLOCK_BYTES,
                         fields, dtype);
    for (int64_t i = 0; depth % fields && i < PANEL_COLS / OCTET; i++)
        pack_b_octet(&packed->b[whole][i * OCTET], octet[i] + whole * fields * BLOCK_BYTES,
                     depth % fields, dtype);
}

static inline void find_excess(Packed *packed, int64_t words)
{
    const Words bias = (Words){0} + 0x80808080U;
    for (int64_t col = 0; col < PANEL_COLS; col += LANES) {
        Words sum = {0};
        for (int64_t word = 0; word < words; word++)
            sum = add_field_products(sum, bias, *(const Words *)&packed->b[word][col]);
        *(Words *)&packed->excess[col] = sum;
    }
}

// This is a register of sums. Casting it to and fro instead would make GCC hold two copies, and
// spill.
typedef struct {
    Floats floats;
    Words integers;
} Sums;

ALWAYS_INLINE void add_product(Sums *sums, Words a, Words b, ProductKind kind)
{
    if (kind == PRODUCT_INTEGER)
        sums->integers = add_field_products(sums->integers, a, b);
    else if (kind == PRODUCT_EXACT)
        sums->floats = add_exact_product(sums->floats, (Floats)a, (Floats)b);
    else
        sums->floats += (Floats)a * (Floats)b;
}

ALWAYS_INLINE Sums load_sums(const void *from, ProductKind kind)
{
    return kind == PRODUCT_INTEGER ? (Sums){.integers = *(const Words *)from}
                                   : (Sums){.floats = *(const Floats *)from};
}

ALWAYS_INLINE void store_sums(void *to, const Sums *sums, const Words *excess, ProductKind kind)
{
    if (kind == PRODUCT_INTEGER)
        *(Words *)to = A_IS_BIASED ? sums->integers - *excess : sums->integers;
    else
        *(Floats *)to = sums->floats;
}

// `rows` and `kind` are constants wherever this is inlined, so the sums live in registers.
ALWAYS_INLINE void multiply_tile(const Packed *packed, uint8_t *const halves[2], int64_t first_row,
                                 int32_t rows, int64_t words, ProductKind kind)
{
    uint8_t *left = halves[0] + first_row * SUM_ROW_BYTES;
    uint8_t *right = halves[1] + first_row * SUM_ROW_BYTES;
    Sums sums[TILE_ROWS][2];
#pragma GCC unroll 8
    for (int32_t r = 0; r < rows; r++) {
        sums[r][0] = load_sums(left + r * SUM_ROW_BYTES, kind);
        sums[r][1] = load_sums(right + r * SUM_ROW_BYTES, kind);
    }
    const uint32_t(*a)[A_PITCH_WORDS] = &packed->a[first_row];
#pragma GCC unroll 2
    for (int64_t word = 0; word < words; word++) {
        const Words *b = (const Words *)packed->b[word];
#pragma GCC unroll 8
        for (int32_t r = 0; r < rows; r++) {
            add_product(&sums[r][0], (Words){0} + a[r][word], b[0], kind);
            add_product(&sums[r][1], (Words){0} + a[r][word], b[1], kind);
        }
    }
    const Words *excess = (const Words *)packed->excess;
#pragma GCC unroll 8
    for (int32_t r = 0; r < rows; r++) {
        store_sums(left + r * SUM_ROW_BYTES, &sums[r][0], &excess[0], kind);
        store_sums(right + r * SUM_ROW_BYTES, &sums[r][1], &excess[1], kind);
    }
}

ALWAYS_INLINE void multiply_panel(const Packed *packed, uint8_t *const halves[2], int64_t rows,
                                  int64_t words, ProductKind kind, Lookahead *ahead)
{
    // Two rows have too few sums to hide the adder's latency: 6 + 2 runs slower than 4 + 4.
    const int64_t reserved = TILE_ROWS == 6 && rows % 6 == 2 ? 8 : 0;
    int64_t row = 0;
    for (; row + TILE_ROWS <= rows - reserved; row += TILE_ROWS) {
        lookahead_fetch(ahead, words * TILE_ROWS * PANEL_COLS / PRODUCTS_PER_FETCH);
        multiply_tile(packed, halves, row, TILE_ROWS, words, kind);
    }
    for (; row + 4 <= rows; row += 4)
        multiply_tile(packed, halves, row, 4, words, kind);
    for (; row + 2 <= rows; row += 2)
        multiply_tile(packed, halves, row, 2, words, kind);
    if (row < rows)
        multiply_tile(packed, halves, row, 1, words, kind);
}

// Copies the `cols` columns of a short panel between L0C and its stand-in.
static inline void copy_edge(const View *to, int64_t to_col, const View *from, int64_t from_col,
                             int64_t rows, int64_t cols)
{
    for (int64_t col = 0; col < cols; col += L0C_STRIP_COLS)
        for (int64_t row = 0; row < rows; row++)
            memcpy(view_at(to, 0, row, to_col + col), view_at(from, 0, row, from_col + col),
                   (size_t)min_i64(L0C_STRIP_COLS, cols - col) * sizeof(uint32_t));
}

// Adds a * b to the sums, for a block of [rows, depth] of A and all n columns.
ALWAYS_INLINE void multiply_block(const BoundInstr *bound, View sums, View a, View b, int64_t rows,
                                  int64_t depth, DType dtype)
{
    Packed *packed = (Packed *)bound->scratch;
    const int64_t n = bound->instr->extent[DIM_N];
    // Eleven bits times eleven fit fp32's 24, and its range; bf16's products can underflow.
    const ProductKind kind = dtype == DTYPE_INT8   ? PRODUCT_INTEGER
                             : dtype == DTYPE_FP16 ? PRODUCT_EXACT
                                                   : PRODUCT_ROUNDED;
    const int64_t words = ceil_div(depth, k_per_word(dtype));
    View edge = sums;
    edge.base = (uint8_t *)packed->edge;
    edge.strip_bytes = sizeof packed->edge[0];

    pack_a(packed, a, rows, depth, dtype);
    for (int64_t col = 0; col < n; col += PANEL_COLS) {
        const int64_t cols = min_i64(PANEL_COLS, n - col);
        const bool whole = cols == PANEL_COLS;
        uint8_t *const halves[2] = {
            whole ? view_at(&sums, 0, 0, col) : edge.base,
            whole ? view_at(&sums, 0, 0, col + LANES) : view_at(&edge, 0, 0, LANES),
        };
        pack_b(packed, b, col, cols, depth, dtype);
        if (A_IS_BIASED && kind == PRODUCT_INTEGER)
            find_excess(packed, words);
        if (!whole)
            copy_edge(&edge, 0, &sums, col, rows, cols);
        multiply_panel(packed, halves, rows, words, kind, bound->ahead);
        if (!whole)
            copy_edge(&sums, col, &edge, 0, rows, cols);
    }
}

ALWAYS_INLINE void multiply(const BoundInstr *bound, DType dtype)
{
    const int64_t *extent = bound->instr->extent, block_depth = BLOCK_WORDS * k_per_word(dtype);
    for (int64_t row = 0; row < extent[DIM_M]; row += BLOCK_ROWS)
        for (int64_t k = 0; k < extent[DIM_K]; k += block_depth)
            multiply_block(bound, view_from(&bound->dst, 0, row, 0),
                           view_from(&bound->src[0], 0, row, k), view_from(&bound->src[1], 0, k, 0),
                           min_i64(BLOCK_ROWS, extent[DIM_M] - row),
                           min_i64(block_depth, extent[DIM_K] - k), dtype);
}

// Every row of the accumulator becomes the bias row, or zeros.
static inline void start_sums(const BoundInstr *bound)
{
    const int64_t m = bound->instr->extent[DIM_M], n = bound->instr->extent[DIM_N];
    const View *bias = &bound->src[2];
    for (int64_t col = 0; col < n; col += L0C_STRIP_COLS) {
        const int64_t cols = min_i64(L0C_STRIP_COLS, n - col);
        uint8_t start[SUM_ROW_BYTES] = {0};
        for (int64_t i = 0; bias->base && i < cols; i++)
            element_store(start + 4 * i, bound->dst.dtype,
                          element_load(view_at(bias, 0, 0, col + i), bias->dtype));
        copy_runs(view_at(&bound->dst, 0, 0, col), SUM_ROW_BYTES, start, 0, m, 4 * cols);
    }
}

static inline void run_mmad(const BoundInstr *bound)
{
    assert(bound->dst.row_bytes == SUM_ROW_BYTES && bound->src[0].row_bytes == BLOCK_BYTES &&
           bound->src[1].row_bytes == BLOCK_BYTES);
    if (!bound->instr->accumulate)
        start_sums(bound);
    switch (bound->src[0].dtype) {
    case DTYPE_FP16:
        multiply(bound, DTYPE_FP16);
        break;
    case DTYPE_BF16:
        multiply(bound, DTYPE_BF16);
        break;
    case DTYPE_FP32:
        multiply(bound, DTYPE_FP32);
        break;
    default:
        multiply(bound, DTYPE_INT8);
    }
}
