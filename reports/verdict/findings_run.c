#include "reports/verdict/findings_run.h"

#include "base/arith.h"
#include "base/tensor/dtype.h"
#include "reports/format/table.h"

#include <math.h>

enum {
    MAX_WINDOW_INSTANCES = 1024,
    MAX_WINDOW_GROWTH = 16,
};

static int64_t workspace_figure(const Evidence *evidence, const char *column)
{
    int64_t sum = 0;
    for (size_t row = 0; row < evidence->tensors.rows.count; row++)
        if (text_equal(tensor_text(evidence, row, "role"), "workspace"))
            sum += tensor_figure(evidence, row, column);
    return sum;
}

static Finding runtime_cost(const Evidence *evidence)
{
    // PyPTO has no static launch, and a static run has nothing to gain.
    if (evidence_is_pypto(evidence) || evidence_is_static(evidence))
        return (Finding){.kind = FINDING_RUNTIME};
    const int64_t *spent = evidence->spent;
    const int64_t steering_cycles = spent[SPENT_DISPATCH] + spent[SPENT_STITCH];
    const int64_t fixed_cycles = spent[SPENT_LAUNCH] + spent[SPENT_ARGUMENTS] +
                                 spent[SPENT_CODE_FETCH] + spent[SPENT_SCALAR_CODE];
    const int64_t launch_cycles =
        launch_cycles_for(evidence, UNIT_CUBE, evidence->cores[UNIT_CUBE]);
    // A launch of its own, syncs between cores and a fixed order take their place.
    Finding finding = {
        .kind = FINDING_RUNTIME,
        .cycles = steering_cycles / 3 + fixed_cycles / 2 - launch_cycles,
        .evidence = sentence_printf(
            "The AICPUs' start and their handing out of tasks take %s of the run, and the tasks' "
            "own arguments and code %s",
            share_text(evidence, steering_cycles + spent[SPENT_LAUNCH]).text,
            share_text(evidence, fixed_cycles - spent[SPENT_LAUNCH]).text),
        .advice = {"Give each core its tasks beforehand"},
    };
    finding_suggest(evidence, &finding, "sched", "", "static");
    return finding;
}

static Finding stitch_window(const Evidence *evidence)
{
    const int64_t size = evidence_total(evidence, "largest_window");
    const int64_t windows = evidence_total(evidence, "windows");
    const int64_t workspace_bytes = max_i64(1, workspace_figure(evidence, "size_bytes"));
    const int64_t growth = min_i64(min_i64(windows, MAX_WINDOW_GROWTH),
                                   evidence_total(evidence, "l2_bytes") / 2 / workspace_bytes);
    const int64_t larger = min_i64(MAX_WINDOW_INSTANCES, size * growth);
    const bool can_grow = evidence_windows_are_full(evidence) && larger > size;
    Finding finding = {
        .kind = FINDING_STITCH_WINDOW,
        .cycles = can_grow ? evidence->window_wait_cycles : 0,
        .evidence = sentence_printf("There are %s stitch windows of up to %lld loop instance%s, "
                                    "and cores wait for the next "
                                    "for %s of the run",
                                    count_text(windows).text, (long long)size, size == 1 ? "" : "s",
                                    share_text(evidence, evidence->window_wait_cycles).text),
        .advice = {"Stitch more instances at once"},
    };
    finding_suggest(evidence, &finding, "opt.stitch_function_max_num", "",
                    short_printf("%lld", (long long)larger).text);
    return finding;
}

// An early launch is no suggestion, since it changes how the kernel is called and not the kernel.
// A kernel in another language is told of `static` instead.
static Finding first_window(const Evidence *evidence)
{
    const int64_t cycles = evidence_total(evidence, "first_stitch_cycles");
    return (Finding){
        .kind = FINDING_FIRST_WINDOW,
        .cycles = evidence_is_pypto(evidence) ? cycles : 0,
        .evidence = sentence_printf("No task starts until the AICPU has built the first stitch "
                                    "window, which takes %s of the run",
                                    share_text(evidence, cycles).text),
        .advice = {"Make fewer tasks, with larger tiles or more merging. Or launch the kernel in a "
                   "captured graph, which builds that window while the previous kernel runs"},
    };
}

// Moving these bytes again costs no more than the critical path waits for HBM.
static int64_t refetch_cycles(const Evidence *evidence, int64_t read_bytes, int64_t write_bytes)
{
    return min_i64(evidence->spent[SPENT_HBM], hbm_cycles_for(evidence, read_bytes, write_bytes));
}

// Advises keeping out of L2 the largest input that is read once, if it crowds the cache.
static void advise_bypass(const Evidence *evidence, Finding *finding)
{
    for (size_t row = 0; row < evidence->tensors.rows.count; row++) {
        const int64_t bytes = tensor_figure(evidence, row, "distinct_input_bytes");
        if (text_equal(tensor_text(evidence, row, "cache"), "default") &&
            tensor_figure(evidence, row, "read_bytes") <= bytes &&
            tensor_figure(evidence, row, "write_bytes") == 0 &&
            2 * bytes >= evidence_total(evidence, "l2_bytes")) {
            const char *name = tensor_text(evidence, row, "tensor");
            finding->advice = sentence_printf("Keep '%s', which is read once, out of L2", name);
            finding_suggest(evidence, finding, "cache", name, "bypass");
            return;
        }
    }
}

// Returns the rows of tiles whose part of A fills a third of L2, for a kernel's `swizzle`. Returns
// 0 if it leaves the order to the planner, if no two rows fit, or if that is about what it has.
static int64_t better_swizzle(const Evidence *evidence)
{
    int64_t tile[6];
    size_t count = 0;
    const LabelEvidence *label = evidence->labels.items;
    int64_t stated = 0;
    parse_integer(settings_text(&evidence->settings, "swizzle", ""), &stated);
    if (stated == 0 || !label ||
        !parse_integer_list(label_text(evidence, label, "cube_tile"), tile, COUNT_OF(tile), &count))
        return 0;
    int64_t element_bytes = 1;
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (text_equal(dtype_names[dtype], label_text(evidence, label, "matmul_dtype")))
            element_bytes = dtype_bytes(dtype);
    const int64_t tile_rows = max_i64(1, tile[count == COUNT_OF(tile)]); // This is its L1 block's.
    const int64_t panel_bytes =
        tile_rows * label_figure(evidence, label, "matmul_k") * element_bytes;
    const int64_t rows = min_i64(evidence_total(evidence, "l2_bytes") / 3 / max_i64(1, panel_bytes),
                                 ceil_div(label_figure(evidence, label, "matmul_m"), tile_rows));
    const int64_t current = label_option(evidence, label, "swizzle");
    return rows > 1 && (rows >= 2 * current || 3 * rows < current) ? rows : 0;
}

// Scattered rows bring in the rest of their first and last lines, although each is read only once.
static int64_t partial_line_bytes(const Evidence *evidence, size_t row)
{
    const int64_t rows = tensor_figure(evidence, row, "indexed_rows");
    if (rows == 0)
        return 0;
    const int64_t row_bytes = max_i64(1, tensor_figure(evidence, row, "indexed_bytes") / rows);
    return min_i64(rows, tensor_figure(evidence, row, "distinct_input_bytes") / row_bytes) *
           chip_count(evidence, CHIP_L2_LINE_BYTES);
}

static Finding reread(const Evidence *evidence, size_t row)
{
    Finding finding = {.kind = FINDING_REREAD};
    const char *name = tensor_text(evidence, row, "tensor");
    const int64_t distinct_bytes = tensor_figure(evidence, row, "distinct_input_bytes");
    const int64_t hbm_bytes = tensor_figure(evidence, row, "hbm_read_bytes");
    const int64_t read_bytes = tensor_figure(evidence, row, "read_bytes");
    const int64_t once_bytes = distinct_bytes + partial_line_bytes(evidence, row);
    if (distinct_bytes == 0 || 4 * hbm_bytes < 5 * once_bytes ||
        4 * read_bytes < 5 * distinct_bytes)
        return finding;
    finding.cycles = refetch_cycles(evidence, hbm_bytes - once_bytes, 0);
    finding.evidence = sentence_printf(
        "'%s' (%s) is read from HBM %s times", name, bytes_text(distinct_bytes).text,
        short_printf("%.1f", (double)hbm_bytes / (double)distinct_bytes).text);
    if (text_equal(tensor_text(evidence, row, "cache"), "bypass")) {
        finding.advice = (Sentence){"Let L2 keep it"};
        finding_suggest(evidence, &finding, "cache", name, "default");
    } else if (better_swizzle(evidence) > 0) {
        finding.advice = (Sentence){"Go through the tiles in stripes that fit L2"};
        finding_suggest(evidence, &finding, "swizzle", "",
                        short_printf("%lld", (long long)better_swizzle(evidence)).text);
    } else {
        finding.advice = sentence_printf("Finish with each part before it leaves the %s of L2",
                                         bytes_text(evidence_total(evidence, "l2_bytes")).text);
        advise_bypass(evidence, &finding);
    }
    return finding;
}

static Finding lost_handoffs(const Evidence *evidence)
{
    const int64_t bytes = workspace_figure(evidence, "write_bytes");
    const int64_t lost_bytes = workspace_figure(evidence, "hbm_read_bytes");
    Finding finding = {
        .kind = FINDING_LOST_HANDOFFS,
        .cycles = 4 * lost_bytes > bytes ? refetch_cycles(evidence, lost_bytes, 0) : 0,
        .evidence =
            sentence_printf("Tasks write %s for each other, and must fetch %s back from HBM",
                            bytes_text(bytes).text, bytes_text(lost_bytes).text),
        .advice = {"Run consumers sooner after their producers"},
    };
    const char *scheduler = cell_text(table_field(&evidence->totals, 0, "sched"));
    // Where each task finds a core at once, consumers already run as soon as they can.
    if (evidence_total(evidence, "tasks") <
        2 * (evidence->cores[UNIT_CUBE] + evidence->cores[UNIT_VECTOR]))
        finding.cycles = 0;
    if (text_equal(scheduler, "fifo"))
        finding_suggest(evidence, &finding, "sched", "", "l2-affinity");
    else if (text_equal(scheduler, "fair"))
        finding_suggest(evidence, &finding, "sched", "", "l2-affinity+fair");
    else
        advise_bypass(evidence, &finding);
    return finding;
}

// Dirty lines go to HBM even when nothing will read them again, unless the next window reuses them.
static Finding large_workspace(const Evidence *evidence)
{
    Finding finding = {.kind = FINDING_LARGE_WORKSPACE,
                       .advice = {"Stitch fewer instances at once, so that it stays in L2"}};
    const int64_t size_bytes = workspace_figure(evidence, "size_bytes");
    const int64_t written_bytes = workspace_figure(evidence, "hbm_write_bytes");
    const int64_t l2_bytes = evidence_total(evidence, "l2_bytes");
    const int64_t shrink = ceil_div(size_bytes, max_i64(1, l2_bytes / 2));
    const int64_t instances = evidence_total(evidence, "largest_window") / max_i64(1, shrink);
    if (evidence_is_static(evidence) || size_bytes <= l2_bytes || instances == 0)
        return finding;

    // Each window more is stitched, and drains the cores: a task of each label, one after another.
    int64_t window_cycles = chip_ns_in_cycles(evidence, CHIP_STITCH_NS);
    VEC_EACH (label, &evidence->labels)
        window_cycles += label->work_cycles / max_i64(1, label->tasks);
    finding.cycles =
        refetch_cycles(evidence, workspace_figure(evidence, "hbm_read_bytes"), written_bytes) -
        evidence_total(evidence, "windows") * (shrink - 1) * window_cycles;
    finding.evidence = sentence_printf(
        "The %s of workspace does not fit the %s of L2, and %s of intermediates are written to HBM",
        bytes_text(size_bytes).text, bytes_text(l2_bytes).text, bytes_text(written_bytes).text);
    finding_suggest(evidence, &finding, "opt.stitch_function_max_num", "",
                    short_printf("%lld", (long long)instances).text);
    return finding;
}

// PyPTO's compiler drops a copy that is read in the instance that makes it.
static const char *instead_of_copies(const Evidence *evidence)
{
    if (evidence_is_pypto(evidence))
        return "Assemble the pieces in the loop body that reads them, under a plain `range`, or "
               "choose the rows with experimental.gather_in_l1";
    return "Join the views with cat, or choose the rows with index_select";
}

// The input must be read anyway, so only the writes are at stake, and the tasks' share of the
// stitching.
static Finding copies(const Evidence *evidence)
{
    const LabelEvidence *largest = NULL;
    int64_t count = 0, bytes = 0, tasks = 0;
    double cycles = 0;
    VEC_EACH (label, &evidence->labels) {
        const int64_t own_bytes = label_figure(evidence, label, "copied_bytes");
        if (own_bytes == 0)
            continue;
        if (!largest || own_bytes > label_figure(evidence, largest, "copied_bytes"))
            largest = label;
        count += label_figure(evidence, label, "copies");
        bytes += own_bytes;
        const double moved_bytes = (double)(label_figure(evidence, label, "read_bytes") +
                                            label_figure(evidence, label, "write_bytes"));
        cycles += (double)label_figure(evidence, label, "critical_cycles") * (double)own_bytes /
                  fmax(moved_bytes, 1);
        tasks += min_i64(label_figure(evidence, label, "copies"),
                         label_figure(evidence, label, "vector_tasks"));
    }
    if (!largest)
        return (Finding){.kind = FINDING_COPIES};
    cycles += (double)evidence->spent[SPENT_STITCH] * (double)tasks /
              (double)evidence_total(evidence, "tasks");
    return (Finding){
        .kind = FINDING_COPIES,
        .cycles = (int64_t)cycles,
        .evidence = sentence_printf(
            "The kernel copies %s of its inputs into workspace unchanged, in %s piece%s, such as "
            "those of '%s' at %s",
            bytes_text(bytes).text, count_text(count).text, count == 1 ? "" : "s",
            label_text(evidence, largest, "copied_tensor"),
            label_text(evidence, largest, "first_copy")),
        .advice = sentence_printf("%s, so that they are read where they lie",
                                  instead_of_copies(evidence)),
    };
}

// Without `combine_axis`, a column is written out before it is broadcast, and moved row by row.
static Finding columns(const Evidence *evidence)
{
    Finding finding = {.kind = FINDING_COLUMNS,
                       .advice = {"Let the compiler treat a column as one row"}};
    const char *name = "opt.combine_axis";
    int64_t path_cycles = 0;
    VEC_EACH (label, &evidence->labels) {
        const Shape tile = label_tile(evidence, label, "vec_tile");
        const bool has_rows = tile.rank > 1 && shape_elements(&tile) > shape_cols(&tile);
        if (evidence_is_static(evidence) || !has_rows ||
            label_figure(evidence, label, "column_ops") == 0 ||
            !strstr(label_text(evidence, label, "options"), "combine_axis=0"))
            continue;
        path_cycles += label->task_cycles + label->spent[SPENT_WRITE_QUEUE];
        finding.cycles += label->task_cycles / 4 + label->spent[SPENT_WRITE_QUEUE];
        if (evidence_is_pypto(evidence) ||
            settings_find(&evidence->settings, short_printf("%s.%s", name, label->name).text))
            finding_suggest_for_label(evidence, &finding, name, label, "1");
        else
            finding_suggest(evidence, &finding, name, "", "1");
    }
    finding.evidence = sentence_printf("combine_axis is off, so columns go an element at a time in "
                                       "labels that take %s of the run",
                                       share_text(evidence, path_cycles).text);
    return finding;
}

void findings_offer_for_run(const Evidence *evidence, Findings *findings)
{
    static Finding (*const judges[])(const Evidence *) = {
        lost_handoffs, large_workspace, stitch_window, first_window, runtime_cost, copies, columns,
    };
    for (size_t row = 0; row < evidence->tensors.rows.count; row++)
        findings_offer(findings, reread(evidence, row));
    for (size_t i = 0; i < COUNT_OF(judges); i++)
        findings_offer(findings, judges[i](evidence));
}
