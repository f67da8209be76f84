#include "reports/verdict/findings_label.h"

#include "base/arith.h"
#include "reports/format/table.h"

enum { MAX_HALVINGS = 5, MAX_MERGE = 16 };

// The columns of a label and the settings call its tiles by these names.
static const struct {
    const char *in_effect, *quicker, *saving;
} tile_names[UNIT_KINDS] = {
    [UNIT_CUBE] = {"cube_tile", "quicker_cube_tile", "quicker_tile_saving"},
    [UNIT_VECTOR] = {"vec_tile", "quicker_vec_tile", "quicker_vec_tile_saving"},
};

// These options merge tiles into tasks, by kind of core; the first overlaps them.
static const char *const merge_options[UNIT_KINDS][2] = {
    [UNIT_CUBE] = {"cube_nbuffer", "cube_l1_reuse"},
    [UNIT_VECTOR] = {"vec_nbuffer", NULL},
};

typedef struct {
    const Evidence *evidence;
    const LabelEvidence *label;
    ShortText title;
} Subject;

static int64_t figure(const Subject *s, const char *column)
{
    return label_figure(s->evidence, s->label, column);
}

static const char *tile_of(const Subject *s)
{
    return label_text(s->evidence, s->label, tile_names[s->label->unit].in_effect);
}

static int64_t merged_by(const Subject *s, size_t which)
{
    const char *option = merge_options[s->label->unit][which];
    return option ? max_i64(1, label_option(s->evidence, s->label, option)) : 1;
}

static void suggest_merge(const Subject *s, Finding *finding, size_t which, int64_t count)
{
    finding_suggest(s->evidence, finding,
                    short_printf("opt.%s", merge_options[s->label->unit][which]).text,
                    s->label->name, short_printf("%lld", (long long)count).text);
}

// Merges the tasks that one core runs, so that the busiest core gets no more than it had.
static void suggest_more_merging(const Subject *s, Finding *finding)
{
    const int64_t rounds = ceil_div(s->label->tasks, s->label->cores);
    const int64_t factor = ceil_div(rounds, ceil_div(rounds, MAX_MERGE));
    const int64_t merged =
        s->label->unit == UNIT_CUBE ? merged_by(s, 0) : ceil_div(s->label->tiles, s->label->tasks);
    if (s->label->tasks >= 2 * s->label->cores)
        suggest_merge(s, finding, 0, merged * factor);
}

// The planner priced its tile unmerged. A finding may add a loss that it has measured itself, as
// `measured_cycles`.
static void suggest_tile(const Subject *s, Finding *finding, int64_t measured_cycles)
{
    const LabelEvidence *label = s->label;
    const Cell saving =
        table_field(&s->evidence->label_rows, label->row, tile_names[label->unit].saving);
    const char *tile = label_text(s->evidence, label, tile_names[label->unit].quicker);
    // A run that an older cubesim stored has no vector advice, but its repetition would.
    if (saving.kind == CELL_NULL && label->unit == UNIT_VECTOR &&
        evidence_is_compiled(s->evidence)) {
        finding->advice =
            sentence_printf("%s; `cubesim rerun` will look for a tile", finding->advice.text);
        finding->awaits_rerun = true;
    }
    if (!*tile)
        return;
    // Where tiles are merged, that has had some of the gain already.
    const double left_to_gain = label->tiles > label->tasks ? 0.6 : 1;
    const double saved_cycles = left_to_gain * cell_real(saving) * (double)label->task_cycles;
    finding->cycles = min_i64(finding->cycles, (int64_t)saved_cycles + measured_cycles);
    finding_suggest(s->evidence, finding, tile_names[label->unit].in_effect, label->name, tile);
    // A vec_nbuffer of 0 lets the compiler choose.
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++)
        if (merged_by(s, which) > 1)
            suggest_merge(s, finding, which, label->unit == UNIT_CUBE ? 1 : 0);
}

static bool has_cure(const Finding *finding)
{
    return finding->setting_count > 0 || finding->awaits_rerun;
}

// Extrapolates what the label would take with each task cut in 2^halvings. Only the time for which
// its instructions hold their pipes shrinks, and each core or task more must be started.
static int64_t halved_cycles(const Subject *s, int halvings)
{
    const LabelEvidence *label = s->label;
    const int64_t task_cycles = label->running_cycles / label->tasks;
    const int64_t issue_cycles =
        figure(s, "instructions") / figure(s, "tasks") * chip_count(s->evidence, CHIP_ISSUE_CYCLES);
    // A product's K loop is long, so its latencies are hidden and its tiles shrink it all.
    const int64_t shrinking_cycles =
        label->unit == UNIT_CUBE
            ? task_cycles * 3 / 4
            : clamp_i64(label->work_cycles / label->tasks - issue_cycles, 0, task_cycles);
    const int64_t tasks = label->tasks << halvings;
    const int64_t start_cycles =
        evidence_is_static(s->evidence)
            ? launch_cycles_for(s->evidence, label->unit, min_i64(tasks, label->cores)) /
                  (int64_t)s->evidence->labels.count
            : tasks * chip_ns_in_cycles(s->evidence, CHIP_COMPLETE_NS);
    return start_cycles + ceil_div(tasks, label->cores) *
                              (task_cycles - shrinking_cycles + (shrinking_cycles >> halvings));
}

static int best_halvings(const Subject *s)
{
    int best = 0;
    for (int halvings = 1; halvings <= MAX_HALVINGS; halvings++)
        if (halved_cycles(s, halvings) < halved_cycles(s, best) / 10 * 9)
            best = halvings;
    return best;
}

static Sentence idle_cores_evidence(const Subject *s)
{
    const LabelEvidence *label = s->label;
    const char *kind = core_unit_names[label->unit];
    const ShortText share = share_text(s->evidence, label->task_cycles);
    if (label->cores_used < label->cores)
        return sentence_printf(
            "Only %lld of %lld %s cores %s work in %s, which takes %s of the run",
            (long long)label->cores_used, (long long)label->cores, kind,
            label->cores_used == 1 ? "has" : "have", s->title.text, share.text);
    return sentence_printf(
        "The %lld tasks of %s do not divide evenly among %lld %s cores, and take %s of the run",
        (long long)label->tasks, s->title.text, (long long)label->cores, kind, share.text);
}

static Finding idle_cores(const Subject *s)
{
    const LabelEvidence *label = s->label;
    const int halvings = best_halvings(s);
    Finding finding = {
        .kind = FINDING_IDLE_CORES,
        .cycles = min_i64(label->uneven_cycles, halved_cycles(s, 0) - halved_cycles(s, halvings)),
        .evidence = idle_cores_evidence(s),
        .advice = {"Merge fewer tiles into each task"},
    };
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++) {
        // A cap on a task's loads may have left fewer merged than the option asks for.
        const int64_t merged = min_i64(merged_by(s, which), ceil_div(label->tiles, label->tasks));
        if (merged > 1) {
            suggest_merge(s, &finding, which, max_i64(1, merged >> halvings));
            return finding;
        }
    }
    finding.advice = (Sentence){"Cut it into tasks that fill the cores"};
    suggest_tile(s, &finding, 0);
    return finding;
}

// Returns the mean length of its transfers' rows, if that is under half of an L2 line; else 0.
static int64_t short_row_bytes(const Subject *s)
{
    const int64_t row_bytes =
        (figure(s, "read_bytes") + figure(s, "write_bytes")) / max_i64(1, figure(s, "bursts"));
    return 2 * row_bytes < chip_count(s->evidence, CHIP_L2_LINE_BYTES) ? row_bytes : 0;
}

static Finding single_buffer(const Subject *s)
{
    const LabelEvidence *label = s->label;
    const ShortText share = share_text(s->evidence, label->serial_cycles);
    Finding finding = {
        .kind = FINDING_SINGLE_BUFFER,
        .cycles = label->serial_cycles,
        .evidence = sentence_printf("The tile %s of %s leaves no room for a second buffer, so "
                                    "transfers and arithmetic take turns for %s of the run",
                                    tile_of(s), s->title.text, share.text),
        .advice = {"Use a tile that fits twice"},
    };
    if (figure(s, "single_buffered")) {
        // A second buffer helps a vector core only if it has a next tile to load.
        const bool tiles_follow =
            label->tiles > (evidence_is_static(s->evidence) ? label->cores : label->tasks);
        if (label->unit == UNIT_CUBE || (tiles_follow && short_row_bytes(s) == 0))
            suggest_tile(s, &finding, label->serial_cycles);
        if (has_cure(&finding))
            return finding;
    }
    finding.evidence =
        sentence_printf("The transfers and arithmetic of %s take turns, which costs %s of the run",
                        s->title.text, share.text);
    finding.advice = (Sentence){"Load into a second buffer while the first is in use"};
    if (!evidence_is_static(s->evidence) && !figure(s, "single_buffered") &&
        3 * label->serial_cycles > label->task_cycles)
        suggest_more_merging(s, &finding);
    return finding;
}

// A vector tile could double if it would still fit UB twice, and leave each core a few tasks.
static bool could_double(const Subject *s)
{
    return 4 * figure(s, "ub_peak_bytes") <= chip_count(s->evidence, CHIP_UB_KIB) * KIB &&
           s->label->tasks >= 4 * s->label->cores;
}

static Finding small_tiles(const Subject *s)
{
    const LabelEvidence *label = s->label;
    Finding finding = {.kind = FINDING_SMALL_TILES, .advice = {"Use a larger tile"}};
    if (!*tile_of(s) || (label->unit == UNIT_CUBE && short_row_bytes(s) > 0))
        return finding;
    if (label->unit == UNIT_CUBE) {
        const int64_t waiting_cycles = label->task_cycles - label->spent[SPENT_CUBE];
        finding.cycles = waiting_cycles - label->uneven_cycles - label->serial_cycles;
        finding.evidence = sentence_printf(
            "With the tile %s, %s loads %s into L1, and the cube waits for its operands for %s of "
            "the run",
            tile_of(s), s->title.text, bytes_text(figure(s, "l1_load_bytes")).text,
            share_text(s->evidence, waiting_cycles).text);
        finding.advice = (Sentence){"Use a tile that feeds it faster"};
        suggest_tile(s, &finding, 0);
    } else if (evidence_is_static(s->evidence) && could_double(s)) {
        const int64_t fixed_cycles = label->serial_cycles + label->spent[SPENT_ISSUE];
        finding.cycles = fixed_cycles / 2;
        finding.evidence = sentence_printf(
            "The tile %s of %s fills only %s of UB, so latencies and issue take %s of the run",
            tile_of(s), s->title.text, bytes_text(figure(s, "ub_peak_bytes")).text,
            share_text(s->evidence, fixed_cycles).text);
        suggest_tile(s, &finding, 0);
    }
    return finding;
}

static Finding short_rows(const Subject *s)
{
    Finding finding = {.kind = FINDING_SHORT_ROWS, .advice = {"Move longer rows"}};
    const int64_t line_bytes = chip_count(s->evidence, CHIP_L2_LINE_BYTES);
    const int64_t row_bytes = short_row_bytes(s);
    // No tile lengthens the rows that indices choose.
    if (row_bytes == 0 || 2 * figure(s, "indexed_rows") > figure(s, "bursts"))
        return finding;
    const int64_t cycles = s->label->pipe_cycles[SPENT_LOADS] + s->label->pipe_cycles[SPENT_STORES];
    const int64_t hbm_cycles = hbm_cycles_for(s->evidence, figure(s, "distinct_input_bytes"), 0);
    finding.cycles = min_i64(cycles - max_i64(hbm_cycles, s->label->uneven_cycles),
                             cycles / line_bytes * (line_bytes - row_bytes));
    finding.evidence = sentence_printf(
        "The transfers of %s take %s of the run, with rows of %lld bytes where a request could "
        "carry %lld",
        s->title.text, share_text(s->evidence, cycles).text, (long long)row_bytes,
        (long long)line_bytes);
    suggest_tile(s, &finding, 0);
    return finding;
}

static Finding scalar_loops(const Subject *s)
{
    const int64_t cycles = s->label->pipe_cycles[SPENT_SCALAR], rows = figure(s, "indexed_rows");
    Finding finding = {
        .kind = FINDING_SCALAR_LOOPS,
        .cycles = min_i64(cycles, s->label->task_cycles - s->label->uneven_cycles) / 2,
        .evidence =
            sentence_printf("The scalar loops of %s take %s of the run, an element at a time",
                            s->title.text, share_text(s->evidence, cycles).text),
        .advice = {"Index whole rows, or work along another axis, so that a pipe can do it"},
    };
    if (rows == 0)
        return finding;
    finding.evidence =
        sentence_printf("The scalar unit takes %s of the run in %s, where it sends %s indexed rows "
                        "of %s one by one",
                        share_text(s->evidence, cycles).text, s->title.text, count_text(rows).text,
                        bytes_text(figure(s, "indexed_bytes") / rows).text);
    finding.advice = (Sentence){"Move more bytes for each index"};
    return finding;
}

// Tells whether its cores finish tasks faster than the scheduler's threads can turn them round.
static bool outruns_scheduler(const Subject *s)
{
    const int64_t turn_cycles = chip_ns_in_cycles(s->evidence, CHIP_COMPLETE_NS) +
                                chip_ns_in_cycles(s->evidence, CHIP_RESOLVE_NS) +
                                chip_ns_in_cycles(s->evidence, CHIP_SCHEDULE_NS);
    const int64_t threads = max_i64(1, chip_count(s->evidence, CHIP_MAX_THREADS));
    return s->label->tasks >= 2 * s->label->cores &&
           s->label->running_cycles / s->label->tasks < s->label->cores * turn_cycles / threads;
}

static Finding small_tasks(const Subject *s)
{
    const LabelEvidence *label = s->label;
    Finding finding = {
        .kind = FINDING_SMALL_TASKS,
        .cycles = outruns_scheduler(s) ? label->spent[SPENT_DISPATCH] / 2 : 0,
        .evidence = sentence_printf(
            "The %s tasks of %s last %s cycles each, and waiting for their dispatch takes %s of "
            "the run",
            count_text(label->tasks).text, s->title.text,
            count_text(label->running_cycles / label->tasks).text,
            share_text(s->evidence, label->spent[SPENT_DISPATCH]).text),
        .advice = {"Merge them into fewer"},
    };
    suggest_more_merging(s, &finding);
    return finding;
}

void findings_offer_for_label(const Evidence *evidence, const LabelEvidence *label, Shortlist *list)
{
    static Finding (*const judges[])(const Subject *) = {
        idle_cores, single_buffer, short_rows, small_tiles, small_tasks,
    };
    const Subject subject = {evidence, label, label_title(label)};
    for (size_t i = 0; i < COUNT_OF(judges) && label->tasks > 0; i++) {
        // Where tiles can be set and none would help, the symptom alone is of no use.
        const Finding finding = judges[i](&subject);
        if (has_cure(&finding) || !evidence_is_compiled(evidence))
            shortlist_offer(evidence, list, &finding);
    }
    // Its cure lies in the kernel, and in no setting.
    const Finding loops = scalar_loops(&subject);
    shortlist_offer(evidence, list, &loops);
}
