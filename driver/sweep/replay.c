#include "driver/sweep/replay.h"

#include "base/arith.h"
#include "base/text.h"

#include <inttypes.h>

static const char LACKS_TYPES[] = "the kernel lacks its data types";

// This holds an op while its configuration is worked out.
typedef struct {
    const struct Replay *replay;
    const DeviceOp *device;
    Settings *cells;
    Text note;
} Op;

// `describe` sets the kernel's parameters, or returns why it cannot.
typedef struct Replay {
    const char *type;
    const char *(*describe)(Op *op);
    const char *kernel, *op, *scalar_op, *assumption;
} Replay;

static int64_t elements(const Operand *operand)
{
    return mul_saturating(mul_saturating(operand->batch, operand->rows), operand->cols);
}

static void set_text(Op *op, const char *name, const char *text)
{
    settings_set(op->cells, name, text, NO_SITE);
}

static void set_integer(Op *op, const char *name, int64_t value)
{
    set_text(op, name, short_printf("%" PRId64, value).text);
}

static void add_note(Op *op, const char *note)
{
    text_printf(&op->note, "%s%s", op->note.count ? "; " : "", note);
}

typedef struct {
    bool trans_a, trans_b;
    int64_t m, k, n;
} Product;

static bool same_extent(int64_t a, const Operand *of_a, int64_t b, const Operand *of_b)
{
    return (a >= b && a - b < of_a->pad_multiple) || (b > a && b - a < of_b->pad_multiple);
}

// Tells whether the shapes allow these transpositions.
static bool try_product(const Op *op, bool trans_a, bool trans_b, Product *product)
{
    const Operand *a = &op->device->inputs[0], *b = &op->device->inputs[1],
                  *c = &op->device->output;
    const int64_t m = trans_a ? a->cols : a->rows, k_of_a = trans_a ? a->rows : a->cols;
    const int64_t n = trans_b ? b->rows : b->cols, k_of_b = trans_b ? b->cols : b->rows;
    *product = (Product){trans_a, trans_b, m, min_i64(k_of_a, k_of_b), n};
    if (!same_extent(k_of_a, a, k_of_b, b))
        return false;
    if (!elements(c))
        return true;
    product->m = min_i64(m, c->rows);
    product->n = min_i64(n, c->cols);
    return same_extent(m, a, c->rows, c) && same_extent(n, b, c->cols, c);
}

// The profile does not say which operands are transposed. The fewest that fit are taken.
static bool infer_product(Op *op, Product *chosen)
{
    static const char *const readings[] = {"neither", "B", "A", "both"};
    size_t fitting = 0, first = 0;
    for (size_t reading = 0; reading < COUNT_OF(readings); reading++) {
        Product product;
        if (try_product(op, reading & 2, reading & 1, &product) && !fitting++) {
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

static void set_layout(Op *op, const char *name, const Operand *operand, bool transposed)
{
    set_text(op, name, operand->is_nz ? "nz" : transposed ? "col" : "row");
    if (operand->is_nz && transposed)
        add_note(op, "a transposed NZ operand is replayed untransposed");
}

static const char *describe_product(Op *op)
{
    const Operand *a = &op->device->inputs[0], *b = &op->device->inputs[1];
    Product product = {0};
    if (!elements(a) || !elements(b) || !infer_product(op, &product))
        return "its shapes do not form a product";
    if (a->dtype != b->dtype || (!dtype_is_float(a->dtype) && a->dtype != DTYPE_INT8))
        return LACKS_TYPES;
    const bool shares_b = b->batch == 1 && !product.trans_a;
    const int64_t batch = max_i64(max_i64(a->batch, b->batch), op->device->output.batch);
    if (a->dtype == DTYPE_FP32 && op->device->may_use_hf32)
        add_note(op, "it may have used HF32, and is replayed in full fp32");
    if (min_i64(a->batch, b->batch) < batch && !shares_b)
        add_note(op, "a broadcast operand is replayed as a whole batch");
    set_integer(op, "batch", shares_b ? 1 : batch);
    set_integer(op, "m", shares_b ? mul_saturating(a->batch, product.m) : product.m);
    set_integer(op, "n", product.n);
    set_integer(op, "k", product.k);
    if (op->device->output.dtype != DTYPE_COUNT)
        set_text(op, "out_dtype", dtype_names[op->device->output.dtype]);
    set_layout(op, "a_layout", a, product.trans_a);
    set_layout(op, "b_layout", b, product.trans_b);
    return NULL;
}

static const char *describe_matmul(Op *op)
{
    if (elements(&op->device->inputs[2]))
        set_text(op, "bias", "true");
    return describe_product(op);
}

// Its inputs are a, b, scale, and then any of offset, bias and token scale. Some profiles leave a
// gap for an absent one and others close up, so they are told apart by type and size too.
static const char *describe_quant_matmul(Op *op)
{
    enum { SCALE = 2, OFFSET, BIAS, TOKEN_SCALE };
    const Operand *inputs = op->device->inputs, *a = &inputs[0];
    const DType out_dtype = op->device->output.dtype;
    if (out_dtype == DTYPE_COUNT)
        return "the profile has no output type for it";
    const char *dequant = elements(&inputs[SCALE]) > 1 ? "channel" : "tensor";
    for (size_t i = OFFSET; i <= TOKEN_SCALE; i++) {
        const bool is_fp32 = inputs[i].dtype == DTYPE_FP32;
        if (!elements(&inputs[i]) || (i == OFFSET && is_fp32 && out_dtype == DTYPE_INT8))
            continue;
        const bool ends_closed_list = elements(&inputs[i - 1]) && !elements(&inputs[i + 1]);
        if (i == TOKEN_SCALE || (ends_closed_list && is_fp32 &&
                                 elements(&inputs[i]) == elements(a) / max_i64(1, a->cols)))
            dequant = "token";
        else
            set_text(op, "bias", "true");
    }
    if (out_dtype != DTYPE_INT32)
        set_text(op, "dequant", dequant);
    return describe_product(op);
}

static const char *describe_rows_of(Op *op, const Operand *x)
{
    if (!elements(x))
        return "the profile has no input shape for it";
    set_integer(op, "rows", mul_saturating(x->batch, x->rows));
    set_integer(op, "cols", x->cols);
    return x->dtype == op->device->inputs[0].dtype && dtype_is_float(x->dtype) ? NULL : LACKS_TYPES;
}

static const char *describe_rows(Op *op)
{
    return describe_rows_of(op, &op->device->inputs[0]);
}

// Each of these ops commutes, so the larger operand is taken as the first.
static const char *describe_binary(Op *op)
{
    const Operand *inputs = op->device->inputs;
    const bool swapped = elements(&inputs[1]) > elements(&inputs[0]);
    const Operand *x = &inputs[swapped], *y = &inputs[!swapped];
    if (elements(y) <= 1 && op->replay->scalar_op) // a scalar has an empty shape
        set_text(op, "op", op->replay->scalar_op);
    else if (elements(x) != elements(y) || x->cols != y->cols)
        return "it broadcasts an operand";
    else if (x->dtype != y->dtype)
        return LACKS_TYPES;
    return describe_rows_of(op, x);
}

static const char *describe_cast(Op *op)
{
    if (!dtype_is_float(op->device->output.dtype))
        return LACKS_TYPES;
    set_text(op, "out_dtype", dtype_names[op->device->output.dtype]);
    return describe_rows(op);
}

static const char *describe_quant(Op *op)
{
    return elements(&op->device->inputs[1]) ? "it has smoothing scales" : describe_rows(op);
}

static const char LAST_AXIS[] = "taken to work along the last axis";

static const Replay replays[] = {
    {"MatMul", describe_matmul, .kernel = "matmul"},
    {"MatMulCommon", describe_matmul, .kernel = "matmul"},
    {"BatchMatMul", describe_matmul, .kernel = "matmul"},
    {"QuantBatchMatmul", describe_quant_matmul, .kernel = "matmul"},
    {"Add", describe_binary, "elementwise", .op = "add", .scalar_op = "add_scalar"},
    {"Mul", describe_binary, "elementwise", .op = "mul", .scalar_op = "mul_scalar"},
    {"Maximum", describe_binary, "elementwise", .op = "maximum"},
    {"Adds", describe_rows, "elementwise", .op = "add_scalar"},
    {"Muls", describe_rows, "elementwise", .op = "mul_scalar"},
    {"Exp", describe_rows, "elementwise", .op = "exp"},
    {"Sigmoid", describe_rows, "elementwise", .op = "sigmoid"},
    {"Gelu", describe_rows, "elementwise", .op = "gelu_tanh",
     .assumption = "taken to be the tanh form"},
    {"TensorMove", describe_rows, "elementwise", .op = "copy"},
    {"Cast", describe_cast, "elementwise", .op = "cast"},
    {"Softmax", describe_rows, "softmax", .assumption = LAST_AXIS},
    {"RmsNorm", describe_rows, .kernel = "rmsnorm"},
    {"SwiGlu", describe_rows, "swiglu", .assumption = LAST_AXIS},
    {"DynamicQuant", describe_quant, .kernel = "dynamic_quant"},
};

// MatMulV2 and MatMulV3 are versions of MatMul.
static const Replay *find_replay(const char *type)
{
    ShortText name = short_printf("%s", type);
    const size_t length = strlen(name.text);
    if (length > 2 && strchr("Vv", name.text[length - 2]) &&
        strchr("23456789", name.text[length - 1]))
        name.text[length - 2] = '\0';
    for (size_t i = 0; i < COUNT_OF(replays); i++)
        if (text_same_words(name.text, replays[i].type))
            return &replays[i];
    return NULL;
}

const char *replay_describe(const DeviceOp *device, Settings *cells)
{
    Op op = {.replay = find_replay(device->type), .device = device, .cells = cells};
    if (!op.replay)
        return "no bundled kernel matches it";
    if (device->on_ai_cpu)
        return "it ran on the AI CPU";
    if (!elements(&device->inputs[0]) && !elements(&device->inputs[1]))
        return "the profile has no input shape for it";
    if (device->inputs[0].dtype == DTYPE_COUNT)
        return LACKS_TYPES;
    set_text(&op, "kernel", op.replay->kernel);
    set_text(&op, "dtype", dtype_names[device->inputs[0].dtype]);
    if (op.replay->op)
        set_text(&op, "op", op.replay->op);
    if (op.replay->assumption)
        add_note(&op, op.replay->assumption);
    const char *reason = op.replay->describe(&op);
    set_text(&op, "note", text_string(&op.note));
    VEC_FREE(&op.note);
    return reason;
}
