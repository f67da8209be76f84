#include "driver/sweep/profile/mapping/products.h"

#include "base/tensor/tensor.h"

// With this many rows for each group, random routing leaves under 2% of the groups empty.
enum { ROWS_TO_FILL_A_GROUP = 4 };

// A tensor is seen as [batch, rows, cols]. An absent one has 0 in all three.
typedef struct {
    int64_t batch, rows, cols;
    bool is_nz;
    int64_t pad_multiple; // Rows and cols may have been rounded up to this.
} Matrix;

typedef struct {
    Matrix a, b, c;
    bool trans_a, trans_b;
    int64_t m, k, n;
} Product;

// An NZ shape is given as [strips, fractals, rows of a fractal, cols of a strip], as
// [1, strips, rows, cols of a strip], or as the matrix that it stands for.
static Matrix as_matrix(const OpTensor *x)
{
    if (!x->elements)
        return (Matrix){0};
    const int64_t cols = operand_from_end(x, 0), rows = operand_from_end(x, 1);
    const bool has_strips = x->is_nz && x->rank >= 4 && cols % 8 == 0 && cols <= 32;
    const bool has_fractals = has_strips && rows == FRACTAL_ROWS;
    if (!has_fractals && !(has_strips && x->rank == 4 && x->axes[0] == 1))
        return (Matrix){operand_span(x, 0, x->rank - 2), rows, cols, x->is_nz, 1};
    return (Matrix){.batch = operand_span(x, 0, x->rank - 4),
                    .rows = has_fractals ? mul_saturating(operand_from_end(x, 2), rows) : rows,
                    .cols = mul_saturating(operand_from_end(x, has_fractals ? 3 : 2), cols),
                    .is_nz = true,
                    .pad_multiple = max_i64(FRACTAL_ROWS, cols)};
}

static bool same_extent(int64_t a, const Matrix *of_a, int64_t b, const Matrix *of_b)
{
    return (a >= b && a - b < of_a->pad_multiple) || (b > a && b - a < of_b->pad_multiple);
}

// Tells whether the shapes allow the product's transpositions, and sets its sizes.
static bool try_product(Product *product)
{
    const Matrix *a = &product->a, *b = &product->b, *c = &product->c;
    const int64_t m = product->trans_a ? a->cols : a->rows;
    const int64_t n = product->trans_b ? b->rows : b->cols;
    const int64_t k_of_a = product->trans_a ? a->rows : a->cols;
    const int64_t k_of_b = product->trans_b ? b->cols : b->rows;
    product->k = min_i64(k_of_a, k_of_b);
    product->m = c->batch ? min_i64(m, c->rows) : m;
    product->n = c->batch ? min_i64(n, c->cols) : n;
    return same_extent(k_of_a, a, k_of_b, b) &&
           (!c->batch || (same_extent(m, a, c->rows, c) && same_extent(n, b, c->cols, c)));
}

// The profile does not say which operands are transposed. The fewest that fit are taken.
static bool infer_product(Description *op, Product *chosen)
{
    static const char *const readings[] = {"neither", "B", "A", "both"};
    Product product = {.a = as_matrix(input_of(op, 0)),
                       .b = as_matrix(input_of(op, 1)),
                       .c = as_matrix(output_of(op, 0))};
    size_t fitting = 0, first = 0;
    for (size_t reading = 0; product.a.batch && product.b.batch && reading < COUNT_OF(readings);
         reading++) {
        product.trans_a = reading & 2;
        product.trans_b = reading & 1;
        if (try_product(&product) && !fitting++) {
            *chosen = product;
            first = reading;
        }
    }
    if (fitting > 1)
        add_note(op,
                 short_printf("transposition is ambiguous: took %s as transposed", readings[first])
                     .text);
    return fitting > 0;
}

static void set_layout(Description *op, const char *name, const Matrix *matrix, bool transposed)
{
    set_text(op, name, matrix->is_nz ? "nz" : transposed ? "col" : "row");
    if (matrix->is_nz && transposed)
        add_note(op, "a transposed NZ operand is replayed untransposed");
}

// Sets what plain and grouped products share.
static const char *describe_operands(Description *op, Product *product)
{
    const OpTensor *a = input_of(op, 0);
    if (a->dtype != input_of(op, 1)->dtype || (!holds_floats(a) && a->dtype != DTYPE_INT8))
        return LACKS_TYPES;
    if (!infer_product(op, product))
        return "its shapes do not form a product";
    if (a->dtype == DTYPE_FP32 && op->device->may_use_hf32)
        add_note(op, "it may have used HF32, and is replayed in full fp32");
    set_integer(op, "n", product->n);
    set_integer(op, "k", product->k);
    set_layout(op, "b_layout", &product->b, product->trans_b);
    return NULL;
}

static const char *describe_product(Description *op)
{
    Product product = {0};
    const char *reason = describe_operands(op, &product);
    if (reason)
        return reason;
    const Matrix *a = &product.a, *b = &product.b;
    const bool shares_b = b->batch == 1 && !product.trans_a;
    const int64_t batch = max_i64(max_i64(a->batch, b->batch), product.c.batch);
    if (min_i64(a->batch, b->batch) < batch && !shares_b)
        add_note(op, "a broadcast operand is replayed as a whole batch");
    set_integer(op, "batch", shares_b ? 1 : batch);
    set_integer(op, "m", shares_b ? mul_saturating(a->batch, product.m) : product.m);
    if (output_of(op, 0)->dtype != DTYPE_COUNT)
        set_text(op, "out_dtype", dtype_names[output_of(op, 0)->dtype]);
    set_layout(op, "a_layout", a, product.trans_a);
    return NULL;
}

const char *describe_matmul(Description *op)
{
    if (has_input(op, 2))
        set_text(op, "bias", "true");
    return describe_product(op);
}

// Its inputs are a, b, scale, and then any of offset, bias and token scale. Some profiles leave a
// gap for an absent one and others close up, so they are told apart by type and size too.
const char *describe_quant_matmul(Description *op)
{
    enum { SCALE = 2, OFFSET, BIAS, TOKEN_SCALE };
    const Matrix a = as_matrix(input_of(op, 0));
    const DType out_dtype = output_of(op, 0)->dtype;
    if (out_dtype == DTYPE_COUNT)
        return "the profile has no output type for it";
    const char *dequant = input_of(op, SCALE)->elements > 1 ? "channel" : "tensor";
    for (size_t i = OFFSET; i <= TOKEN_SCALE; i++) {
        const bool is_fp32 = input_of(op, i)->dtype == DTYPE_FP32;
        if (!has_input(op, i) || (i == OFFSET && is_fp32 && out_dtype == DTYPE_INT8))
            continue;
        const bool ends_closed_list = has_input(op, i - 1) && !has_input(op, i + 1);
        if (i == TOKEN_SCALE || (ends_closed_list && is_fp32 &&
                                 input_of(op, i)->elements == mul_saturating(a.batch, a.rows)))
            dequant = "token";
        else
            set_text(op, "bias", "true");
    }
    if (out_dtype != DTYPE_INT32)
        set_text(op, "dequant", dequant);
    return describe_product(op);
}

// Its inputs are x, the weights and the bias, each of which may be a list of tensors.
const char *describe_grouped_matmul(Description *op)
{
    Product product = {0};
    const char *reason = describe_operands(op, &product);
    if (reason)
        return reason;
    const int64_t groups = product.b.batch;
    if (product.a.batch != 1 || product.c.batch != 1 || product.trans_a || product.a.is_nz ||
        input_of(op, 1)->rank < 3 || op->device->outputs.count > 1)
        return "it is not one matrix in groups of rows";
    if (groups > 1 && product.m / groups < ROWS_TO_FILL_A_GROUP)
        return "its work depends on which groups had rows, which a profile lacks";
    add_note(op, "its groups are taken to share all the rows equally");
    if (input_of(op, 0)->dtype == DTYPE_INT8 && output_of(op, 0)->dtype != DTYPE_INT32)
        add_note(op, "its sums are stored as int32, and not scaled");
    if (input_of(op, 2)->elements == mul_saturating(groups, product.n) &&
        input_of(op, 2)->dtype != DTYPE_BF16)
        set_text(op, "bias", "true");
    set_integer(op, "m", product.m);
    set_integer(op, "groups", groups);
    return NULL;
}
