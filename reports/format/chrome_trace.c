// The chip and each core are a process, and each lane is a thread. Viewers drop spans that overlap
// on one thread without nesting, so none here do.
#include "reports/format/chrome_trace.h"

#include "base/arith.h"
#include "base/file.h"
#include "reports/format/core_list.h"
#include "reports/format/table.h"
#include "reports/verdict/verdict.h"

#include <inttypes.h>
#include <math.h>

// Lanes come in the order in which data flows. One lane takes what holds all pipes.
static const char *const pipe_lanes[] = {"MTE2", "MTE1", "M", "FIX", "V", "MTE3", "barriers", "S"};

enum { CHIP_PID = 1, FIRST_CORE_PID = 2, LANES_PER_PID = 10000, FIRST_PIPE_LANE = 9000 };

typedef struct {
    int64_t pid, index;
} Lane;

typedef struct {
    Lane lane;
    int64_t start_ns, end_ns;
} Span;

typedef struct {
    bool is_named;
    VEC(int64_t) task_lane_ends_ns;
    struct {
        bool is_named;
        int64_t end_ns;
    } pipes[COUNT_OF(pipe_lanes)];
} CoreLanes;

typedef struct {
    FILE *out;
    Store *store;
    Cell run_id;
    Table run; // It has one row.
    double clock_mhz, from_ns, to_ns;
    int64_t cube_cores;
    VEC(bool) chosen;     // It is indexed by core,
    VEC(CoreLanes) cores; // and so is this.
    VEC(Span) tasks;      // It is indexed by task; one that was left out has a pid of 0.
    Diag *diag;
} Trace;

static int64_t run_figure(const Trace *trace, const char *name)
{
    return cell_integer(table_field(&trace->run, 0, name));
}

static int64_t integer_at(const Query *query, size_t column)
{
    return cell_integer(query_cell(query, column));
}

// Viewers keep whole nanoseconds. Rounding both ends alike keeps spans that touch from overlapping.
static int64_t to_ns(const Trace *trace, int64_t cycle)
{
    return llround((double)cycle * 1000 / trace->clock_mhz);
}

static bool is_in_window(const Trace *trace, Span span)
{
    return (double)span.end_ns >= trace->from_ns && (double)span.start_ns <= trace->to_ns;
}

static void put_time(const Trace *trace, const char *key, int64_t ns)
{
    fprintf(trace->out, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

// Leaves the event open. Thread ids are unique across processes, as in a real system.
static void begin_event(const Trace *trace, char phase, Lane lane, const char *name)
{
    fprintf(trace->out,
            ",\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":", phase, lane.pid,
            lane.pid * LANES_PER_PID + lane.index);
    json_print_text(trace->out, name);
}

// `what` is "process" or "thread".
static void put_name(const Trace *trace, const char *what, Lane lane, const char *name,
                     int64_t order)
{
    begin_event(trace, 'M', lane, short_printf("%s_name", what).text);
    fprintf(trace->out, ",\"args\":{\"name\":\"%s\"}}", name);
    begin_event(trace, 'M', lane, short_printf("%s_sort_index", what).text);
    fprintf(trace->out, ",\"args\":{\"sort_index\":%" PRId64 "}}", order);
}

// Closes the event, with the row's cells from `first_column` on as its arguments.
static void end_with_args(const Trace *trace, const Query *row, size_t first_column)
{
    const char *separator = "";
    fputs(",\"args\":{", trace->out);
    for (size_t column = first_column; column < query_column_count(row); column++) {
        const Cell cell = query_cell(row, column);
        if (cell.kind == CELL_NULL)
            continue;
        fprintf(trace->out, "%s\"%s\":", separator, query_column_name(row, column));
        json_print_cell(trace->out, cell);
        separator = ",";
    }
    fputs("}}", trace->out);
}

static void begin_span(const Trace *trace, Span span, const char *category, const char *name)
{
    begin_event(trace, 'X', span.lane, name);
    fprintf(trace->out, ",\"cat\":\"%s\"", category);
    put_time(trace, "ts", span.start_ns);
    put_time(trace, "dur", span.end_ns - span.start_ns);
}

// Reads a row that starts with a core, a start and an end. Returns false if it is filtered out.
static bool read_span(const Trace *trace, const Query *row, Span *span)
{
    const int64_t core = integer_at(row, 0);
    *span = (Span){.lane.pid = FIRST_CORE_PID + core,
                   .start_ns = to_ns(trace, integer_at(row, 1)),
                   .end_ns = to_ns(trace, integer_at(row, 2))};
    return (size_t)core < trace->chosen.count && trace->chosen.items[core] &&
           is_in_window(trace, *span);
}

// Names the core on first use, so that idle ones take no room.
static CoreLanes *use_core(Trace *trace, Lane lane)
{
    const int64_t core = lane.pid - FIRST_CORE_PID;
    CoreLanes *lanes = &trace->cores.items[core];
    if (!lanes->is_named) {
        const ShortText name = core < trace->cube_cores
                                   ? short_printf("cube %" PRId64, core)
                                   : short_printf("vector %" PRId64, core - trace->cube_cores);
        put_name(trace, "process", lane, name.text, lane.pid);
        lanes->is_named = true;
    }
    return lanes;
}

// A task that starts before the last one has ended takes the first lane that is free.
static void place_task(Trace *trace, Span *span)
{
    CoreLanes *core = use_core(trace, span->lane);
    size_t lane = 0;
    while (lane < core->task_lane_ends_ns.count &&
           core->task_lane_ends_ns.items[lane] > span->start_ns)
        lane++;
    span->lane.index = (int64_t)lane;
    if (lane == core->task_lane_ends_ns.count) {
        VEC_PUSH(&core->task_lane_ends_ns, 0);
        put_name(trace, "thread", span->lane,
                 lane ? short_printf("tasks (%zu)", lane + 1).text : "tasks", span->lane.index);
    }
    core->task_lane_ends_ns.items[lane] = span->end_ns;
}

// As in the attribution, a pipe's time goes to its oldest unfinished instruction.
static void place_instruction(Trace *trace, Span *span, const char *pipe_name)
{
    CoreLanes *core = use_core(trace, span->lane);
    const char *lane = text_equal(pipe_name, "ALL") ? "barriers" : pipe_name;
    size_t pipe = 0;
    while (pipe + 1 < COUNT_OF(pipe_lanes) && !text_equal(pipe_lanes[pipe], lane))
        pipe++;
    span->lane.index = FIRST_PIPE_LANE + (int64_t)pipe;
    if (!core->pipes[pipe].is_named)
        put_name(trace, "thread", span->lane, pipe_lanes[pipe], span->lane.index);
    span->start_ns = max_i64(span->start_ns, core->pipes[pipe].end_ns);
    span->end_ns = max_i64(span->end_ns, span->start_ns);
    core->pipes[pipe].is_named = true;
    core->pipes[pipe].end_ns = span->end_ns;
}

static Query open_rows(const Trace *trace, const char *sql)
{
    return query_open(trace->store, sql, CELLS(trace->run_id), trace->diag);
}

static bool put_tasks(Trace *trace)
{
    Query rows = open_rows(
        trace, "SELECT core, start_cycle, end_cycle, coalesce(nullif(label, ''), 'task'),"
               " task, file || ':' || line AS source, critical, ready_cycle, start_cycle,"
               " end_cycle, released_by, instructions, read_bytes, write_bytes, hbm_read_bytes,"
               " l2_hit_rate, handoff_hit_rate FROM tasks LEFT JOIN sites USING (run_id, site)"
               " WHERE run_id = ?1 ORDER BY tasks.start_cycle, task");
    for (Span span; query_next(&rows);) {
        const size_t task = (size_t)integer_at(&rows, 4);
        if (!read_span(trace, &rows, &span) || task >= trace->tasks.count)
            continue;
        place_task(trace, &span);
        trace->tasks.items[task] = span;
        begin_span(trace, span, "task", cell_text(query_cell(&rows, 3)));
        end_with_args(trace, &rows, 4);
    }
    return query_close(&rows);
}

static void put_arrow_end(const Trace *trace, char phase, Lane lane, int64_t ns, int64_t id)
{
    begin_event(trace, phase, lane, "dependency");
    put_time(trace, "ts", ns);
    fprintf(trace->out, ",\"cat\":\"dependency\",\"id\":%" PRId64 "%s}", id,
            phase == 'f' ? ",\"bp\":\"e\"" : "");
}

static const Span *shown_task(const Trace *trace, int64_t task)
{
    return (size_t)task < trace->tasks.count && trace->tasks.items[task].lane.pid
               ? &trace->tasks.items[task]
               : NULL;
}

// Each end of an arrow binds to the span around it, and time may not run backwards between them.
static bool put_arrows(const Trace *trace)
{
    Query rows =
        open_rows(trace, "SELECT DISTINCT task, predecessor FROM dependencies WHERE run_id = ?1");
    for (int64_t id = 1; query_next(&rows); id++) {
        const Span *to = shown_task(trace, integer_at(&rows, 0));
        const Span *from = shown_task(trace, integer_at(&rows, 1));
        if (!from || !to)
            continue;
        const int64_t leaves_ns = max_i64(from->start_ns, min_i64(from->end_ns - 1, to->start_ns));
        put_arrow_end(trace, 's', from->lane, leaves_ns, id);
        put_arrow_end(trace, 'f', to->lane, max_i64(leaves_ns, to->start_ns), id);
    }
    return query_close(&rows);
}

static bool put_instructions(Trace *trace)
{
    Query rows = open_rows(
        trace, "SELECT core, start_cycle, end_cycle, pipe, mnemonic, task, instruction,"
               " file || ':' || line AS source, start_cycle, end_cycle FROM timeline"
               " LEFT JOIN sites USING (run_id, site) WHERE run_id = ?1 ORDER BY timeline.rowid");
    for (Span span; query_next(&rows);) {
        if (!read_span(trace, &rows, &span))
            continue;
        place_instruction(trace, &span, cell_text(query_cell(&rows, 3)));
        begin_span(trace, span, "instruction", cell_text(query_cell(&rows, 4)));
        end_with_args(trace, &rows, 5);
    }
    return query_close(&rows);
}

static bool put_critical_path(const Trace *trace)
{
    const Lane lane = {CHIP_PID, 0};
    put_name(trace, "process", lane, "chip", CHIP_PID);
    put_name(trace, "thread", lane, "critical path", 0);
    Query rows = open_rows(
        trace, "SELECT start_cycle, cause, pipe, cycles, task, label, file || ':' || line AS source"
               " FROM critical_path LEFT JOIN sites USING (run_id, site) WHERE run_id = ?1"
               " ORDER BY position");
    while (query_next(&rows)) {
        const int64_t start_cycle = integer_at(&rows, 0);
        const Span span = {lane, to_ns(trace, start_cycle),
                           to_ns(trace, start_cycle + integer_at(&rows, 3))};
        if (!is_in_window(trace, span))
            continue;
        const Spent spent =
            spent_on(cell_text(query_cell(&rows, 1)), cell_text(query_cell(&rows, 2)));
        begin_span(trace, span, "critical_path", spent_names[spent]);
        end_with_args(trace, &rows, 1);
    }
    return query_close(&rows);
}

// `series` selects a column for each of the counter's lines, from a sample and its `cycles`.
static bool put_counter(const Trace *trace, const char *name, const char *series)
{
    char *sql = mem_printf(
        "SELECT start_cycle, start_cycle + cycles, %s FROM (SELECT samples.*, clock_mhz,"
        " min(sample_cycles, totals.cycles - start_cycle) AS cycles FROM samples"
        " JOIN totals USING (run_id) WHERE run_id = ?1) WHERE cycles > 0 ORDER BY start_cycle",
        series);
    Query rows = open_rows(trace, sql);
    while (query_next(&rows)) {
        const Span span = {
            {CHIP_PID, 0}, to_ns(trace, integer_at(&rows, 0)), to_ns(trace, integer_at(&rows, 1))};
        if (!is_in_window(trace, span))
            continue;
        begin_event(trace, 'C', span.lane, name);
        put_time(trace, "ts", span.start_ns);
        end_with_args(trace, &rows, 2);
    }
    free(sql);
    return query_close(&rows);
}

static bool put_counters(const Trace *trace)
{
    return put_counter(trace, "HBM bandwidth (GB/s)",
                       "round(1e-3 * hbm_read_bytes * clock_mhz / cycles, 2) AS read,"
                       " round(1e-3 * hbm_write_bytes * clock_mhz / cycles, 2) AS write") &&
           put_counter(trace, "ready tasks",
                       "round(ready_cube_tasks, 2) AS cube,"
                       " round(ready_vector_tasks, 2) AS vector");
}

// Ends with an event, so that each later one can start with a comma.
static void put_heading(const Trace *trace)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":", trace->out);
    table_print_json(trace->out, &trace->run, 0);
    fprintf(trace->out,
            ",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"process_labels\","
            "\"args\":{\"labels\":",
            CHIP_PID, CHIP_PID * LANES_PER_PID);
    json_print_cell(trace->out, table_field(&trace->run, 0, "chip"));
    fputs("}}", trace->out);
}

bool check_run_has_tasks(Store *store, int64_t run_id, Diag *diag)
{
    const Cells run = CELLS(integer_cell(run_id));
    int64_t has_figures = 0, has_tasks = 0;
    if (!store_integer(store, "SELECT count(*) FROM totals WHERE run_id = ?1", run, &has_figures,
                       diag) ||
        !store_integer(store, "SELECT has_tasks FROM runs WHERE id = ?1", run, &has_tasks, diag))
        return false;
    if (!has_figures)
        return diag_invalid(diag, NO_SITE,
                            "run %" PRId64 " has no trace: a run that failed keeps no figures",
                            run_id);
    return has_tasks ||
           diag_invalid(diag, NO_SITE,
                        "run %" PRId64 " was stored without its tasks, as a sweep's runs are; "
                        "`cubesim rerun %" PRId64 "` stores it with them",
                        run_id, run_id);
}

static bool read_run(Trace *trace)
{
    if (!check_run_has_tasks(trace->store, trace->run_id.integer, trace->diag) ||
        !store_table(trace->store,
                     "SELECT id AS run_id, kernel, chip, command, version, status, has_tasks,"
                     " cycles, tasks, clock_mhz, cube_cores, vector_cores"
                     " FROM runs JOIN totals ON run_id = id WHERE id = ?1",
                     CELLS(trace->run_id), &trace->run, trace->diag))
        return false;
    trace->clock_mhz = (double)run_figure(trace, "clock_mhz");
    trace->cube_cores = run_figure(trace, "cube_cores");
    const size_t core_count = (size_t)(trace->cube_cores + run_figure(trace, "vector_cores"));
    VEC_OF_ZEROS(&trace->chosen, core_count);
    VEC_OF_ZEROS(&trace->cores, core_count);
    VEC_OF_ZEROS(&trace->tasks, (size_t)run_figure(trace, "tasks"));
    return true;
}

static bool apply_filter(Trace *trace, TraceFilter filter)
{
    const double run_us = (double)run_figure(trace, "cycles") / trace->clock_mhz;
    if (filter.from_us >= filter.to_us)
        return diag_invalid(trace->diag, NO_SITE, "--from (%g us) must be less than --to (%g us)",
                            filter.from_us, filter.to_us);
    if (filter.from_us > run_us)
        return diag_invalid(trace->diag, NO_SITE, "--from is %g us, and the run ends at %.2f us",
                            filter.from_us, run_us);
    trace->from_ns = 1000 * filter.from_us;
    trace->to_ns = 1000 * filter.to_us;
    return core_list_parse(filter.cores ? filter.cores : "cube,vector", trace->cube_cores,
                           run_figure(trace, "vector_cores"), trace->chosen.items, trace->diag);
}

static bool write_file(Trace *trace, const char *path)
{
    OutputFile file;
    if (!output_open(&file, path, trace->diag))
        return false;
    trace->out = file.stream;
    put_heading(trace);
    const bool ok = put_critical_path(trace) && put_counters(trace) && put_tasks(trace) &&
                    put_arrows(trace) && put_instructions(trace);
    fputs("\n]}\n", file.stream);
    return output_close(&file, ok, trace->diag);
}

bool chrome_trace_write(const char *path, Store *store, int64_t run_id, TraceFilter filter,
                        Diag *diag)
{
    Trace trace = {.store = store, .run_id = integer_cell(run_id), .diag = diag};
    const bool ok = read_run(&trace) && apply_filter(&trace, filter) && write_file(&trace, path);
    VEC_EACH (core, &trace.cores)
        VEC_FREE(&core->task_lane_ends_ns);
    VEC_FREE(&trace.cores);
    VEC_FREE(&trace.chosen);
    VEC_FREE(&trace.tasks);
    table_free(&trace.run);
    return ok;
}
