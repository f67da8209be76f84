// Matrix products. Each element starts from its bias and takes a rounded multiply, then an add, in
// ascending k. The blocking below only decides which elements are worked on together.
#include "base/host.h"
#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "frontend/eval/evaluator.h"

enum { BLOCK = 256, PATCH_ROWS = 4, PATCH_COLS = 16 };

// int8 products are summed a block at a time in floats, where they are exact.
_Static_assert(BLOCK * 128 * 128 <= 1 << 24, "a block's int8 sum must fit an fp32 significand");

// Its rows are padded, so that a column does not fall into a single set of the host's cache.
typedef float Block[BLOCK][BLOCK + 16];

typedef struct {
    Block a, b, sums;
    int32_t integer_sums[BLOCK][BLOCK];
} Scratch;

typedef struct {
    const Evaluator *evaluator;
    const Node *node;
    int64_t m, k, n;
    bool is_integer;
    Scratch *scratch; // by worker
    uint8_t *result;
} Product;

typedef struct {
    int64_t batch, row, col, rows, cols;
} Window;

static void load_block(const Product *product, uint32_t operand, bool transposed, Window window,
                       Block block)
{
    const NodeId id = product->node->inputs[operand];
    const Shape *shape = &eval_node(product->evaluator, id)->extent;
    const int64_t pitch = shape_cols(shape);
    const bool is_batched = shape->rank == 3 && shape->extent[0] > 1;
    const int64_t origin = is_batched ? window.batch * shape->extent[1] * pitch : 0;
    for (int64_t i = 0; !transposed && i < window.rows; i++)
        eval_fetch_floats(product->evaluator, id, shape,
                          origin + (window.row + i) * pitch + window.col, window.cols, block[i]);
    for (int64_t j = 0; transposed && j < window.cols; j++) {
        float column[BLOCK];
        eval_fetch_floats(product->evaluator, id, shape,
                          origin + (window.col + j) * pitch + window.row, window.rows, column);
        for (int64_t i = 0; i < window.rows; i++)
            block[i][j] = column[i];
    }
}

// Adds a * b to one patch of the sums, which stays in vector registers meanwhile.
ALWAYS_INLINE void accumulate_patch(Scratch *scratch, int64_t row, int64_t col, int64_t depth)
{
    float sums[PATCH_ROWS][PATCH_COLS];
    for (int32_t i = 0; i < PATCH_ROWS; i++)
        for (int32_t j = 0; j < PATCH_COLS; j++)
            sums[i][j] = scratch->sums[row + i][col + j];
    for (int64_t k = 0; k < depth; k++)
#pragma GCC unroll 4
        for (int32_t i = 0; i < PATCH_ROWS; i++)
#pragma GCC unroll 4
            for (int32_t j = 0; j < PATCH_COLS; j++)
                sums[i][j] += scratch->a[row + i][k] * scratch->b[k][col + j];
    for (int32_t i = 0; i < PATCH_ROWS; i++)
        for (int32_t j = 0; j < PATCH_COLS; j++)
            scratch->sums[row + i][col + j] = sums[i][j];
}

// What lies past `rows` and `cols` is junk.
ALWAYS_INLINE void accumulate(Scratch *scratch, int64_t rows, int64_t depth, int64_t cols)
{
    for (int64_t col = 0; col < cols; col += PATCH_COLS)
        for (int64_t row = 0; row < rows; row += PATCH_ROWS)
            accumulate_patch(scratch, row, col, depth);
}

TARGET_AVX2 static void accumulate_avx2(Scratch *scratch, int64_t rows, int64_t depth, int64_t cols)
{
    accumulate(scratch, rows, depth, cols);
}

// The window's columns of the bias or the scale, or zeros if there is none.
static void load_row(const Product *product, uint32_t operand, Window window, Number *row)
{
    const NodeId id = product->node->inputs[operand];
    for (int64_t j = 0; j < window.cols; j++)
        row[j] = integer_number(0);
    if (id != NO_INDEX)
        eval_fetch_numbers(product->evaluator, id, &(Shape){2, {1, product->n}}, window.col,
                           window.cols, row);
}

static void start_sums(const Product *product, Window window, Scratch *scratch)
{
    Number bias[BLOCK];
    load_row(product, MATMUL_BIAS, window, bias);
    for (int64_t j = 0; j < window.cols; j++) {
        scratch->sums[0][j] = product->is_integer ? 0 : (float)number_real(bias[j]);
        scratch->integer_sums[0][j] = product->is_integer ? (int32_t)bias[j].integer : 0;
    }
    for (int64_t i = 1; i < window.rows; i++) {
        memcpy(scratch->sums[i], scratch->sums[0], (size_t)window.cols * sizeof(float));
        if (product->is_integer)
            memcpy(scratch->integer_sums[i], scratch->integer_sums[0],
                   (size_t)window.cols * sizeof(int32_t));
    }
}

static void bank_integer_sums(Window window, Scratch *scratch)
{
    for (int64_t i = 0; i < window.rows; i++) {
        for (int64_t j = 0; j < window.cols; j++) {
            scratch->integer_sums[i][j] =
                int32_wrap(scratch->integer_sums[i][j] + (int64_t)scratch->sums[i][j]);
            scratch->sums[i][j] = 0;
        }
    }
}

// The epilogue is a scale, a ReLU, and one rounding to the result's dtype.
static void store_sums(const Product *product, Window window, const Scratch *scratch)
{
    const Node *node = product->node;
    const bool is_scaled = node->inputs[MATMUL_SCALE] != NO_INDEX;
    // Then a whole row can be rounded at once.
    const bool gives_floats = dtype_is_float(node->dtype) && (is_scaled || !product->is_integer);
    const double cut_off = node->matmul.relu ? 0 : NAN; // No value is at or below a NaN.
    Number scale[BLOCK];
    load_row(product, MATMUL_SCALE, window, scale);
    for (int64_t i = 0; i < window.rows; i++) {
        const int64_t first =
            (window.batch * product->m + window.row + i) * product->n + window.col;
        uint8_t *out = product->result + first * dtype_bytes(node->dtype);
        float floats[BLOCK];
        for (int64_t j = 0; j < window.cols; j++) {
            double value = product->is_integer ? (double)scratch->integer_sums[i][j]
                                               : (double)scratch->sums[i][j];
            if (is_scaled)
                value = (float)value *
                        float_from_bits(float_bits((float)scale[j].real) & FIXPIPE_SCALE_MASK);
            value = value <= cut_off ? 0 : value;
            if (gives_floats)
                floats[j] = (float)value;
            else
                element_store(out + j * dtype_bytes(node->dtype), node->dtype, value);
        }
        if (gives_floats)
            floats_store(out, node->dtype, floats, (size_t)window.cols);
    }
}

static void compute_block(void *context, size_t index, int32_t worker)
{
    const Product *product = context;
    const int64_t across = ceil_div(product->n, BLOCK), down = ceil_div(product->m, BLOCK);
    Window out = {
        .batch = (int64_t)index / across / down,
        .row = (int64_t)index / across % down * BLOCK,
        .col = (int64_t)index % across * BLOCK,
    };
    out.rows = min_i64(BLOCK, product->m - out.row);
    out.cols = min_i64(BLOCK, product->n - out.col);

    Scratch *scratch = &product->scratch[worker];
    const MatmulOptions *options = &product->node->matmul;
    start_sums(product, out, scratch);
    for (int64_t k = 0; k < product->k; k += BLOCK) {
        const int64_t depth = min_i64(BLOCK, product->k - k);
        load_block(product, MATMUL_A, options->trans_a,
                   (Window){out.batch, out.row, k, out.rows, depth}, scratch->a);
        load_block(product, MATMUL_B, options->trans_b,
                   (Window){out.batch, k, out.col, depth, out.cols}, scratch->b);
        if (host_simd_level() >= SIMD_AVX2)
            accumulate_avx2(scratch, out.rows, depth, out.cols);
        else
            accumulate(scratch, out.rows, depth, out.cols);
        if (product->is_integer)
            bank_integer_sums(out, scratch);
    }
    store_sums(product, out, scratch);
}

void eval_matmul(const Evaluator *evaluator, const Node *node, uint8_t *result)
{
    const Node *a = eval_node(evaluator, node->inputs[MATMUL_A]);
    Product product = {
        .evaluator = evaluator,
        .node = node,
        .m = node->extent.extent[node->extent.rank - 2],
        .k = a->extent.extent[a->extent.rank - (node->matmul.trans_a ? 2 : 1)],
        .n = shape_cols(&node->extent),
        .is_integer = !dtype_is_float(a->dtype),
    };
    product.result = result;
    const int64_t batch = shape_elements(&node->extent) / product.m / product.n;
    const size_t blocks = (size_t)(batch * ceil_div(product.m, BLOCK) * ceil_div(product.n, BLOCK));

    const size_t workers = (size_t)parallel_workers(evaluator->jobs, blocks);
    product.scratch = MEM_NEW(Scratch, workers);
    parallel_for(evaluator->jobs, blocks, compute_block, &product);
    free(product.scratch);
}
