#include "reports/findings.h"

#include "base/arith.h"
#include "reports/retile.h"
#include "reports/table.h"

enum {
    NOTABLE_PERCENT = 5, // of the run: less at stake than this is not worth a user's time
    MAX_HALVINGS = 5,
    MAX_MERGE = 16,
    MAX_WINDOW_INSTANCES = 1024,
};

// What halving a tile adds to the work in all, in lost reuse and fixed costs. A rule of thumb.
static const double halving_cost = 1.15;

static bool has_tile(const Evidence *evidence, const LabelEvidence *label)
{
    return *label_text(evidence, label, label->unit == UNIT_CUBE ? "cube_tile" : "vec_tile");
}

static const char *nbuffer_option(const LabelEvidence *label)
{
    return label->unit == UNIT_CUBE ? "cube_nbuffer" : "vec_nbuffer";
}

static ShortText option_setting(const LabelEvidence *label, const char *option, int64_t value)
{
    return label_setting(label, short_printf("opt.%s", option).text,
                         short_printf("%lld", (long long)value).text);
}

// Merges as many tasks as still leaves every core one; empty if that is none.
static ShortText merge_setting(const Evidence *evidence, const LabelEvidence *label)
{
    const int64_t factor = min_i64(MAX_MERGE, label->tasks / max_i64(1, label->cores));
    const int64_t merged = max_i64(1, label_option(evidence, label, nbuffer_option(label)));
    return factor < 2 || !has_tile(evidence, label)
               ? (ShortText){""}
               : option_setting(label, nbuffer_option(label), merged * factor);
}

static int64_t transfer_cycles(const LabelEvidence *label)
{
    return label->pipe_cycles[SPENT_LOADS] + label->pipe_cycles[SPENT_STORES];
}

// How often to halve the label's tasks so that their last round fills the cores best.
static int best_halvings(const LabelEvidence *label, double *time_left)
{
    const double rounds = (double)ceil_div(label->tasks, label->cores);
    int best = 0;
    double task_time = 1;
    *time_left = 1;
    for (int halvings = 1; halvings <= MAX_HALVINGS; halvings++) {
        task_time *= halving_cost / 2;
        const double time =
            (double)ceil_div(label->tasks << halvings, label->cores) * task_time / rounds;
        if (time < *time_left) {
            *time_left = time;
            best = halvings;
        }
    }
    return best;
}

static void advise_more_tasks(const Evidence *evidence, const LabelEvidence *label, int halvings,
                              Finding *finding)
{
    const char *const merges[] = {nbuffer_option(label),
                                  label->unit == UNIT_CUBE ? "cube_l1_reuse" : "vec_nbuffer"};
    for (size_t i = 0; i < COUNT_OF(merges); i++) {
        const int64_t merged = label_option(evidence, label, merges[i]);
        if (merged > 1) {
            finding->advice = sentence_printf("Merge fewer tiles into each task");
            finding->setting = option_setting(label, merges[i], max_i64(1, merged >> halvings));
            return;
        }
    }
    finding->advice = sentence_printf("Cut it into more, smaller tasks");
    finding->setting = retile_for_more_tasks(evidence, label, halvings);
}

static Finding idle_cores(const Evidence *evidence, const LabelEvidence *label)
{
    Finding finding = {.kind = FINDING_IDLE_CORES};
    double time_left = 1;
    const int halvings = best_halvings(label, &time_left);
    finding.cycles =
        min_i64(label->uneven_cycles, (int64_t)((1 - time_left) * (double)label->task_cycles));
    const char *kind = core_unit_names[label->unit];
    const ShortText share = share_text(evidence, label->task_cycles);
    if (label->cores_used < label->cores)
        finding.evidence =
            sentence_printf("Only %lld of %lld %s cores have work in %s, which takes %s of the run",
                            (long long)label->cores_used, (long long)label->cores, kind,
                            label_title(label).text, share.text);
    else
        finding.evidence = sentence_printf(
            "The %lld tasks of %s do not divide evenly among %lld %s cores, and take %s of the run",
            (long long)label->tasks, label_title(label).text, (long long)label->cores, kind,
            share.text);
    advise_more_tasks(evidence, label, halvings, &finding);
    return finding;
}

static Finding single_buffer(const Evidence *evidence, const LabelEvidence *label)
{
    Finding finding = {.kind = FINDING_SINGLE_BUFFER, .cycles = label->serial_cycles};
    const ShortText title = label_title(label), share = share_text(evidence, label->serial_cycles);
    const bool tasks_overlap = evidence_is_static(evidence) && label->tasks > label->cores_used;
    if (label_figure(evidence, label, "single_buffered") || tasks_overlap)
        finding.setting = retile_for_two_buffers(evidence, label);
    if (*finding.setting.text) {
        finding.evidence = sentence_printf(
            "The tile of %s leaves no room for a second buffer, so its transfers and arithmetic "
            "take turns, at a cost of %s of the run",
            title.text, share.text);
        finding.advice = sentence_printf("Use a tile that fits twice");
        return finding;
    }
    finding.evidence =
        sentence_printf("The transfers and arithmetic of %s take turns, at a cost of %s of the run",
                        title.text, share.text);
    if (!has_tile(evidence, label)) {
        finding.advice = sentence_printf("Load into a second buffer while the first is in use");
    } else {
        finding.advice = sentence_printf("Put several tiles in each task, so that they overlap");
        if (!evidence_is_static(evidence))
            finding.setting = merge_setting(evidence, label);
    }
    return finding;
}

static Finding small_tiles(const Evidence *evidence, const LabelEvidence *label)
{
    Finding finding = {.kind = FINDING_SMALL_TILES};
    if (!has_tile(evidence, label) || label->tasks < 2 * label->cores)
        return finding;
    finding.setting = retile_larger(evidence, label);
    finding.advice = sentence_printf("Use a larger tile");
    const int64_t feeding_cycles = label->spent[SPENT_LOADS] + label->spent[SPENT_L0_MOVES] +
                                   label->spent[SPENT_L2] + label->spent[SPENT_ISSUE];
    if (label->floor_bound == BOUND_HBM)
        return finding;
    if (label->unit == UNIT_CUBE && label->floor_bound != BOUND_CUBE) {
        finding.cycles = feeding_cycles / 4; // doubling one side saves a quarter of the loads
        finding.evidence = sentence_printf(
            "With the tile %s, %s loads %s into L1, and the cube waits for its operands for %s of "
            "the run",
            label_text(evidence, label, "cube_tile"), label_title(label).text,
            bytes_text(label_figure(evidence, label, "l1_load_bytes")).text,
            share_text(evidence, feeding_cycles).text);
    } else if (label->unit == UNIT_VECTOR && evidence_is_static(evidence)) {
        const int64_t fixed_cycles = label->serial_cycles + label->spent[SPENT_ISSUE];
        finding.cycles = fixed_cycles / 2;
        finding.evidence = sentence_printf(
            "The tile %s of %s fills only %s of UB, so latencies and issue take %s of the run",
            label_text(evidence, label, "vec_tile"), label_title(label).text,
            bytes_text(label_figure(evidence, label, "ub_peak_bytes")).text,
            share_text(evidence, fixed_cycles).text);
    }
    return finding;
}

static Finding short_rows(const Evidence *evidence, const LabelEvidence *label)
{
    Finding finding = {.kind = FINDING_SHORT_ROWS};
    const int64_t line_bytes = evidence_setting(evidence, "l2.line_bytes");
    const int64_t bytes =
        label_figure(evidence, label, "read_bytes") + label_figure(evidence, label, "write_bytes");
    const int64_t row_bytes = bytes / max_i64(1, label_figure(evidence, label, "bursts"));
    if (row_bytes == 0 || 2 * row_bytes >= line_bytes)
        return finding;
    const int64_t hbm_cycles =
        hbm_cycles_for(evidence, label_figure(evidence, label, "distinct_input_bytes"), 0);
    finding.cycles = min_i64(transfer_cycles(label) - hbm_cycles,
                             transfer_cycles(label) / line_bytes * (line_bytes - 2 * row_bytes));
    finding.evidence = sentence_printf(
        "The transfers of %s move rows of %lld bytes on average, where a request could carry %lld; "
        "they take %s of the run",
        label_title(label).text, (long long)row_bytes, (long long)line_bytes,
        share_text(evidence, transfer_cycles(label)).text);
    finding.advice = sentence_printf("Move longer rows");
    finding.setting = retile_for_longer_rows(evidence, label, line_bytes);
    return finding;
}

static Finding small_tasks(const Evidence *evidence, const LabelEvidence *label)
{
    const char *column = label->unit == UNIT_CUBE ? "cube_task_cycles" : "vector_task_cycles";
    const int64_t task_cycles = label_figure(evidence, label, column) / max_i64(1, label->tasks);
    return (Finding){
        .kind = FINDING_SMALL_TASKS,
        .cycles = has_tile(evidence, label) ? label->spent[SPENT_DISPATCH] / 2 : 0,
        .evidence = sentence_printf(
            "The %s tasks of %s last %s cycles each, and waiting for their dispatch takes %s of "
            "the run",
            count_text(label->tasks).text, label_title(label).text, count_text(task_cycles).text,
            share_text(evidence, label->spent[SPENT_DISPATCH]).text),
        .advice = sentence_printf("Merge them into fewer"),
        .setting = merge_setting(evidence, label),
    };
}

static Finding runtime_cost(const Evidence *evidence)
{
    const int64_t cycles = evidence->spent[SPENT_DISPATCH] + evidence->spent[SPENT_STITCH];
    return (Finding){
        .kind = FINDING_RUNTIME,
        .cycles = cycles / 2, // syncs between cores take their place
        .evidence = sentence_printf("The AICPU's stitching and dispatch take %s of the run",
                                    share_text(evidence, cycles).text),
        .advice = sentence_printf("Give each core its tasks beforehand"),
        .setting = {"sched=static"},
    };
}

static Finding stitch_window(const Evidence *evidence)
{
    Finding finding = {.kind = FINDING_STITCH_WINDOW};
    const int64_t size = evidence_total(evidence, "largest_window");
    const int64_t windows = evidence_total(evidence, "windows");
    if (!evidence_windows_are_full(evidence) || size >= MAX_WINDOW_INSTANCES)
        return finding;
    finding.cycles = evidence->window_wait_cycles;
    finding.evidence = sentence_printf(
        "There are %s stitch windows of up to %lld loop instance%s, and cores wait for the next "
        "for %s of the run",
        count_text(windows).text, (long long)size, size == 1 ? "" : "s",
        share_text(evidence, finding.cycles).text);
    finding.advice = sentence_printf("Stitch more instances at once");
    finding.setting =
        short_printf("opt.stitch_function_max_num=%lld",
                     (long long)min_i64(MAX_WINDOW_INSTANCES, size * min_i64(windows, 16)));
    return finding;
}

// What reading these bytes again costs: no more than the critical path waits for HBM.
static int64_t refetch_cycles(const Evidence *evidence, int64_t bytes)
{
    return min_i64(evidence->spent[SPENT_HBM], hbm_cycles_for(evidence, bytes, 0));
}

// Advises keeping out of L2 the largest input that is read once, if it crowds the cache.
static bool advise_bypass(const Evidence *evidence, Finding *finding)
{
    for (size_t row = 0; row < evidence->tensors.rows.count; row++) {
        const int64_t bytes = tensor_figure(evidence, row, "distinct_input_bytes");
        if (text_equal(tensor_text(evidence, row, "cache"), "default") &&
            tensor_figure(evidence, row, "read_bytes") <= bytes &&
            tensor_figure(evidence, row, "write_bytes") == 0 &&
            2 * bytes >= evidence_total(evidence, "l2_bytes")) {
            const char *name = tensor_text(evidence, row, "tensor");
            finding->advice = sentence_printf("Keep '%s', which is read once, out of L2", name);
            finding->setting = short_printf("cache.%s=bypass", name);
            return true;
        }
    }
    return false;
}

static const LabelEvidence *hungriest_label(const Evidence *evidence)
{
    const LabelEvidence *most = evidence->labels.items;
    VEC_EACH (label, &evidence->labels)
        if (label_figure(evidence, label, "hbm_read_bytes") >
            label_figure(evidence, most, "hbm_read_bytes"))
            most = label;
    return most;
}

static void advise_on_reread(const Evidence *evidence, size_t row, Finding *finding)
{
    const LabelEvidence *reader = hungriest_label(evidence);
    if (text_equal(tensor_text(evidence, row, "cache"), "bypass")) {
        finding->advice = sentence_printf("Let L2 keep it");
        finding->setting = short_printf("cache.%s=default", tensor_text(evidence, row, "tensor"));
    } else if (evidence_setting(evidence, "swizzle") > 0) {
        finding->advice = sentence_printf("Let neighbouring tiles share it");
        finding->setting = short_printf("swizzle=auto");
    } else if (!advise_bypass(evidence, finding)) {
        finding->advice = sentence_printf("Use more of it at a time, or finish with each part "
                                          "before L2 (%s) loses it",
                                          bytes_text(evidence_total(evidence, "l2_bytes")).text);
        if (reader && reader->unit == UNIT_CUBE && reader->tasks >= 2 * reader->cores)
            finding->setting = retile_larger(evidence, reader);
    }
}

static Finding reread(const Evidence *evidence, size_t row)
{
    Finding finding = {.kind = FINDING_REREAD};
    const int64_t distinct_bytes = tensor_figure(evidence, row, "distinct_input_bytes");
    const int64_t hbm_bytes = tensor_figure(evidence, row, "hbm_read_bytes");
    const bool is_reused = tensor_figure(evidence, row, "read_bytes") > distinct_bytes;
    if (distinct_bytes == 0 || !is_reused || 4 * hbm_bytes < 5 * distinct_bytes)
        return finding;
    finding.cycles = refetch_cycles(evidence, hbm_bytes - distinct_bytes);
    finding.evidence = sentence_printf(
        "'%s' (%s) is read from HBM %.1f times", tensor_text(evidence, row, "tensor"),
        bytes_text(distinct_bytes).text, (double)hbm_bytes / (double)distinct_bytes);
    advise_on_reread(evidence, row, &finding);
    return finding;
}

static Finding lost_handoffs(const Evidence *evidence)
{
    const int64_t bytes = evidence_total(evidence, "handoff_bytes");
    const int64_t lost_bytes = bytes - evidence_total(evidence, "handoff_hit_bytes");
    Finding finding = {
        .kind = FINDING_LOST_HANDOFFS,
        .cycles = refetch_cycles(evidence, 2 * lost_bytes), // written back, and read again
        .evidence = sentence_printf("Of the %s that tasks hand to each other, %s leave L2 first",
                                    bytes_text(bytes).text, bytes_text(lost_bytes).text),
        .advice = sentence_printf("Run consumers sooner after their producers"),
    };
    const char *scheduler = cell_text(table_get(&evidence->totals, 0, "sched"));
    if (text_equal(scheduler, "fifo") || text_equal(scheduler, "fair"))
        finding.setting =
            short_printf("sched=l2-affinity%s", text_equal(scheduler, "fair") ? "+fair" : "");
    else
        advise_bypass(evidence, &finding);
    return finding;
}

// Keeps the findings with the most at stake, and of two that change one setting, only the first.
static void offer(const Evidence *evidence, Verdict *verdict, Finding finding)
{
    if (finding.cycles <= 0 || finding.cycles < evidence->cycles / 100 * NOTABLE_PERCENT)
        return;
    Finding *kept = verdict->findings;
    size_t at = verdict->finding_count;
    const size_t name_bytes = strcspn(finding.setting.text, "=") + 1;
    for (size_t i = 0; i < verdict->finding_count && name_bytes > 1; i++)
        if (strncmp(kept[i].setting.text, finding.setting.text, name_bytes) == 0)
            at = i;
    if (at == MAX_FINDINGS)
        at--;
    if (at == verdict->finding_count)
        verdict->finding_count++;
    else if (kept[at].cycles >= finding.cycles)
        return;
    for (; at > 0 && kept[at - 1].cycles < finding.cycles; at--)
        kept[at] = kept[at - 1];
    kept[at] = finding;
}

void findings_choose(const Evidence *evidence, Verdict *verdict)
{
    static Finding (*const by_label[])(const Evidence *, const LabelEvidence *) = {
        idle_cores, single_buffer, small_tiles, short_rows, small_tasks,
    };
    VEC_EACH (label, &evidence->labels) {
        for (size_t i = 0; i < COUNT_OF(by_label) && label->cores > 0; i++) {
            // Where the compiler has no tile or option to offer, a finding is of no use.
            const Finding finding = by_label[i](evidence, label);
            if (*finding.setting.text || !has_tile(evidence, label))
                offer(evidence, verdict, finding);
        }
    }
    for (size_t row = 0; row < evidence->tensors.rows.count; row++)
        offer(evidence, verdict, reread(evidence, row));
    offer(evidence, verdict, lost_handoffs(evidence));
    offer(evidence, verdict, stitch_window(evidence));
    offer(evidence, verdict, runtime_cost(evidence));
}
