#include "traces/schema.h"

#include "base/embedded.h"
#include "traces/counters.h"

#include <assert.h>
#include <inttypes.h>

extern const EmbeddedFile embedded_sql[];

static void declare_column(void *context, const char *name, Cell sample)
{
    const char *type = sample.kind == CELL_INTEGER ? "INTEGER"
                       : sample.kind == CELL_TEXT  ? "TEXT"
                                                   : "REAL";
    text_printf(context, "\"%s\" %s, ", name, type);
}

static void declare_metrics(Text *sql)
{
    for (Metric metric = METRIC_RUN_ID + 1; metric < METRIC_COUNT; metric++) {
        const MetricUnit unit = metric_table[metric].unit;
        const Cell sample = unit == UNIT_TEXT                          ? text_cell("")
                            : unit == UNIT_COUNT || unit == UNIT_BYTES ? integer_cell(0)
                                                                       : real_cell(0);
        declare_column(sql, metric_table[metric].name, sample);
    }
}

// Declares the group of columns whose name starts `text`, and returns what follows the name.
static const char *declare_group(Text *sql, const char *text)
{
    const ColumnSink sink = {.put = declare_column, .context = sql};
    const char *rest = NULL;
    if ((rest = text_after(text, "@metrics")))
        declare_metrics(sql);
    else if ((rest = text_after(text, "@work")))
        work_columns(sink, &(Work){0});
    else if ((rest = text_after(text, "@traffic")))
        traffic_columns(sink, &(Traffic){0});
    else if ((rest = text_after(text, "@core_states")))
        core_state_columns(sink, &(CoreResult){0});
    else if ((rest = text_after(text, "@pipe_states")))
        pipe_state_columns(sink, &(PipeResult){0});
    assert(rest);
    sql->count -= strlen(", ");
    return rest;
}

static void append_script(Text *sql, const EmbeddedFile *file)
{
    const char *text = file->text;
    for (const char *group; (group = strchr(text, '@')); text = declare_group(sql, group))
        text_append(sql, text, (size_t)(group - text));
    text_printf(sql, "%s", text);
}

void schema_layout_sql(Text *sql)
{
    for (const EmbeddedFile *file = embedded_sql; file->name; file++)
        if (!text_after(file->name, "upgrade_"))
            append_script(sql, file);
}

const char *schema_upgrade_sql(int64_t version)
{
    const EmbeddedFile *file =
        embedded_find(embedded_sql, short_printf("upgrade_%" PRId64 ".sql", version).text);
    assert(file);
    return file->text;
}
