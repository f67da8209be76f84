#include "driver/sweep/profile/msprof.h"

#include "base/map.h"
#include "driver/sweep/profile/mapping/mapping.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_REASONS_LISTED = 10 };

// A shorter op's time is given with too few digits to tell the clock by.
static const double MIN_CLOCKED_US = 5;

static const char HOW_TO_RECORD_SHAPES[] =
    "Take it again at level 1. With torch_npu.profiler.profile, pass record_shapes=True and "
    "experimental_config=torch_npu.profiler._ExperimentalConfig(profiler_level="
    "torch_npu.profiler.ProfilerLevel.Level1), and give ASCEND_PROFILER_OUTPUT/kernel_details.csv. "
    "With msprof, pass --task-time=l1, and give mindstudio_profiler_output/op_summary_*.csv";

typedef enum {
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_ENGINE,
    FIELD_HF32,
    FIELD_INPUT_SHAPES,
    FIELD_INPUT_TYPES,
    FIELD_INPUT_FORMATS,
    FIELD_OUTPUT_SHAPES,
    FIELD_OUTPUT_TYPES,
    FIELD_OUTPUT_FORMATS,
    FIELD_START,
    FIELD_DURATION, // This and those below are numbers.
    FIELD_BLOCK_DIM,
    FIELD_CUBE_TIME,
    FIELD_CUBE_CYCLES,
    FIELD_VECTOR_TIME,
    FIELD_VECTOR_CYCLES,
    FIELD_MAC_RATIO,
    FIELD_MTE2_RATIO,
    FIELD_COUNT
} Field;

// The first heading is op_summary's. The second is that of kernel_details, or of another release.
static const char *const headings[FIELD_COUNT][2] = {
    [FIELD_NAME] = {"Op Name", "Name"},
    [FIELD_TYPE] = {"OP Type", "Type"},
    [FIELD_ENGINE] = {"Task Type", "Accelerator Core"},
    [FIELD_HF32] = {"HF32 Eligible"},
    [FIELD_INPUT_SHAPES] = {"Input Shapes"},
    [FIELD_INPUT_TYPES] = {"Input Data Types"},
    [FIELD_INPUT_FORMATS] = {"Input Formats"},
    [FIELD_OUTPUT_SHAPES] = {"Output Shapes"},
    [FIELD_OUTPUT_TYPES] = {"Output Data Types"},
    [FIELD_OUTPUT_FORMATS] = {"Output Formats"},
    [FIELD_START] = {"Task Start Time(us)", "Start Time(us)"},
    [FIELD_DURATION] = {"Task Duration(us)", "Duration(us)"},
    [FIELD_BLOCK_DIM] = {"Block Dim", "Block Num"},
    [FIELD_CUBE_TIME] = {"aicore_time(us)"},
    [FIELD_CUBE_CYCLES] = {"aic_total_cycles", "total_cycles"},
    [FIELD_VECTOR_TIME] = {"aiv_time(us)"},
    [FIELD_VECTOR_CYCLES] = {"aiv_total_cycles"},
    [FIELD_MAC_RATIO] = {"aic_mac_ratio", "mac_ratio"},
    [FIELD_MTE2_RATIO] = {"aic_mte2_ratio", "mte2_ratio"},
};

// The converted table has these columns round the kernels' parameters.
typedef enum { LEAD_ID, LEAD_SET, LEAD_COUNT } LeadColumn;
typedef enum { TAIL_TIME, TAIL_MAC_RATIO, TAIL_MTE2_RATIO, TAIL_NOTE, TAIL_COUNT } TailColumn;

static const char *const lead_columns[LEAD_COUNT] = {"id", "set"};
static const char *const tail_columns[TAIL_COUNT] = {"measured_us", "measured_mac_ratio",
                                                     "measured_mte2_ratio", "note"};

typedef struct {
    CsvTable *table;
    uint32_t columns[FIELD_COUNT];
    Profile *profile;
    Map operators;
} Reader;

typedef struct {
    uint32_t line;
    const char *text[FIELD_COUNT];
    double start_us;
} Record;

typedef VEC(Record) Records;

static uint32_t find_field(const CsvTable *table, Field field)
{
    for (size_t form = 0; form < 2 && headings[field][form]; form++)
        for (uint32_t column = 0; column < table->column_count; column++)
            if (text_same_words(table->header.cells[column], headings[field][form]))
                return column;
    return NO_INDEX;
}

bool msprof_is_text_column(const char *header)
{
    for (Field field = 0; field < FIELD_START; field++)
        if (text_same_words(header, headings[field][0]))
            return true;
    return text_same_words(header, headings[FIELD_ENGINE][1]);
}

bool msprof_recognise(const CsvTable *table)
{
    for (size_t column = 0; column < table->column_count; column++)
        if (text_same_words(table->header.cells[column], headings[FIELD_TYPE][0]))
            return true;
    return find_field(table, FIELD_INPUT_SHAPES) != NO_INDEX ||
           (find_field(table, FIELD_ENGINE) != NO_INDEX &&
            find_field(table, FIELD_DURATION) != NO_INDEX);
}

static bool find_columns(Reader *reader, Diag *diag)
{
    const CsvTable *table = reader->table;
    const Site site = {table->path, table->header.line};
    for (Field field = 0; field < FIELD_COUNT; field++)
        reader->columns[field] = find_field(table, field);
    static const Field of_any_level[] = {FIELD_TYPE, FIELD_DURATION};
    for (const Field *field = of_any_level; field < of_any_level + COUNT_OF(of_any_level); field++)
        if (reader->columns[*field] == NO_INDEX)
            return diag_invalid(diag, site,
                                "this profile has no '%s' or '%s' column; give the file that has a "
                                "row for each op, op_summary_*.csv or kernel_details.csv",
                                headings[*field][0], headings[*field][1]);
    for (Field field = FIELD_INPUT_SHAPES; field <= FIELD_INPUT_TYPES; field++)
        if (reader->columns[field] == NO_INDEX)
            return diag_invalid(diag, site,
                                "this profile has no '%s' column, so none of its %zu ops can be "
                                "replayed. %s",
                                headings[field][0], table->rows.count, HOW_TO_RECORD_SHAPES);
    return true;
}

// Returns 0 unless it is a positive number.
static double figure(const char *text)
{
    double value = 0;
    return parse_real(text, &value) && isfinite(value) && value > 0 ? value : 0;
}

static int by_start(const void *a, const void *b)
{
    const Record *first = a, *second = b;
    if (first->start_us != second->start_us)
        return first->start_us < second->start_us ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

// A file may have been sorted by another column. A row with no start stays behind the one above.
static Records records_in_order(const Reader *reader)
{
    Records records = {0};
    double start_us = 0;
    VEC_EACH (row, &reader->table->rows) {
        Record record = {.line = row->line};
        for (Field field = 0; field < FIELD_COUNT; field++) {
            const uint32_t column = reader->columns[field];
            record.text[field] = column == NO_INDEX ? "" : row->cells[column];
        }
        const double stated_us = figure(record.text[FIELD_START]);
        record.start_us = start_us = stated_us > 0 ? stated_us : start_us;
        VEC_PUSH(&records, record);
    }
    VEC_SORT(&records, by_start);
    return records;
}

// A collective may also show as the AI CPU's or the vector cores' kernel that drives it.
static Engine engine_of(const Record *record)
{
    const char *engine = record->text[FIELD_ENGINE], *type = record->text[FIELD_TYPE];
    if (text_same_words(engine, "HCCL") || text_same_words(engine, "COMMUNICATION") ||
        text_after(type, "hcom_") || text_ends_with(type, "AicpuKernel"))
        return ENGINE_LINKS;
    return text_same_words(engine, "AI_CPU") ? ENGINE_AI_CPU : ENGINE_AI_CORE;
}

static ProfileOperator read_operator(const Record *record, Arena *arena)
{
    const char *const *text = record->text;
    const char *shapes = text[FIELD_INPUT_SHAPES] + strspn(text[FIELD_INPUT_SHAPES], "\"");
    ProfileOperator op = {
        .device = {.type = text[FIELD_TYPE],
                   .engine = engine_of(record),
                   .may_use_hf32 = text_same_words(text[FIELD_HF32], "yes")},
        .shapes = arena_printf(arena, "%.*s", (int)strcspn(shapes, "\""), shapes),
        .note = "",
    };
    op.device.has_shapes = (*shapes || *text[FIELD_INPUT_TYPES]) &&
                           operands_read(shapes, text[FIELD_INPUT_TYPES], text[FIELD_INPUT_FORMATS],
                                         arena, &op.device.inputs);
    operands_read(text[FIELD_OUTPUT_SHAPES], text[FIELD_OUTPUT_TYPES], text[FIELD_OUTPUT_FORMATS],
                  arena, &op.device.outputs);
    mapping_describe(&op, arena);
    if (!op.skip_reason && figure(text[FIELD_DURATION]) == 0)
        op.skip_reason = "the profile has no duration for it";
    return op;
}

// Formats other than NZ are many names for the same bytes.
static uint32_t find_or_add_operator(Reader *reader, const Record *record)
{
    Text key = {0};
    text_printf(&key, "%d", figure(record->text[FIELD_DURATION]) > 0);
    for (Field field = FIELD_TYPE; field < FIELD_START; field++) {
        const bool is_format = field == FIELD_INPUT_FORMATS || field == FIELD_OUTPUT_FORMATS;
        const char *text = record->text[field];
        text_printf(&key, "\n%s", is_format && !strstr(text, "NZ") ? "" : text);
    }
    uint32_t *index = map_entry(&reader->operators, key.items, key.count);
    VEC_FREE(&key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)reader->profile->operators.count;
        VEC_PUSH(&reader->profile->operators, read_operator(record, &reader->table->strings));
    }
    return *index;
}

// The cycles are summed over the op's blocks. An op on both kinds of core counts the cube's blocks.
static double clock_mhz(const Record *record)
{
    const bool on_cube = figure(record->text[FIELD_CUBE_CYCLES]) > 0;
    const double cycles = figure(record->text[on_cube ? FIELD_CUBE_CYCLES : FIELD_VECTOR_CYCLES]),
                 time_us = figure(record->text[on_cube ? FIELD_CUBE_TIME : FIELD_VECTOR_TIME]),
                 blocks = figure(record->text[FIELD_BLOCK_DIM]);
    return time_us >= MIN_CLOCKED_US && blocks >= 1 ? cycles / time_us / blocks : 0;
}

static CsvRow config_row(const Record *record, const ProfileOperator *op, Arena *arena)
{
    const char **cells = ARENA_NEW(arena, const char *, LEAD_COUNT + mapped_count + TAIL_COUNT);
    const char **tail = cells + LEAD_COUNT + mapped_count;
    const char *mac = record->text[FIELD_MAC_RATIO], *mte2 = record->text[FIELD_MTE2_RATIO];
    const bool has_ratios = figure(mac) > 0 && figure(mte2) > 0;
    cells[LEAD_ID] = record->text[FIELD_NAME];
    cells[LEAD_SET] = op->device.type;
    for (size_t i = 0; i < mapped_count; i++)
        cells[LEAD_COUNT + i] = op->cells[i];
    tail[TAIL_TIME] = record->text[FIELD_DURATION];
    tail[TAIL_MAC_RATIO] = has_ratios ? mac : "";
    tail[TAIL_MTE2_RATIO] = has_ratios ? mte2 : "";
    tail[TAIL_NOTE] = op->note;
    return (CsvRow){record->line, cells};
}

static void add_op(Reader *reader, const Record *record)
{
    CsvTable *table = reader->table;
    ProfileOp op = {.name = record->text[FIELD_NAME],
                    .line = record->line,
                    .operator_index = find_or_add_operator(reader, record),
                    .position = NO_INDEX,
                    .duration_us = figure(record->text[FIELD_DURATION]),
                    .clock_mhz = clock_mhz(record)};
    if (!parse_integer(record->text[FIELD_BLOCK_DIM], &op.block_dim))
        op.block_dim = 0;
    const ProfileOperator *kind = profile_operator(reader->profile, &op);
    if (!kind->skip_reason) {
        op.position = (uint32_t)table->rows.count;
        VEC_PUSH(&table->rows, config_row(record, kind, &table->strings));
    }
    VEC_PUSH(&reader->profile->ops, op);
}

static const char *config_column(size_t column)
{
    if (column < LEAD_COUNT)
        return lead_columns[column];
    column -= LEAD_COUNT;
    return column < mapped_count ? mapped_names[column] : tail_columns[column - mapped_count];
}

static void keep_used_columns(CsvTable *table)
{
    const size_t count = LEAD_COUNT + mapped_count + TAIL_COUNT;
    table->header.cells = ARENA_NEW(&table->strings, const char *, count);
    table->positions = ARENA_NEW(&table->strings, uint32_t, count);
    table->column_count = 0;
    for (size_t column = 0; column < count; column++) {
        bool used = false;
        VEC_EACH (row, &table->rows) {
            used |= *row->cells[column] != '\0';
            row->cells[table->column_count] = row->cells[column];
        }
        table->header.cells[table->column_count] = config_column(column);
        table->column_count += used;
    }
}

static bool refuse_all_skipped(const Profile *profile, const char *path, Diag *diag)
{
    bool any_shapes = false;
    VEC_EACH (op, &profile->operators)
        any_shapes |= op->device.has_shapes;
    diag_invalid(diag, (Site){path, 0}, "none of its ops can be replayed");
    if (!any_shapes)
        return diag_append(diag, ", since it has no shapes. %s", HOW_TO_RECORD_SHAPES);
    Map listed = {0};
    VEC_EACH (op, &profile->operators) {
        const ShortText line = short_printf("%s: %s", op->device.type, op->skip_reason);
        uint32_t *entry = map_entry(&listed, line.text, strlen(line.text));
        if (*entry == NO_INDEX && listed.count <= MAX_REASONS_LISTED)
            diag_append(diag, "\n  skipped %s", line.text);
        *entry = 0;
    }
    map_free(&listed);
    return false;
}

// Such a row is missing from every total, so the report alone would hide it.
static void warn_of_missing_durations(const Profile *profile, const char *path, const Diag *diag)
{
    size_t count = 0;
    uint32_t first_line = 0;
    VEC_EACH (op, &profile->ops)
        if (op->duration_us == 0 && !count++)
            first_line = op->line;
    if (count)
        diag_notice(diag,
                    "%s:%" PRIu32 ": the duration is not a time above 0, so the op is "
                    "skipped; rows like it: %zu",
                    path, first_line, count);
}

bool msprof_convert(CsvTable *table, Profile *profile, Diag *diag)
{
    Reader reader = {.table = table, .profile = profile};
    if (!find_columns(&reader, diag))
        return false;
    Records records = records_in_order(&reader);
    table->rows.count = 0;
    VEC_EACH (record, &records)
        add_op(&reader, record);
    VEC_FREE(&records);
    map_free(&reader.operators);
    keep_used_columns(table);
    warn_of_missing_durations(profile, table->path, diag);
    return table->rows.count || refuse_all_skipped(profile, table->path, diag);
}
