#include "driver/sweep/msprof.h"

#include "base/map.h"
#include "base/settings.h"
#include "base/tensor.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_OPERANDS = 8, MAX_AXES = 10 };

typedef enum {
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_TASK_TYPE,
    FIELD_INPUT_SHAPES,
    FIELD_INPUT_TYPES,
    FIELD_INPUT_FORMATS,
    FIELD_OUTPUT_SHAPES,
    FIELD_OUTPUT_TYPES,
    FIELD_OUTPUT_FORMATS,
    FIELD_DURATION,
    FIELD_MAC_RATIO,
    FIELD_MTE2_RATIO,
    FIELD_COUNT
} Field;

static const char *const field_names[FIELD_COUNT] = {
    [FIELD_NAME] = "Op Name",
    [FIELD_TYPE] = "OP Type",
    [FIELD_TASK_TYPE] = "Task Type",
    [FIELD_INPUT_SHAPES] = "Input Shapes",
    [FIELD_INPUT_TYPES] = "Input Data Types",
    [FIELD_INPUT_FORMATS] = "Input Formats",
    [FIELD_OUTPUT_SHAPES] = "Output Shapes",
    [FIELD_OUTPUT_TYPES] = "Output Data Types",
    [FIELD_OUTPUT_FORMATS] = "Output Formats",
    [FIELD_DURATION] = "Task Duration(us)",
    [FIELD_MAC_RATIO] = "aic_mac_ratio",
    [FIELD_MTE2_RATIO] = "aic_mte2_ratio",
};

// Of the converted table, in order. Those that no op uses are left out.
static const char *const config_columns[] = {
    "id",
    "set",
    "kernel",
    "op",
    "batch",
    "m",
    "n",
    "k",
    "rows",
    "cols",
    "dtype",
    "out_dtype",
    "a_layout",
    "b_layout",
    "dequant",
    "bias",
    "measured_us",
    "measured_mac_ratio",
    "measured_mte2_ratio",
    "note",
};

// A tensor seen as [batch, rows, cols]. An absent one has 0 in all three.
typedef struct {
    int64_t batch, rows, cols;
    DType dtype;          // DTYPE_COUNT for one that we lack
    int64_t pad_multiple; // NZ storage rounds rows and cols up; 1 for ND
} Operand;

typedef struct Op {
    const struct Replay *replay;
    Operand inputs[MAX_OPERANDS], output;
    Settings cells;
    Text note;
} Op;

// `describe` sets the kernel's parameters, or returns why it cannot.
typedef struct Replay {
    const char *type;
    const char *(*describe)(Op *op);
    const char *kernel, *op, *scalar_op, *assumption;
} Replay;

// Ignores case, spaces and underscores.
static bool same_words(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _");
        b += strspn(b, " _");
        if (!*a || !text_equal_any_case((char[]){*a, 0}, (char[]){*b, 0}))
            return *a == *b;
    }
}

static uint32_t find_field(const CsvTable *table, Field field)
{
    for (uint32_t column = 0; column < table->column_count; column++)
        if (same_words(table->header.cells[column], field_names[field]))
            return column;
    return NO_INDEX;
}

bool msprof_is_text_column(const char *header)
{
    for (Field field = 0; field < FIELD_DURATION; field++)
        if (same_words(header, field_names[field]))
            return true;
    return false;
}

bool msprof_recognise(const CsvTable *table)
{
    return find_field(table, FIELD_TYPE) != NO_INDEX ||
           find_field(table, FIELD_INPUT_SHAPES) != NO_INDEX;
}

// Item `index` of a list like "a;b;c", which msprof wraps in quotes of its own.
static ShortText list_item(const char *list, size_t index)
{
    for (; index && *list; list++)
        index -= *list == ';';
    list += strspn(list, "\" ");
    return short_printf("%.*s", (int)strcspn(list, ";\""), list);
}

static DType read_dtype(const char *text)
{
    static const struct {
        const char *name;
        DType dtype;
    } spellings[] = {{"FLOAT16", DTYPE_FP16},
                     {"BFLOAT16", DTYPE_BF16},
                     {"FLOAT", DTYPE_FP32},
                     {"FLOAT32", DTYPE_FP32}};
    text = text_after(text, "DT_") ? text + strlen("DT_") : text;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (same_words(text, spellings[i].name))
            return spellings[i].dtype;
    DType dtype = 0;
    while (dtype < DTYPE_COUNT && !same_words(text, dtype_names[dtype]))
        dtype++;
    return dtype;
}

// `lists` are the shapes, the types and the formats.
static Operand read_operand(const char *const lists[3], size_t index)
{
    Operand operand = {.dtype = read_dtype(list_item(lists[1], index).text), .pad_multiple = 1};
    int64_t axes[MAX_AXES];
    size_t rank = 0;
    if (!parse_integer_list(short_printf("[%s]", list_item(lists[0], index).text).text, axes,
                            MAX_AXES, &rank))
        return operand;
    for (size_t i = 0; i < rank; i++)
        if (axes[i] < 1 || axes[i] > INT32_MAX)
            return operand;
    if (rank >= 4 && strstr(list_item(lists[2], index).text, "NZ")) {
        // [strips, fractals, rows of a fractal, cols of a strip]
        const int64_t *nz = &axes[rank -= 4];
        operand.rows = nz[1] * nz[2];
        operand.cols = nz[0] * nz[3];
        operand.pad_multiple = max_i64(nz[2], nz[3]);
    } else {
        operand.cols = axes[--rank];
        operand.rows = rank ? axes[--rank] : 1;
    }
    for (operand.batch = 1; rank;)
        operand.batch = mul_saturating(operand.batch, axes[--rank]);
    return operand;
}

static int64_t elements(const Operand *operand)
{
    return mul_saturating(mul_saturating(operand->batch, operand->rows), operand->cols);
}

static void set_text(Op *op, const char *name, const char *text)
{
    settings_set(&op->cells, name, text, NO_SITE);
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

// Whether the shapes allow these transpositions.
static bool try_product(const Op *op, bool trans_a, bool trans_b, Product *product)
{
    const Operand *a = &op->inputs[0], *b = &op->inputs[1], *c = &op->output;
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
    const bool is_nz = operand->pad_multiple > 1;
    set_text(op, name, is_nz ? "nz" : transposed ? "col" : "row");
    if (is_nz && transposed)
        add_note(op, "a transposed NZ operand is replayed untransposed");
}

static const char *describe_product(Op *op)
{
    const Operand *a = &op->inputs[0], *b = &op->inputs[1];
    Product product = {0};
    if (!elements(b) || !infer_product(op, &product))
        return "its shapes do not form a product";
    if (a->dtype != b->dtype || (!dtype_is_float(a->dtype) && a->dtype != DTYPE_INT8))
        return "the kernel lacks its data types";
    const bool shares_b = b->batch == 1 && !product.trans_a;
    if (a->batch != b->batch && !shares_b)
        add_note(op, "a broadcast operand is replayed as a whole batch");
    set_integer(op, "batch", shares_b ? 1 : max_i64(a->batch, b->batch));
    set_integer(op, "m", shares_b ? mul_saturating(a->batch, product.m) : product.m);
    set_integer(op, "n", product.n);
    set_integer(op, "k", product.k);
    if (op->output.dtype != DTYPE_COUNT)
        set_text(op, "out_dtype", dtype_names[op->output.dtype]);
    set_layout(op, "a_layout", a, product.trans_a);
    set_layout(op, "b_layout", b, product.trans_b);
    return NULL;
}

static const char *describe_matmul(Op *op)
{
    if (elements(&op->inputs[2]))
        set_text(op, "bias", "true");
    return describe_product(op);
}

static const char *describe_quant_matmul(Op *op)
{
    enum { SCALE = 2, BIAS = 4, TOKEN_SCALE = 5 };
    if (op->output.dtype == DTYPE_COUNT)
        return "the profile has no output type for it";
    if (op->output.dtype != DTYPE_INT32)
        set_text(op, "dequant",
                 elements(&op->inputs[TOKEN_SCALE]) ? "token"
                 : elements(&op->inputs[SCALE]) > 1 ? "channel"
                                                    : "tensor");
    if (elements(&op->inputs[BIAS]))
        set_text(op, "bias", "true");
    return describe_product(op);
}

static const char *describe_rows(Op *op)
{
    const Operand *x = &op->inputs[0];
    set_integer(op, "rows", mul_saturating(x->batch, x->rows));
    set_integer(op, "cols", x->cols);
    return dtype_is_float(x->dtype) ? NULL : "the kernel lacks its data types";
}

static const char *describe_binary(Op *op)
{
    const Operand *x = &op->inputs[0], *y = &op->inputs[1];
    // A scalar has an empty shape.
    if (elements(y) <= 1 && op->replay->scalar_op)
        set_text(op, "op", op->replay->scalar_op);
    else if (elements(x) != elements(y) || x->cols != y->cols)
        return "it broadcasts an operand";
    else if (x->dtype != y->dtype)
        return "the kernel lacks its data types";
    return describe_rows(op);
}

static const char *describe_cast(Op *op)
{
    if (!dtype_is_float(op->output.dtype))
        return "the kernel lacks its data types";
    set_text(op, "out_dtype", dtype_names[op->output.dtype]);
    return describe_rows(op);
}

static const char *describe_quant(Op *op)
{
    return elements(&op->inputs[1]) ? "it has smoothing scales" : describe_rows(op);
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
        if (same_words(name.text, replays[i].type))
            return &replays[i];
    return NULL;
}

// 0 unless it is a positive number.
static double figure(const char *text)
{
    double value = 0;
    return parse_real(text, &value) && isfinite(value) && value > 0 ? value : 0;
}

// Fills op->cells, or returns why the op is skipped.
static const char *describe(Op *op, const char *const fields[FIELD_COUNT])
{
    op->replay = find_replay(fields[FIELD_TYPE]);
    if (!op->replay)
        return "no bundled kernel matches it";
    if (same_words(fields[FIELD_TASK_TYPE], "AI_CPU"))
        return "it ran on the AI CPU";
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        op->inputs[i] = read_operand(&fields[FIELD_INPUT_SHAPES], i);
    op->output = read_operand(&fields[FIELD_OUTPUT_SHAPES], 0);
    if (!elements(&op->inputs[0]))
        return "the profile has no input shape for it";
    if (op->inputs[0].dtype == DTYPE_COUNT)
        return "the kernel lacks its data types";
    if (figure(fields[FIELD_DURATION]) == 0)
        return "the profile has no duration for it";

    set_text(op, "id", fields[FIELD_NAME]);
    set_text(op, "set", fields[FIELD_TYPE]);
    set_text(op, "kernel", op->replay->kernel);
    set_text(op, "dtype", dtype_names[op->inputs[0].dtype]);
    set_text(op, "measured_us", fields[FIELD_DURATION]);
    if (figure(fields[FIELD_MAC_RATIO]) > 0 && figure(fields[FIELD_MTE2_RATIO]) > 0) {
        set_text(op, "measured_mac_ratio", fields[FIELD_MAC_RATIO]);
        set_text(op, "measured_mte2_ratio", fields[FIELD_MTE2_RATIO]);
    }
    if (op->replay->op)
        set_text(op, "op", op->replay->op);
    if (op->replay->assumption)
        add_note(op, op->replay->assumption);
    const char *reason = op->replay->describe(op);
    set_text(op, "note", text_string(&op->note));
    return reason;
}

static void add_skipped(Table *skipped, Map *rows, const char *const fields[FIELD_COUNT],
                        const char *reason)
{
    const ShortText key = short_printf("%s %s", reason, fields[FIELD_TYPE]);
    uint32_t *row = map_entry(rows, key.text, strlen(key.text));
    if (*row == NO_INDEX) {
        *row = (uint32_t)table_add_row(skipped);
        table_set(skipped, *row, "type", text_cell(fields[FIELD_TYPE]));
        table_set(skipped, *row, "first", text_cell(fields[FIELD_NAME]));
    }
    table_set(skipped, *row, "ops",
              integer_cell(cell_integer(table_get(skipped, *row, "ops")) + 1));
    table_set(skipped, *row, "measured_us",
              real_cell(cell_real(table_get(skipped, *row, "measured_us")) +
                        figure(fields[FIELD_DURATION])));
    table_set(skipped, *row, "reason", text_cell(reason));
}

static const char **config_cells(const Op *op, Arena *strings)
{
    const char **cells = ARENA_NEW(strings, const char *, COUNT_OF(config_columns));
    for (size_t i = 0; i < COUNT_OF(config_columns); i++)
        cells[i] = arena_string(strings, settings_text(&op->cells, config_columns[i], ""));
    return cells;
}

static void name_used_columns(CsvTable *table)
{
    table->header.cells = ARENA_NEW(&table->strings, const char *, COUNT_OF(config_columns));
    table->positions = ARENA_NEW(&table->strings, uint32_t, COUNT_OF(config_columns));
    table->column_count = 0;
    for (size_t column = 0; column < COUNT_OF(config_columns); column++) {
        bool used = false;
        VEC_EACH (row, &table->rows) {
            used |= *row->cells[column] != '\0';
            row->cells[table->column_count] = row->cells[column];
        }
        table->header.cells[table->column_count] = config_columns[column];
        table->column_count += used;
    }
}

bool msprof_convert(CsvTable *table, Table *skipped, Diag *diag)
{
    uint32_t columns[FIELD_COUNT];
    for (Field field = 0; field < FIELD_COUNT; field++) {
        columns[field] = find_field(table, field);
        if (columns[field] == NO_INDEX && (field == FIELD_TYPE || field == FIELD_INPUT_SHAPES ||
                                           field == FIELD_INPUT_TYPES || field == FIELD_DURATION))
            return diag_invalid(diag, (Site){table->path, table->header.line},
                                "this profile has no '%s' column; use the op_summary file of a "
                                "profile taken at level 1, which records shapes",
                                field_names[field]);
    }
    Map skipped_rows = {0};
    size_t kept = 0;
    VEC_EACH (row, &table->rows) {
        const char *fields[FIELD_COUNT];
        for (Field field = 0; field < FIELD_COUNT; field++)
            fields[field] = columns[field] == NO_INDEX ? "" : row->cells[columns[field]];
        Op op = {0};
        const char *reason = describe(&op, fields);
        if (reason)
            add_skipped(skipped, &skipped_rows, fields, reason);
        else
            table->rows.items[kept++] = (CsvRow){row->line, config_cells(&op, &table->strings)};
        settings_free(&op.cells);
        VEC_FREE(&op.note);
    }
    map_free(&skipped_rows);
    table->rows.count = kept;
    name_used_columns(table);
    return true;
}
