#include "reports/verdict/evidence.h"

#include "base/arith.h"
#include "base/encoding.h"
#include "base/map.h"
#include "reports/format/table.h"
#include "reports/verdict/edits.h"
#include "traces/runs.h"

#include <math.h>

const char *const core_unit_names[UNIT_KINDS] = {"cube", "vector"};

// Traffic that keeps HBM busy for this share of the time is bound by it, whatever else waits.
static const double hbm_saturated_share = 0.6;

int64_t evidence_total(const Evidence *evidence, const char *column)
{
    return cell_integer(table_field(&evidence->totals, 0, column));
}

int64_t chip_count(const Evidence *evidence, ChipFact fact)
{
    return (int64_t)evidence->chip[fact];
}

int64_t chip_ns_in_cycles(const Evidence *evidence, ChipFact fact)
{
    return (int64_t)(evidence->chip[fact] * (double)evidence_total(evidence, "clock_mhz") / 1000);
}

int64_t label_figure(const Evidence *evidence, const LabelEvidence *label, const char *column)
{
    return cell_integer(table_field(&evidence->label_rows, label->row, column));
}

const char *label_text(const Evidence *evidence, const LabelEvidence *label, const char *column)
{
    return cell_text(table_field(&evidence->label_rows, label->row, column));
}

Shape label_tile(const Evidence *evidence, const LabelEvidence *label, const char *column)
{
    Shape tile = {0};
    size_t rank = 0;
    if (parse_integer_list(label_text(evidence, label, column), tile.extent, MAX_RANK, &rank))
        tile.rank = (int32_t)rank;
    return tile;
}

int64_t label_option(const Evidence *evidence, const LabelEvidence *label, const char *name)
{
    const ShortText prefix = short_printf("%s=", name);
    const char *found = strstr(label_text(evidence, label, "options"), prefix.text);
    return found ? strtoll(found + strlen(prefix.text), NULL, 10) : 0;
}

int64_t tensor_figure(const Evidence *evidence, size_t row, const char *column)
{
    return cell_integer(table_field(&evidence->tensors, row, column));
}

const char *tensor_text(const Evidence *evidence, size_t row, const char *column)
{
    return cell_text(table_field(&evidence->tensors, row, column));
}

bool evidence_is_compiled(const Evidence *evidence)
{
    return *cell_text(table_field(&evidence->label_rows, 0, "options")) &&
           !text_ends_with(settings_text(&evidence->settings, "kernel", ""), ".casm");
}

bool evidence_windows_are_full(const Evidence *evidence)
{
    const int64_t size = evidence_total(evidence, "largest_window");
    VEC_EACH (label, &evidence->labels)
        if (label_option(evidence, label, "stitch_function_max_num") == size)
            return true;
    return false;
}

ShortText label_title(const LabelEvidence *label)
{
    enum { MOST_BYTES = 60 };
    if (!*label->name)
        return (ShortText){"the kernel"};
    return short_printf("'%.*s'", (int)utf8_prefix_bytes(label->name, MOST_BYTES), label->name);
}

bool evidence_is_static(const Evidence *evidence)
{
    return text_equal(cell_text(table_field(&evidence->totals, 0, "sched")), "static");
}

bool evidence_is_pypto(const Evidence *evidence)
{
    return evidence->controls.rows.count > 0;
}

int64_t launch_cycles_for(const Evidence *evidence, CoreUnit unit, int64_t cores)
{
    const ChipFact doubling = unit == UNIT_CUBE ? CHIP_CUBE_DOUBLING_NS : CHIP_VECTOR_DOUBLING_NS;
    return (int64_t)(log2((double)max_i64(1, cores)) *
                     (double)chip_ns_in_cycles(evidence, doubling));
}

int64_t hbm_cycles_for(const Evidence *evidence, int64_t read_bytes, int64_t write_bytes)
{
    const double write_cost =
        evidence->chip[CHIP_HBM_READ_EFFICIENCY] / evidence->chip[CHIP_HBM_WRITE_EFFICIENCY];
    return (int64_t)(((double)read_bytes + write_cost * (double)write_bytes) /
                     evidence->hbm_bytes_per_cycle);
}

ShortText share_text(const Evidence *evidence, int64_t cycles)
{
    return short_printf("%.0f%%", 100 * (double)cycles / (double)max_i64(1, evidence->cycles));
}

static int64_t unit_figure(const Evidence *evidence, const LabelEvidence *label, CoreUnit unit,
                           const char *suffix)
{
    return label_figure(evidence, label, short_printf("%s_%s", core_unit_names[unit], suffix).text);
}

static void list_labels(Evidence *evidence, Map *by_name)
{
    for (size_t row = 0; row < evidence->label_rows.rows.count; row++) {
        LabelEvidence label = {.row = row};
        label.name = label_text(evidence, &label, "label");
        label.start_cycle = label_figure(evidence, &label, "start_cycle");
        label.end_cycle = label_figure(evidence, &label, "end_cycle");
        label.hbm_cycles =
            hbm_cycles_for(evidence, label_figure(evidence, &label, "hbm_read_bytes"),
                           label_figure(evidence, &label, "hbm_write_bytes"));
        int64_t longest_cycles = -1;
        for (CoreUnit unit = 0; unit < UNIT_KINDS; unit++) {
            const int64_t used = unit_figure(evidence, &label, unit, "cores_used");
            const int64_t busy_cycles = unit_figure(evidence, &label, unit, "task_cycles");
            label.even_cycles[unit] = busy_cycles / max_i64(1, evidence->cores[unit]);
            if (used > 0 && busy_cycles / used > longest_cycles) {
                longest_cycles = busy_cycles / used;
                label.unit = unit;
                label.tasks = unit_figure(evidence, &label, unit, "tasks");
                label.tiles = unit_figure(evidence, &label, unit, "tiles");
                label.running_cycles = busy_cycles;
                label.cores_used = used;
                label.cores = evidence->cores[unit];
            }
        }
        *map_entry(by_name, label.name, strlen(label.name) + 1) = (uint32_t)row;
        VEC_PUSH(&evidence->labels, label);
    }
}

static LabelEvidence *find_label(const Evidence *evidence, const Map *by_name, Cell name)
{
    const char *text = cell_text(name);
    const uint32_t row =
        name.kind == CELL_NULL ? NO_INDEX : map_get(by_name, text, strlen(text) + 1);
    return row == NO_INDEX ? NULL : &evidence->labels.items[row];
}

static bool read_path(Store *store, Cells run, Evidence *evidence, const Map *by_name, Diag *diag)
{
    Query query = query_open(store,
                             "SELECT label, cause, pipe, sum(cycles) FROM critical_path "
                             "WHERE run_id = ?1 GROUP BY 1, 2, 3",
                             run, diag);
    while (query_next(&query)) {
        LabelEvidence *label = find_label(evidence, by_name, query_cell(&query, 0));
        const char *pipe = cell_text(query_cell(&query, 2));
        const Spent spent = spent_on(cell_text(query_cell(&query, 1)), pipe);
        const int64_t cycles = cell_integer(query_cell(&query, 3));
        evidence->spent[spent] += cycles;
        if (label)
            label->spent[spent] += cycles;
        if (label && *pipe && spent != SPENT_ISSUE && spent != SPENT_WRITE_QUEUE) {
            label->pipe_cycles[pipe_group(pipe)] += cycles;
            label->task_cycles += cycles;
        }
    }
    return query_close(&query);
}

// Each of the label's pipes would work this long on a core with an even share of it.
typedef struct {
    int64_t cycles[PIPE_GROUPS];
} PipeLoad;

static bool read_pipe_loads(Store *store, Cells run, Evidence *evidence, const Map *by_name,
                            PipeLoad *loads, Diag *diag)
{
    Query query = query_open(
        store, "SELECT label, kind, pipe, cycles FROM label_pipes WHERE run_id = ?1", run, diag);
    while (query_next(&query)) {
        LabelEvidence *label = find_label(evidence, by_name, query_cell(&query, 0));
        const CoreUnit unit =
            text_equal(cell_text(query_cell(&query, 1)), "cube") ? UNIT_CUBE : UNIT_VECTOR;
        const Spent group = pipe_group(cell_text(query_cell(&query, 2)));
        const int64_t cycles = cell_integer(query_cell(&query, 3));
        if (group == SPENT_VECTOR)
            evidence->vector_work_cycles += cycles;
        if (label && label->unit == unit)
            label->work_cycles += cycles;
        if (label && group < (Spent)PIPE_GROUPS) {
            int64_t *load = &loads[label->row].cycles[group];
            *load = max_i64(*load, cycles / max_i64(1, evidence->cores[unit]));
        }
    }
    return query_close(&query);
}

static Bound pipe_bound(const LabelEvidence *label, Spent group)
{
    if (group == SPENT_CUBE || group == SPENT_VECTOR)
        return group == SPENT_CUBE ? BOUND_CUBE : BOUND_VECTOR;
    if (group == SPENT_SCALAR)
        return BOUND_SCALAR;
    const int64_t cycles = label->pipe_cycles[SPENT_LOADS] + label->pipe_cycles[SPENT_STORES];
    return group != SPENT_L0_MOVES && 3 * label->spent[SPENT_L2] > cycles ? BOUND_L2
                                                                          : BOUND_TRANSFERS;
}

// The labels that run beside one take this much of its cores and of HBM, in its critical cycles.
typedef struct {
    double core_cycles, hbm_cycles;
} Rivalry;

// Takes each label's work to be spread evenly from its start to its end.
static Rivalry measure_rivalry(const Evidence *evidence, const LabelEvidence *label)
{
    Rivalry rivalry = {0};
    if (evidence->is_sequence)
        return rivalry;
    const double critical_share =
        (double)label->task_cycles / (double)max_i64(1, label->end_cycle - label->start_cycle);
    VEC_EACH (other, &evidence->labels) {
        const int64_t shared_cycles = min_i64(label->end_cycle, other->end_cycle) -
                                      max_i64(label->start_cycle, other->start_cycle);
        if (other == label || shared_cycles <= 0)
            continue;
        const double share = critical_share * (double)shared_cycles /
                             (double)(other->end_cycle - other->start_cycle);
        rivalry.core_cycles += share * (double)other->even_cycles[label->unit];
        rivalry.hbm_cycles += share * (double)other->hbm_cycles;
    }
    return rivalry;
}

// Splits the label's critical cycles into what better spreading and overlap could save, and the
// floor that its busiest pipe or HBM sets.
static void weigh_label(const Evidence *evidence, LabelEvidence *label, const PipeLoad *load)
{
    if (label->task_cycles == 0)
        return;
    const Rivalry rivalry = measure_rivalry(evidence, label);
    const int64_t hbm_cycles = label->hbm_cycles + (int64_t)rivalry.hbm_cycles;
    const int64_t spread_cycles = label->even_cycles[UNIT_CUBE] + label->even_cycles[UNIT_VECTOR] +
                                  (int64_t)rivalry.core_cycles;
    const int64_t even_cycles = min_i64(label->task_cycles, max_i64(spread_cycles, hbm_cycles));
    label->uneven_cycles = label->task_cycles - even_cycles;

    const double scale = (double)even_cycles / (double)label->task_cycles;
    for (Spent group = 0; group < (Spent)PIPE_GROUPS; group++) {
        const int64_t cycles =
            max_i64(load->cycles[group], (int64_t)(scale * (double)label->pipe_cycles[group]));
        if (cycles > label->floor_cycles) {
            label->floor_cycles = cycles;
            label->floor_bound = pipe_bound(label, group);
        }
    }
    const bool moves_data = label->floor_bound != BOUND_SCALAR &&
                            label->floor_bound != BOUND_CUBE && label->floor_bound != BOUND_VECTOR;
    if ((double)hbm_cycles >= (moves_data ? hbm_saturated_share : 1) * (double)label->floor_cycles)
        label->floor_bound = BOUND_HBM;
    label->floor_cycles = min_i64(even_cycles, max_i64(label->floor_cycles, hbm_cycles));
    label->serial_cycles = even_cycles - label->floor_cycles;
}

static bool read_labels(Store *store, Cells run, Evidence *evidence, Diag *diag)
{
    Map by_name = {0};
    list_labels(evidence, &by_name);
    PipeLoad *loads = MEM_NEW(PipeLoad, evidence->labels.count);
    const bool ok = read_path(store, run, evidence, &by_name, diag) &&
                    read_pipe_loads(store, run, evidence, &by_name, loads, diag);
    VEC_EACH (label, &evidence->labels)
        weigh_label(evidence, label, &loads[label->row]);
    free(loads);
    map_free(&by_name);
    return ok;
}

static bool read_chip(Store *store, int64_t run_id, Evidence *evidence, Diag *diag)
{
    static const char *const names[CHIP_FACT_COUNT] = {
        [CHIP_UB_KIB] = "buffers.ub_kib",
        [CHIP_L2_LINE_BYTES] = "l2.line_bytes",
        [CHIP_HBM_READ_EFFICIENCY] = "hbm.read_efficiency",
        [CHIP_HBM_WRITE_EFFICIENCY] = "hbm.write_efficiency",
        [CHIP_ISSUE_CYCLES] = "sync.issue_cycles",
        [CHIP_CUBE_DOUBLING_NS] = "launch.cube_doubling_ns",
        [CHIP_VECTOR_DOUBLING_NS] = "launch.vector_doubling_ns",
        [CHIP_STITCH_NS] = "runtime.stitch_ns",
        [CHIP_COMPLETE_NS] = "runtime.complete_ns",
        [CHIP_RESOLVE_NS] = "runtime.resolve_ns",
        [CHIP_SCHEDULE_NS] = "runtime.schedule_ns",
        [CHIP_MAX_THREADS] = "runtime.max_threads",
        [CHIP_CUBE_ICACHE_KIB] = "icache.cube_kib",
        [CHIP_VECTOR_ICACHE_KIB] = "icache.vector_kib",
        [CHIP_CUBE_OP_BYTES] = "runtime.cube_op_bytes",
        [CHIP_VECTOR_OP_BYTES] = "runtime.vector_op_bytes",
    };
    Settings figures = {0};
    bool ok = store_read_chip(store, run_id, &figures, diag);
    for (ChipFact fact = 0; ok && fact < CHIP_FACT_COUNT; fact++)
        ok =
            parse_real(settings_text(&figures, names[fact], fact < CHIP_CUBE_ICACHE_KIB ? "" : "0"),
                       &evidence->chip[fact]) ||
            diag_invalid(diag, (Site){store_path(store), 0},
                         "run %lld cannot be judged: its chip lacks the figure %s",
                         (long long)run_id, names[fact]);
    settings_free(&figures);
    return ok;
}

bool evidence_read(Store *store, int64_t run_id, Evidence *evidence, Diag *diag)
{
    *evidence = (Evidence){0};
    const Cells run = CELLS(integer_cell(run_id));
    if (!store_table(
            store,
            "SELECT totals.*, sched, l2,"
            " EXISTS (SELECT 1 FROM launches WHERE run_id = ?1) AS is_sequence, (SELECT "
            "avg(stitch_cycles) FROM cores "
            "    WHERE run_id = ?1 AND tasks > 0) AS stitch_cycles, "
            "  (SELECT max(active_cycles) FROM cores WHERE run_id = ?1) -"
            "  (SELECT max(end_cycle) - min(start_cycle) FROM labels WHERE run_id = ?1 "
            "AND tasks > 0)"
            "    AS first_window_cycles,"
            " (SELECT sum(cycles) FROM critical_path WHERE run_id = ?1 AND cause = 'stitch'"
            "  AND start_cycle < (SELECT min(start_cycle) FROM labels"
            "   WHERE run_id = ?1 AND tasks > 0)) AS first_stitch_cycles "
            "FROM totals JOIN runs ON id = run_id WHERE run_id = ?1",
            run, &evidence->totals, diag) ||
        !store_table(store, "SELECT * FROM labels WHERE run_id = ?1 ORDER BY position", run,
                     &evidence->label_rows, diag) ||
        !store_table(store,
                     "SELECT * FROM tensors WHERE run_id = ?1 AND read_bytes + write_bytes > 0 "
                     "ORDER BY hbm_read_bytes DESC, position",
                     run, &evidence->tensors, diag) ||
        !store_read_settings(store, run_id, SETTINGS_RESOLVED, &evidence->settings, diag) ||
        !controls_read(store, run_id, &evidence->controls, diag) ||
        !read_chip(store, run_id, evidence, diag))
        return false;
    evidence->hbm_bytes_per_cycle =
        cell_real(table_field(&evidence->totals, 0, "hbm_bytes_per_cycle"));
    if (evidence->hbm_bytes_per_cycle <= 0)
        return diag_invalid(diag, NO_SITE, "run %lld has no figures to judge", (long long)run_id);
    evidence->cycles = evidence_total(evidence, "cycles");
    evidence->is_sequence = evidence_total(evidence, "is_sequence") != 0;
    evidence->cores[UNIT_CUBE] = evidence_total(evidence, "cube_cores");
    evidence->cores[UNIT_VECTOR] = evidence_total(evidence, "vector_cores");

    const int64_t first_window_cycles = evidence_total(evidence, "first_window_cycles");
    if (evidence_total(evidence, "windows") > 1 && !evidence_is_static(evidence))
        evidence->window_wait_cycles =
            max_i64(0, evidence_total(evidence, "stitch_cycles") - first_window_cycles);
    return read_labels(store, run, evidence, diag);
}

void evidence_free(Evidence *evidence)
{
    settings_free(&evidence->settings);
    table_free(&evidence->totals);
    table_free(&evidence->label_rows);
    table_free(&evidence->tensors);
    table_free(&evidence->controls);
    VEC_FREE(&evidence->labels);
}
