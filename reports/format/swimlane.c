// SQLite builds each event as JSON, and this file only joins them.
#include "reports/format/swimlane.h"

#include "base/file.h"
#include "reports/format/chrome_trace.h"

// The form numbers cores from 1 and tasks within their window. It has one lane for a core, so a
// task that overlaps the one before is drawn from when that ends.
static const char bars_sql[] =
    "WITH lanes AS ("
    "  SELECT *, 1000 + 2 * (core + 1) AS tid, iif(kind = 'cube', 'AIC', 'AIV') AS unit,"
    "    1.0 * clock_mhz AS mhz"
    "  FROM (SELECT core, kind FROM cores WHERE run_id = ?1),"
    "    (SELECT clock_mhz FROM totals WHERE run_id = ?1)),"
    " placed AS ("
    "  SELECT *, coalesce(nullif(label, ''), 'task') AS colour,"
    "    task - min(task) OVER (PARTITION BY stitch_window) AS number,"
    "    max(start_cycle, coalesce(max(end_cycle) OVER (PARTITION BY core ORDER BY start_cycle,"
    "      task ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)) / mhz AS start_us"
    "  FROM tasks JOIN lanes USING (core) LEFT JOIN sites USING (run_id, site) WHERE run_id = ?1),"
    " bars AS MATERIALIZED ("
    "  SELECT *, max(0, end_cycle / mhz - start_us) AS us,"
    "    format('%d-%d-%d', stitch_window, number >> 16, number & 65535) AS name FROM placed) ";

static const char *const events_sql[] = {
    "SELECT json_object('ph', 'M', 'cat', '__metadata', 'name', 'thread_name', 'pid', 1,"
    "  'tid', tid, 'args', json_object('name', format('%s_%d', unit, core + 1)))"
    " FROM lanes ORDER BY core",

    // A routine stands for a leaf function, whose tasks the hint of times sums up.
    "SELECT json_object('ph', 'X', 'cat', 'event', 'id', task, 'pid', 1, 'tid', tid,"
    "  'name', format('%s-0-%d(%s)', name, routine, colour), 'ts', start_us, 'dur', us,"
    "  'args', json_object('taskId', number, 'seqNo', stitch_window, 'wrapId', -1, 'color', colour,"
    "    'event-hint', format('Task:[%s], rootHash:0, callOpMagic:%d, leafHash:%d, TaskId:%d',"
    "      name, task, routine + 1, number),"
    "    'ioperand-hint', '', 'ooperand-hint', '', 'source', file || ':' || line,"
    "    'execution-hint', format('Average Execution Time: %.3f%s"
    "Max Execution Time: %.3f, Task: [%s]%sMin Execution Time: %.3f, Task: [%s]%s',"
    "      avg(us) OVER leaf, char(10), max(us) OVER leaf, last_value(name) OVER leaf, char(10),"
    "      min(us) OVER leaf, first_value(name) OVER leaf, char(10))))"
    " FROM bars WINDOW leaf AS (PARTITION BY routine ORDER BY us, task"
    "  ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) ORDER BY task",

    // Each end of an arrow binds to the bar around it, and time may not run backwards between them.
    ", arrows AS ("
    "  SELECT (SELECT count(*) FROM bars) + row_number() OVER (ORDER BY b.task, a.task) AS id,"
    "    a.tid AS from_tid, b.tid AS to_tid, b.start_us AS to_us,"
    "    max(a.start_us, min(a.start_us + a.us - 0.0001, b.start_us)) AS from_us"
    "  FROM (SELECT DISTINCT task, predecessor FROM dependencies WHERE run_id = ?1) AS edge"
    "  JOIN bars AS a ON a.task = edge.predecessor JOIN bars AS b ON b.task = edge.task)"
    " SELECT json_object('ph', 's', 'cat', tag, 'name', tag, 'id', id, 'pid', 1, 'tid', from_tid,"
    "    'ts', from_us) || ',' || json_object('ph', 'f', 'bp', 'e', 'cat', tag, 'name', tag,"
    "    'id', id, 'pid', 1, 'tid', to_tid, 'ts', max(from_us, to_us))"
    " FROM arrows, (SELECT 'machine-view-last-dep' AS tag) ORDER BY id",

    ", by_unit AS (SELECT unit, ready_cycle / mhz AS us, 1 AS change FROM bars"
    "    UNION ALL SELECT unit, start_cycle / mhz, -1 FROM bars),"
    " changes AS (SELECT * FROM by_unit UNION ALL SELECT 'Total', us, change FROM by_unit)"
    " SELECT json_object('ph', 'C', 'name', 'ReadyCount_' || unit, 'pid', 1, 'tid', 1, 'ts', us,"
    "  'args', json_object('size', sum(sum(change)) OVER (PARTITION BY unit ORDER BY us)))"
    " FROM changes GROUP BY unit, us ORDER BY us, unit",
};

static bool put_events(FILE *out, Store *store, int64_t run_id, const char *select, Diag *diag)
{
    char *sql = mem_printf("%s%s", bars_sql, select);
    Query rows = query_open(store, sql, CELLS(integer_cell(run_id)), diag);
    while (query_next(&rows))
        fprintf(out, ",\n%s", cell_text(query_cell(&rows, 0)));
    free(sql);
    return query_close(&rows);
}

bool swimlane_write(const char *path, Store *store, int64_t run_id, Diag *diag)
{
    OutputFile file;
    if (!check_run_has_tasks(store, run_id, diag) || !output_open(&file, path, diag))
        return false;
    fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"process_name\","
          "\"pid\":1,\"args\":{\"name\":\"Machine View\"}}",
          file.stream);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(events_sql); i++)
        ok = put_events(file.stream, store, run_id, events_sql[i], diag);
    fputs("\n]}\n", file.stream);
    return output_close(&file, ok, diag);
}
