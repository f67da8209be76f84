// These loops execute mmad. A tile of sums stays in registers while it meets a packed block of A
// and a panel of B, and goes straight back to L0C. Each sum still runs in ascending k, so the
// blocking, which differs between targets, cannot change a bit.
#pragma once

#include "sim/values/simd/copy_loops.h"
#include "sim/values/simd/pack_loops.h"

#include <assert.h>

enum {
    TILE_ROWS = 6,
    NARROW_VECTORS = 2, // The columns that fill no whole panel go in panels this wide.
    NARROW_COLS = NARROW_VECTORS * LANES,
    WORDS_PER_FETCH = 32, // A tile asks for upcoming lines each time it has gone so far along k.
    SUM_ROW_BYTES = L0C_STRIP_COLS * 4,
};

typedef struct {
    Packed packed;
    uint32_t edge[2][BLOCK_ROWS][L0C_STRIP_COLS]; // It stands in for L0C under a short last panel.
} MmadScratch;

_Static_assert(sizeof(MmadScratch) <= INSTR_SCRATCH_BYTES, "the packed operands fit the scratch");

// An exact product needs no rounding, so it can be fused with its addition.
typedef enum { PRODUCT_EXACT, PRODUCT_ROUNDED, PRODUCT_INTEGER } ProductKind;

// This is the work on one panel: the packed operands' product is added to `rows` rows of sums.
typedef struct {
    const Packed *packed;
    uint8_t *sums;
    int64_t strip_bytes; // The sums are in NZ order.
    int64_t rows, words;
    int32_t vectors; // It is PANEL_VECTORS or NARROW_VECTORS.
    Lookahead *ahead;
    int64_t lines_per_fetch;
} Panel;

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

// Returns where register `vector` of a row of sums lies.
ALWAYS_INLINE uint8_t *sums_at(const Panel *panel, int64_t row, int32_t vector)
{
    const int64_t col = (int64_t)vector * LANES;
    return panel->sums + col / L0C_STRIP_COLS * panel->strip_bytes + row * SUM_ROW_BYTES +
           col % L0C_STRIP_COLS * 4;
}

// The last three are constants wherever this is inlined, so the sums live in registers.
ALWAYS_INLINE void multiply_tile(const Panel *panel, int64_t first_row, int32_t rows,
                                 int32_t vectors, ProductKind kind)
{
    Sums sums[TILE_ROWS][PANEL_VECTORS];
#pragma GCC unroll 24
    for (int32_t i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] =
            load_sums(sums_at(panel, first_row + i / vectors, i % vectors), kind);
    const uint32_t *a = panel->packed->a[first_row];
    const Words *b = (const Words *)panel->packed->b;
    for (int64_t left = panel->words; left > 0; left -= WORDS_PER_FETCH) {
        lookahead_fetch(panel->ahead, panel->lines_per_fetch);
        const int64_t count = min_i64(left, WORDS_PER_FETCH);
#pragma GCC unroll 2
        for (int64_t word = 0; word < count; word++, a++, b += PANEL_VECTORS)
#pragma GCC unroll 24
            for (int32_t i = 0; i < rows * vectors; i++)
                add_product(&sums[i / vectors][i % vectors],
                            (Words){0} + a[(int64_t)(i / vectors) * A_PITCH_WORDS], b[i % vectors],
                            kind);
    }
    const Words *excess = (const Words *)panel->packed->excess;
#pragma GCC unroll 24
    for (int32_t i = 0; i < rows * vectors; i++)
        store_sums(sums_at(panel, first_row + i / vectors, i % vectors),
                   &sums[i / vectors][i % vectors], &excess[i % vectors], kind);
}

ALWAYS_INLINE void multiply_tiles(Panel panel, int32_t vectors, ProductKind kind)
{
    // Two rows have too few sums to hide the adder's latency: 6 + 2 runs slower than 4 + 4.
    const int64_t reserved = panel.rows % TILE_ROWS == 2 ? 8 : 0;
    int64_t row = 0;
    for (; row + TILE_ROWS <= panel.rows - reserved; row += TILE_ROWS)
        multiply_tile(&panel, row, TILE_ROWS, vectors, kind);
    for (; row + 4 <= panel.rows; row += 4)
        multiply_tile(&panel, row, 4, vectors, kind);
    for (; row + 2 <= panel.rows; row += 2)
        multiply_tile(&panel, row, 2, vectors, kind);
    if (row < panel.rows)
        multiply_tile(&panel, row, 1, vectors, kind);
}

ALWAYS_INLINE void multiply_either_width(const Panel *panel, ProductKind kind)
{
    if (PANEL_VECTORS > (int32_t)NARROW_VECTORS && panel->vectors == PANEL_VECTORS)
        multiply_tiles(*panel, PANEL_VECTORS, kind);
    else
        multiply_tiles(*panel, NARROW_VECTORS, kind);
}

NEVER_INLINE void multiply_exact_panel(const Panel *panel)
{
    multiply_either_width(panel, PRODUCT_EXACT);
}

NEVER_INLINE void multiply_rounded_panel(const Panel *panel)
{
    multiply_either_width(panel, PRODUCT_ROUNDED);
}

NEVER_INLINE void multiply_integer_panel(const Panel *panel)
{
    multiply_either_width(panel, PRODUCT_INTEGER);
}

typedef void PanelLoop(const Panel *panel);

// Copies the `cols` columns of a short panel between L0C and its stand-in.
static inline void copy_edge(const View *to, int64_t to_col, const View *from, int64_t from_col,
                             int64_t rows, int64_t cols)
{
    for (int64_t col = 0; col < cols; col += L0C_STRIP_COLS)
        for (int64_t row = 0; row < rows; row++)
            memcpy(view_at(to, 0, row, to_col + col), view_at(from, 0, row, from_col + col),
                   (size_t)min_i64(L0C_STRIP_COLS, cols - col) * sizeof(uint32_t));
}

// The panel is narrow, and only `cols` of its columns exist. L0C's padding must stay as it is.
static inline void multiply_edge(Panel panel, MmadScratch *scratch, const View *sums, int64_t col,
                                 int64_t cols, PanelLoop *loop)
{
    View edge = *sums;
    panel.sums = edge.base = (uint8_t *)scratch->edge;
    panel.strip_bytes = edge.strip_bytes = sizeof scratch->edge[0];
    copy_edge(&edge, 0, sums, col, panel.rows, cols);
    loop(&panel);
    copy_edge(sums, col, &edge, 0, panel.rows, cols);
}

// A block is [rows, depth] of A, and that depth of all n columns of B.
typedef struct {
    View sums, a, b;
    int64_t rows, depth;
    int64_t lines_per_fetch;
} MmadBlock;

// Eleven bits times eleven fit fp32's 24, and fp16's products fit its range. Those of bf16 have
// fewer bits still, but are exact only if they neither overflow nor underflow.
ALWAYS_INLINE PanelLoop *choose_loop(const Panel *panel, bool a_is_moderate, DType dtype)
{
    if (dtype == DTYPE_INT8)
        return multiply_integer_panel;
    const int64_t cols = (int64_t)panel->vectors * LANES;
    const bool is_exact =
        dtype == DTYPE_FP16 ||
        (a_is_moderate && are_moderate(panel->packed->b[0], PANEL_COLS, panel->words, cols));
    return is_exact ? multiply_exact_panel : multiply_rounded_panel;
}

ALWAYS_INLINE void pack_panel(Packed *packed, const MmadBlock *block, int64_t col, int64_t cols,
                              int32_t vectors, DType dtype)
{
    pack_b(packed, block->b, col, cols, block->depth, vectors, dtype);
    if (A_IS_BIASED && dtype == DTYPE_INT8)
        find_excess(packed, ceil_div(block->depth, INT8_PER_WORD), vectors);
}

ALWAYS_INLINE void multiply_block(const BoundInstr *bound, const MmadBlock *block, DType dtype)
{
    MmadScratch *scratch = (MmadScratch *)bound->scratch;
    Packed *packed = &scratch->packed;
    Panel panel = {.packed = packed,
                   .strip_bytes = block->sums.strip_bytes,
                   .rows = block->rows,
                   .words = ceil_div(block->depth, k_per_word(dtype)),
                   .ahead = bound->ahead,
                   .lines_per_fetch = block->lines_per_fetch};
    pack_a(packed, block->a, block->rows, block->depth, dtype);
    const bool a_is_moderate =
        dtype == DTYPE_BF16 && are_moderate(packed->a[0], A_PITCH_WORDS, panel.rows, panel.words);
    const int64_t n = bound->instr->extent[DIM_N];
    for (int64_t col = 0, cols = 0; col < n; col += cols) {
        cols = n - col >= PANEL_COLS ? PANEL_COLS : min_i64(NARROW_COLS, n - col);
        panel.vectors = cols > NARROW_COLS ? PANEL_VECTORS : NARROW_VECTORS;
        if (cols > NARROW_COLS)
            pack_panel(packed, block, col, cols, PANEL_VECTORS, dtype);
        else
            pack_panel(packed, block, col, cols, NARROW_VECTORS, dtype);
        PanelLoop *loop = choose_loop(&panel, a_is_moderate, dtype);
        panel.sums = view_at(&block->sums, 0, 0, col);
        if (cols < NARROW_COLS)
            multiply_edge(panel, scratch, &block->sums, col, cols, loop);
        else
            loop(&panel);
    }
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

ALWAYS_INLINE void multiply(const BoundInstr *bound, DType dtype)
{
    assert(bound->dst.row_bytes == SUM_ROW_BYTES);
    if (!bound->instr->accumulate)
        start_sums(bound);
    const int64_t *extent = bound->instr->extent, block_depth = BLOCK_WORDS * k_per_word(dtype);
    const int64_t fetches = ceil_div(extent[DIM_M], TILE_ROWS) *
                            ceil_div(extent[DIM_N], PANEL_COLS) *
                            ceil_div(extent[DIM_K], WORDS_PER_FETCH * k_per_word(dtype));
    for (int64_t row = 0; row < extent[DIM_M]; row += BLOCK_ROWS)
        for (int64_t k = 0; k < extent[DIM_K]; k += block_depth) {
            const MmadBlock block = {
                .sums = view_from(&bound->dst, 0, row, 0),
                .a = view_from(&bound->src[0], 0, row, k),
                .b = view_from(&bound->src[1], 0, k, 0),
                .rows = min_i64(BLOCK_ROWS, extent[DIM_M] - row),
                .depth = min_i64(block_depth, extent[DIM_K] - k),
                .lines_per_fetch = ceil_div(bound->ahead->lines, fetches),
            };
            multiply_block(bound, &block, dtype);
        }
}

static inline void run_mmad(const BoundInstr *bound)
{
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
