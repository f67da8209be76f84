// What the page of a run draws. Only the tasks grow with the run; the rest is summed here.
#include "base/arith.h"
#include "reports/format/table.h"
#include "reports/html/command.h"
#include "reports/operators.h"
#include "reports/verdict/advice.h"
#include "reports/verdict/shares.h"
#include "reports/verdict/verdict.h"

#include <inttypes.h>

enum { MAX_PAGE_TASKS = 500000, MAX_PATH_STRETCHES = 2000 };

static const struct {
    const char *name, *sql;
} queries[] = {
    {"run", "SELECT run_summary.*, version, build, has_values, has_tasks, has_timeline"
            " FROM run_summary JOIN runs ON id = run_id WHERE id = ?1"},
    {"settings", "SELECT name, value, given FROM settings WHERE run_id = ?1 ORDER BY position"},
    {"chip", "SELECT name, value FROM chip_figures JOIN runs USING (chip_key) WHERE id = ?1"
             " ORDER BY position"},
    {"checks", "SELECT tensor, golden, passed, detail || coalesce('; ' || location, '') AS detail"
               " FROM checks WHERE run_id = ?1"},
    {"warnings", "SELECT text FROM run_warnings WHERE run_id = ?1 ORDER BY position"},
    {"totals", "SELECT * FROM totals WHERE run_id = ?1"},
    {"cores", "SELECT * FROM cores WHERE run_id = ?1 ORDER BY core"},
    {"pipes", "SELECT * FROM pipes WHERE run_id = ?1"},
    {"labels", "SELECT *, (SELECT total(cycles) FROM label_pipes WHERE run_id = ?1 AND pipe = 'V'"
               " AND label = labels.label) AS vector_work_cycles FROM labels WHERE run_id = ?1"
               " ORDER BY start_cycle, position"},
    {"tensors",
     "SELECT tensor, role, dtype, shape, cache, size_bytes, read_bytes, write_bytes,"
     " hbm_read_bytes, hbm_write_bytes, handoff_bytes, l2_hit_rate, handoff_hit_rate,"
     " hbm_amplification, indexed_bytes FROM tensors WHERE run_id = ?1 ORDER BY position"},
    {"handoffs", "SELECT * FROM handoffs WHERE run_id = ?1 ORDER BY bucket"},
    {"sites", "SELECT site, file, line FROM sites WHERE run_id = ?1"
              " AND site IN (SELECT site FROM tasks WHERE run_id = ?1)"},
    {"samples", "SELECT start_cycle, hbm_read_bytes, hbm_write_bytes, round(ready_cube_tasks, 2) AS"
                " ready_cube_tasks, round(ready_vector_tasks, 2) AS ready_vector_tasks"
                " FROM samples WHERE run_id = ?1 ORDER BY start_cycle"},
};

// The tasks come in the order of their numbers. Differences take fewer digits than times, and an
// index than a name.
static const char tasks_sql[] =
    "WITH names AS MATERIALIZED (SELECT label, position FROM labels WHERE run_id = ?1)"
    " SELECT position AS label, site, core, start_cycle, end_cycle - start_cycle AS cycles,"
    " start_cycle - ready_cycle AS wait_cycles, coalesce(task - released_by, 0) AS releaser_offset,"
    " critical, instructions, read_bytes, hbm_read_bytes, routine"
    " FROM tasks LEFT JOIN names USING (label) WHERE run_id = ?1 ORDER BY task";

static bool put_tasks(const PageData *data)
{
    int64_t count = 0;
    return store_integer(data->store, "SELECT tasks FROM totals WHERE run_id = ?1", CELLS(data->id),
                         &count, data->diag) &&
           data_put_query(data, "tasks", count <= MAX_PAGE_TASKS ? tasks_sql : "SELECT ?1 WHERE 0");
}

static bool put_findings(const PageData *data, const Advice *advice)
{
    bool ok = true;
    Table findings = {0};
    VEC_EACH (finding, &advice->findings) {
        const size_t row = table_add_row(&findings);
        table_set(&findings, row, "cycles", integer_cell(finding->cycles));
        table_set(&findings, row, "evidence", text_cell(finding->evidence.text));
        table_set(&findings, row, "advice", text_cell(finding->advice.text));
        table_set(&findings, row, "flags", text_cell(text_string(&finding->flags)));
        table_set(&findings, row, "edits", text_cell(text_string(&finding->edits)));
        table_set(&findings, row, "outcome", text_cell(advice_outcome(advice, finding).text));
        Text command = {0};
        if (finding->flags.count)
            ok = ok &&
                 command_append_run(&command, data, data->id.integer, false, finding->flags.items);
        table_set(&findings, row, "command", text_cell(text_string(&command)));
        VEC_FREE(&command);
    }
    data_put_table(data, "findings", &findings);
    table_free(&findings);
    return ok;
}

static void put_verdict(const PageData *data, const Verdict *verdict, const Advice *advice)
{
    Table words = {0}, parts = {0};
    table_add_row(&words);
    table_set(&words, 0, "reason", text_cell(verdict->reason.text));
    table_set(&words, 0, "roofline", text_cell(verdict->roofline.sentence.text));
    table_set(&words, 0, "roofline_cycles", integer_cell(verdict->roofline.cycles));
    table_set(&words, 0, "basis", text_cell(advice->basis.text));
    for (Spent spent = 0; spent < SPENT_COUNT; spent++) {
        table_add_row(&parts);
        table_set(&parts, spent, "name", text_cell(spent_names[spent]));
        table_set(&parts, spent, "cycles", integer_cell(verdict->spent[spent]));
    }
    data_put_table(data, "verdict", &words);
    data_put_table(data, "spent", &parts);
    table_free(&words);
    table_free(&parts);
}

// Classifies a row that starts with a cause and a pipe.
static Spent spent_by(const Query *row)
{
    return spent_on(cell_text(query_cell(row, 0)), cell_text(query_cell(row, 1)));
}

// Prints the critical path by label and kernel line.
static bool put_path_sums(const PageData *data)
{
    Table sums = {0};
    Query rows = query_open(data->store,
                            "SELECT cause, pipe, label, file, line, sum(cycles) AS cycles"
                            " FROM critical_path LEFT JOIN sites USING (run_id, site)"
                            " WHERE run_id = ?1 GROUP BY label, file, line, cause, pipe",
                            CELLS(data->id), data->diag);
    while (query_next(&rows)) {
        const size_t row = table_add_row(&sums);
        table_set(&sums, row, "spent", integer_cell(spent_by(&rows)));
        for (size_t column = 2; column < query_column_count(&rows); column++)
            table_set(&sums, row, query_column_name(&rows, column), query_cell(&rows, column));
    }
    data_put_table(data, "path", &sums);
    table_free(&sums);
    return query_close(&rows);
}

// Part of the critical path: a visit to a task, or the wait before one, or several that are short.
// Within a visit, the store knows how much went to each cause, but not in which order.
typedef struct {
    int64_t start_cycle, cycles;
    int64_t spent[SPENT_COUNT];
} Stretch;

static void put_stretch(const PageData *data, const Stretch *stretch)
{
    fprintf(data->out, "%s[", stretch->start_cycle ? "," : "");
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        fprintf(data->out, "%s%" PRId64, spent ? "," : "", stretch->spent[spent]);
    fputc(']', data->out);
}

static bool put_path_stretches(const PageData *data, int64_t run_cycles)
{
    const int64_t least_cycles = max_i64(1, run_cycles / MAX_PATH_STRETCHES);
    Query rows = query_open(data->store,
                            "SELECT cause, pipe, cycles, task FROM critical_path"
                            " WHERE run_id = ?1 AND start_cycle NOT NULL ORDER BY position",
                            CELLS(data->id), data->diag);
    Stretch stretch = {0};
    int64_t last_visit = -1;
    data_begin(data, "stretches");
    fputc('[', data->out);
    while (query_next(&rows)) {
        const Spent spent = spent_by(&rows);
        const int64_t cycles = cell_integer(query_cell(&rows, 2));
        const int64_t visit =
            spent >= SPENT_SYNC ? -(int64_t)spent : cell_integer(query_cell(&rows, 3));
        if (visit != last_visit && stretch.cycles >= least_cycles) {
            put_stretch(data, &stretch);
            stretch = (Stretch){.start_cycle = stretch.start_cycle + stretch.cycles};
        }
        stretch.spent[spent] += cycles;
        stretch.cycles += cycles;
        last_visit = visit;
    }
    if (stretch.cycles)
        put_stretch(data, &stretch);
    fputc(']', data->out);
    return query_close(&rows);
}

// Quotes the row's line without its indent, if the text has such a line.
static void quote_line(Table *lines, size_t row, const char *text)
{
    for (int64_t line = cell_integer(table_field(lines, row, "line")); text && line > 1; line--) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (!text)
        return;
    text += strspn(text, " \t");
    char *quoted = mem_printf("%.*s", (int)min_i64((int64_t)strcspn(text, "\n"), KIB), text);
    table_set(lines, row, "text", text_cell(quoted));
    free(quoted);
}

// Prints the kernel lines that hold most of the critical path, with what they say.
static bool put_path_lines(const PageData *data)
{
    Table lines = {0};
    bool ok = store_table(data->store,
                          "SELECT file, line, NULL AS text FROM critical_path JOIN sites"
                          " USING (run_id, site) WHERE run_id = ?1 GROUP BY file, line"
                          " ORDER BY sum(cycles) DESC, file, line LIMIT 50",
                          CELLS(data->id), &lines, data->diag);
    Query sources =
        query_open(data->store,
                   "SELECT iif(name GLOB 'bundled:*', substr(name, 9), name), text FROM run_sources"
                   " JOIN sources USING (hash) WHERE run_id = ?1",
                   CELLS(data->id), data->diag);
    while (ok && query_next(&sources))
        for (size_t row = 0; row < lines.rows.count; row++)
            if (text_equal(cell_text(table_field(&lines, row, "file")),
                           cell_text(query_cell(&sources, 0))))
                quote_line(&lines, row, cell_text(query_cell(&sources, 1)));
    ok = query_close(&sources) && ok;
    data_put_table(data, "lines", &lines);
    table_free(&lines);
    return ok;
}

static bool put_operators(const PageData *data, const Evidence *evidence)
{
    Table operators = {0}, words = {0};
    Text method = {0};
    const bool ok = operators_read(evidence, data->store, &operators, data->diag) &&
                    operators_read_method(data->store, data->id.integer, &method, data->diag);
    table_set(&words, table_add_row(&words), "text", text_cell(text_string(&method)));
    data_put_table(data, "operators", &operators);
    data_put_table(data, "method", &words);
    table_free(&operators);
    table_free(&words);
    VEC_FREE(&method);
    return ok;
}

// Prints the shares of the run among which the verdict chose, each rounded as the verdict would be.
static void put_bound_shares(const PageData *data, const Evidence *evidence, const Verdict *verdict)
{
    Table table = {0};
    Shares shares = share_out(evidence);
    shares.cycles[BOUND_LAUNCH] = verdict->spent[SPENT_LAUNCH]; // The verdict may pass it over.
    for (Bound bound = 0; bound < BOUND_COUNT; bound++) {
        table_add_row(&table);
        table_set(&table, bound, "bound", text_cell(bound_names[bound]));
        table_set(&table, bound, "cycles", integer_cell(shares.cycles[bound]));
        table_set(&table, bound, "share",
                  text_cell(share_text(evidence, shares.cycles[bound]).text));
        table_set(&table, bound, "is_verdict", integer_cell(bound == verdict->bound));
    }
    data_put_table(data, "shares", &table);
    table_free(&table);
}

// Prints the command that runs it again, and the option that other commands need to find it.
static bool put_commands(const PageData *data)
{
    Text again = {0}, store = {0};
    Table commands = {0};
    const bool ok = command_append_run(&again, data, data->id.integer, false, "");
    command_append_store(&store, data);
    table_add_row(&commands);
    table_set(&commands, 0, "again", text_cell(text_string(&again)));
    table_set(&commands, 0, "store", text_cell(text_string(&store)));
    data_put_table(data, "commands", &commands);
    table_free(&commands);
    VEC_FREE(&again);
    VEC_FREE(&store);
    return ok;
}

static bool put_attribution(const PageData *data, const Evidence *evidence)
{
    const Verdict verdict = verdict_of(evidence);
    Advice advice;
    const bool ok =
        advice_of(evidence, data->store, &advice, data->diag) && put_findings(data, &advice);
    put_verdict(data, &verdict, &advice);
    put_bound_shares(data, evidence, &verdict);
    findings_free(&advice.findings);
    return ok && put_path_sums(data) && put_path_lines(data) &&
           put_path_stretches(data, verdict.cycles);
}

static bool put_figures(const PageData *data)
{
    Evidence evidence;
    const bool ok = evidence_read(data->store, data->id.integer, &evidence, data->diag) &&
                    put_attribution(data, &evidence) && put_operators(data, &evidence) &&
                    put_tasks(data) && data_put_instructions(data);
    evidence_free(&evidence);
    return ok;
}

bool data_put_run(const PageData *data)
{
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        if (!data_put_query(data, queries[i].name, queries[i].sql))
            return false;
    int64_t has_figures = 0;
    return put_commands(data) &&
           store_integer(data->store, "SELECT status = 'ok' FROM runs WHERE id = ?1",
                         CELLS(data->id), &has_figures, data->diag) &&
           (!has_figures || put_figures(data));
}
