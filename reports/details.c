#include "reports/details.h"

#include "reports/format/table.h"
#include "reports/operators.h"

struct DetailTable {
    const char *name;
    const char *sql; // It gives every column, with run_id among them.
    const char *order;
    const char *brief; // These columns fit a terminal.
    const char *needs; // This must be true of a row of `runs`,
    const char *hint;  // and this says what to do where it is not.
};

#define PIPE_RATIO(core_kind, pipe, name)                                                        \
    ", (SELECT 1.0 * busy_cycles / nullif(active_cycles, 0) FROM pipes WHERE kind = '" core_kind \
    "' AND pipes.run_id = cores.run_id AND pipes.core = cores.core AND pipe = '" pipe            \
    "') AS " name

// The scalar unit is busy while it issues, and while it runs instructions of its own.
#define SCALAR_RATIO(core_kind, name)                                                 \
    ", iif(kind = '" core_kind                                                        \
    "', 1.0 * (cores.scalar_cycles + (SELECT total(busy_cycles) FROM pipes"           \
    " WHERE pipes.run_id = cores.run_id AND pipes.core = cores.core AND pipe = 'S'))" \
    " / nullif(active_cycles, 0), NULL) AS " name

#define PIPE_RATIOS                                \
    PIPE_RATIO("cube", "M", "aic_mac_ratio")       \
    PIPE_RATIO("cube", "MTE1", "aic_mte1_ratio")   \
    PIPE_RATIO("cube", "MTE2", "aic_mte2_ratio")   \
    PIPE_RATIO("cube", "FIX", "aic_fixpipe_ratio") \
    PIPE_RATIO("vector", "V", "aiv_vec_ratio")     \
    PIPE_RATIO("vector", "MTE2", "aiv_mte2_ratio") \
    PIPE_RATIO("vector", "MTE3", "aiv_mte3_ratio") \
    SCALAR_RATIO("cube", "aic_scalar_ratio")       \
    SCALAR_RATIO("vector", "aiv_scalar_ratio")

#define WITH_SITES(table) \
    "SELECT " table ".*, file, line FROM " table " LEFT JOIN sites USING (run_id, site)"

static const DetailTable tables[] = {
    {
        .name = "cores",
        .sql = "SELECT *" PIPE_RATIOS " FROM cores",
        .order = "core",
        .brief =
            "kind, number, tasks, running_cycles, aic_mac_ratio, aiv_vec_ratio, hbm_read_bytes,"
            " l2_hit_rate, handoff_hit_rate",
    },
    {
        .name = "pipes",
        .sql = "SELECT pipes.*, kind, number FROM pipes JOIN cores USING (run_id, core)",
        .order = "core, pipe",
        .brief = "kind, number, pipe, working_cycles, stalled_cycles, idle_cycles, l2_cycles, "
                 "hbm_cycles",
    },
    {
        .name = "labels",
        .sql = "SELECT * FROM labels",
        .order = "position",
        .brief = "label, tasks, critical_cycles, hbm_read_bytes, l2_hit_rate, handoff_hit_rate,"
                 " cube_tile, vec_tile, options",
    },
    {
        .name = "tensors",
        .sql = "SELECT * FROM tensors",
        .order = "position",
        .brief = "tensor, role, dtype, shape, cache, read_bytes, hbm_read_bytes, hbm_write_bytes,"
                 " l2_hit_rate, handoff_hit_rate",
    },
    {
        .name = "tasks",
        .sql = WITH_SITES("tasks"),
        .order = "task",
        .brief =
            "task, label, core, ready_cycle, start_cycle, end_cycle, critical, l2_hit_rate, line",
        .needs = "has_tasks",
        .hint = "a sweep stores no tasks; `cubesim rerun RUN` adds a run that has them",
    },
    {
        .name = "critical_path",
        .sql = WITH_SITES("critical_path"),
        .order = "position",
        .brief = "start_cycle, cycles, cause, pipe, task, label, file, line",
    },
    {
        .name = "handoffs",
        .sql = "SELECT *, 1.0 * hit_bytes / nullif(bytes, 0) AS handoff_hit_rate FROM handoffs",
        .order = "bucket",
        .brief = "below_bytes, bytes AS handoff_bytes, handoff_hit_rate",
    },
    {
        .name = "timeline",
        .sql = WITH_SITES("timeline"),
        .order = "task, instruction, pipe != 'S'",
        .brief = "task, instruction, core, pipe, mnemonic, start_cycle, end_cycle, line",
        .needs = "has_timeline",
        .hint = "run it with --timeline",
    },
    {
        .name = "launches",
        .sql = "SELECT launches.*, 1.0 * cycles / (SELECT clock_mhz FROM totals"
               " WHERE totals.run_id = launches.run_id) AS time_us, kernel, ranks, message_bytes,"
               " command FROM launches JOIN operators USING (run_id, operator)",
        .order = "launch",
        .brief = "launch, layer, operator, kernel, basis, time_us, hbm_read_bytes, l2_hit_rate",
        .needs = "id IN (SELECT run_id FROM launches)",
        .hint = "only a model, or another sequence of launches, has one",
    },
    {
        .name = "operators",
        .sql = OPERATORS_SQL,
        .order = "time_us DESC, operator",
        .brief = "operator, calls, time_us, time_share, basis, command",
        .needs = "id IN (SELECT run_id FROM launches)",
        .hint = "only a model, or another sequence of launches, has one",
    },
};

const DetailTable *detail_table_find(const char *name, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "summary");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (text_equal(tables[i].name, name))
            return &tables[i];
        suggestion_offer(&suggestion, tables[i].name);
    }
    diag_invalid(diag, NO_SITE, "there is no table '%s' (there are: %s)", name, REPORT_TABLE_NAMES);
    suggestion_append(&suggestion, diag);
    return NULL;
}

#define CHOSEN_RUNS "(SELECT ?1 UNION SELECT run_id FROM sweep_rows WHERE sweep_id = ?2)"
#define CHOICE_CELLS(runs) CELLS(integer_cell((runs).run_id), integer_cell((runs).sweep_id))

static bool check_stored(const DetailTable *table, Store *store, RunChoice runs, Diag *diag)
{
    char *sql = mem_printf("SELECT max(status = 'ok') + max(status = 'ok' AND %s) FROM runs"
                           " WHERE id IN " CHOSEN_RUNS,
                           table->needs ? table->needs : "1");
    int64_t conditions_met = 0;
    const bool ok = store_integer(store, sql, CHOICE_CELLS(runs), &conditions_met, diag);
    free(sql);
    return ok &&
           (conditions_met == 2 ||
            diag_invalid(diag, NO_SITE, "the %s table was not stored: %s", table->name,
                         conditions_met ? table->hint : "a run that failed keeps no figures"));
}

static char *select_sql(const DetailTable *table, const char *lead, const char *columns)
{
    return mem_printf("SELECT %s%s FROM (%s) WHERE run_id IN " CHOSEN_RUNS " ORDER BY run_id, %s",
                      lead, columns, table->sql, table->order);
}

bool detail_table_print(FILE *out, const DetailTable *table, Store *store, RunChoice runs,
                        bool colour, Diag *diag)
{
    Table rows = {0};
    char *sql = select_sql(table, runs.run_id ? "" : "run_id, ", table->brief);
    const bool ok = check_stored(table, store, runs, diag) &&
                    store_table(store, sql, CHOICE_CELLS(runs), &rows, diag);
    if (ok)
        table_print(out, &rows, 0, colour);
    free(sql);
    table_free(&rows);
    return ok;
}

bool detail_table_write_csv(const char *path, const DetailTable *table, Store *store,
                            RunChoice runs, Diag *diag)
{
    char *sql = select_sql(table, "", "*");
    const bool ok = check_stored(table, store, runs, diag) &&
                    query_write_csv(store, sql, CHOICE_CELLS(runs), path, diag);
    free(sql);
    return ok;
}
