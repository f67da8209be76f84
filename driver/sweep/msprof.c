#include "driver/sweep/msprof.h"

#include "base/map.h"
#include "base/tensor/tensor.h"
#include "driver/sweep/replay.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_AXES = 10 };

typedef enum {
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_TASK_TYPE,
    FIELD_HF32,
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
    [FIELD_HF32] = "HF32 Eligible",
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

// These are the converted table's columns, in order. Those that no op uses are left out.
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

static uint32_t find_field(const CsvTable *table, Field field)
{
    for (uint32_t column = 0; column < table->column_count; column++)
        if (text_same_words(table->header.cells[column], field_names[field]))
            return column;
    return NO_INDEX;
}

bool msprof_is_text_column(const char *header)
{
    for (Field field = 0; field < FIELD_DURATION; field++)
        if (text_same_words(header, field_names[field]))
            return true;
    return false;
}

bool msprof_recognise(const CsvTable *table)
{
    return find_field(table, FIELD_TYPE) != NO_INDEX ||
           find_field(table, FIELD_INPUT_SHAPES) != NO_INDEX;
}

// Returns 0 unless it is a positive number.
static double figure(const char *text)
{
    double value = 0;
    return parse_real(text, &value) && isfinite(value) && value > 0 ? value : 0;
}

// Returns item `index` of a list like "a;b;c", which msprof wraps in quotes of its own.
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
                     {"HALF", DTYPE_FP16},
                     {"BFLOAT16", DTYPE_BF16},
                     {"FLOAT", DTYPE_FP32},
                     {"FLOAT32", DTYPE_FP32}};
    text = text_after(text, "DT_") ? text + strlen("DT_") : text;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_same_words(text, spellings[i].name))
            return spellings[i].dtype;
    DType dtype = 0;
    while (dtype < DTYPE_COUNT && !text_same_words(text, dtype_names[dtype]))
        dtype++;
    return dtype;
}

// Takes the last axes as a matrix, and returns how many are left before them. An NZ shape is given
// as [strips, fractals, rows of a fractal, cols of a strip], as [1, strips, rows, cols of a strip],
// or as the matrix that it stands for.
static size_t read_matrix(const int64_t *axes, size_t rank, Operand *operand)
{
    const int64_t cols = axes[rank - 1], rows = rank > 1 ? axes[rank - 2] : 1;
    const bool has_strips = operand->is_nz && rank >= 4 && cols % 8 == 0 && cols <= 32;
    const bool has_fractals = has_strips && rows == FRACTAL_ROWS;
    if (!has_fractals && !(has_strips && rank == 4 && axes[0] == 1)) {
        operand->rows = rows;
        operand->cols = cols;
        return rank > 1 ? rank - 2 : 0;
    }
    operand->rows = has_fractals ? axes[rank - 3] * rows : rows;
    operand->cols = axes[has_fractals ? rank - 4 : 1] * cols;
    operand->pad_multiple = max_i64(FRACTAL_ROWS, cols);
    return rank - 4;
}

// `lists` are the shapes, the types and the formats.
static Operand read_operand(const char *const lists[3], size_t index)
{
    Operand operand = {.dtype = read_dtype(list_item(lists[1], index).text),
                       .is_nz = strstr(list_item(lists[2], index).text, "NZ") != NULL,
                       .pad_multiple = 1};
    int64_t axes[MAX_AXES];
    size_t rank = 0;
    if (!parse_integer_list(short_printf("[%s]", list_item(lists[0], index).text).text, axes,
                            MAX_AXES, &rank) ||
        rank == 0)
        return operand;
    for (size_t i = 0; i < rank; i++)
        if (axes[i] < 1 || axes[i] > INT32_MAX)
            return operand;
    operand.batch = 1;
    for (size_t axis = read_matrix(axes, rank, &operand); axis-- > 0;)
        operand.batch = mul_saturating(operand.batch, axes[axis]);
    return operand;
}

// Fills `cells`, or returns why the op is skipped.
static const char *describe(const char *const fields[FIELD_COUNT], Settings *cells)
{
    DeviceOp op = {.type = fields[FIELD_TYPE],
                   .on_ai_cpu = text_same_words(fields[FIELD_TASK_TYPE], "AI_CPU"),
                   .may_use_hf32 = text_same_words(fields[FIELD_HF32], "yes"),
                   .output = read_operand(&fields[FIELD_OUTPUT_SHAPES], 0)};
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        op.inputs[i] = read_operand(&fields[FIELD_INPUT_SHAPES], i);
    const char *reason = replay_describe(&op, cells);
    if (!reason && figure(fields[FIELD_DURATION]) == 0)
        return "the profile has no duration for it";
    settings_set(cells, "id", fields[FIELD_NAME], NO_SITE);
    settings_set(cells, "set", fields[FIELD_TYPE], NO_SITE);
    settings_set(cells, "measured_us", fields[FIELD_DURATION], NO_SITE);
    if (figure(fields[FIELD_MAC_RATIO]) > 0 && figure(fields[FIELD_MTE2_RATIO]) > 0) {
        settings_set(cells, "measured_mac_ratio", fields[FIELD_MAC_RATIO], NO_SITE);
        settings_set(cells, "measured_mte2_ratio", fields[FIELD_MTE2_RATIO], NO_SITE);
    }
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

static const char **config_cells(const Settings *config, Arena *strings)
{
    const char **cells = ARENA_NEW(strings, const char *, COUNT_OF(config_columns));
    for (size_t i = 0; i < COUNT_OF(config_columns); i++)
        cells[i] = arena_string(strings, settings_text(config, config_columns[i], ""));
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
        Settings config = {0};
        const char *reason = describe(fields, &config);
        if (reason)
            add_skipped(skipped, &skipped_rows, fields, reason);
        else
            table->rows.items[kept++] = (CsvRow){row->line, config_cells(&config, &table->strings)};
        settings_free(&config);
    }
    map_free(&skipped_rows);
    table->rows.count = kept;
    name_used_columns(table);
    return true;
}
