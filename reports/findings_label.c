// Findings about one label. Each names a symptom; the cure is a merge option, a vector tile near
// its own, or the cube tile that the compiler would have chosen.
#include "base/arith.h"
#include "reports/findings.h"
#include "reports/retile.h"
#include "reports/table.h"

enum { MAX_HALVINGS = 5, MAX_MERGE = 16 };

// What halving a tile adds to the work in all, in lost reuse and fixed costs. A rule of thumb.
static const double halving_cost = 1.15;

// The options that merge tiles into tasks, by kind of core; the first overlaps them.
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
    return label_text(s->evidence, s->label,
                      s->label->unit == UNIT_CUBE ? "cube_tile" : "vec_tile");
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

// As many as still leaves every core a task.
static void suggest_more_merging(const Subject *s, Finding *finding)
{
    const int64_t factor = min_i64(MAX_MERGE, s->label->tasks / s->label->cores);
    if (factor >= 2)
        suggest_merge(s, finding, 0, merged_by(s, 0) * factor);
}

static void suggest_vec_tile(const Subject *s, Finding *finding, ShortText tile)
{
    if (s->label->unit == UNIT_VECTOR)
        finding_suggest(s->evidence, finding, "vec_tile", s->label->name, tile.text);
}

// The compiler priced its tile unmerged, and without the cost of a single buffer:
// `unpriced_cycles`.
static void suggest_cube_tile(const Subject *s, Finding *finding, int64_t unpriced_cycles)
{
    const char *tile = label_text(s->evidence, s->label, "quicker_cube_tile");
    if (s->label->unit != UNIT_CUBE || !*tile)
        return;
    const double saving =
        cell_real(table_get(&s->evidence->label_rows, s->label->row, "quicker_tile_saving"));
    const int64_t saved_cycles = (int64_t)(saving * (double)s->label->task_cycles);
    finding->cycles = min_i64(finding->cycles, saved_cycles + unpriced_cycles);
    finding_suggest(s->evidence, finding, "cube_tile", s->label->name, tile);
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++)
        if (merged_by(s, which) > 1)
            suggest_merge(s, finding, which, 1);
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

// Whether some of its tasks hold several tiles. Options may ask for more than there are.
static bool has_merged_tasks(const Subject *s)
{
    int64_t tile[6];
    size_t count = 0;
    if (s->label->unit != UNIT_CUBE ||
        !parse_integer_list(tile_of(s), tile, COUNT_OF(tile), &count))
        return true;
    const int64_t rows = min_i64(tile[count == COUNT_OF(tile)], figure(s, "matmul_m"));
    const int64_t cols = min_i64(tile[count - 1], figure(s, "matmul_n"));
    return figure(s, "macs") / max_i64(1, rows * cols * figure(s, "matmul_k")) > s->label->tasks;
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
    double time_left = 1;
    const int halvings = best_halvings(label, &time_left);
    Finding finding = {
        .kind = FINDING_IDLE_CORES,
        .cycles =
            min_i64(label->uneven_cycles, (int64_t)((1 - time_left) * (double)label->task_cycles)),
        .evidence = idle_cores_evidence(s),
        .advice = {"Merge fewer tiles into each task"},
    };
    // Halving a task that is mostly latency gains nothing.
    if (label->work_cycles / label->tasks <
        evidence_setting(s->evidence, "gm_to_ub.latency_cycles"))
        finding.cycles = 0;
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++) {
        if (merged_by(s, which) > 1 && has_merged_tasks(s)) {
            suggest_merge(s, &finding, which, max_i64(1, merged_by(s, which) >> halvings));
            return finding;
        }
    }
    finding.advice = (Sentence){"Cut it into tasks that fill the cores"};
    suggest_cube_tile(s, &finding, 0);
    suggest_vec_tile(s, &finding, retile_smaller(s->evidence, label, halvings));
    return finding;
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
        suggest_cube_tile(s, &finding, label->serial_cycles);
        if (evidence_is_static(s->evidence) || merged_by(s, 0) > 1)
            suggest_vec_tile(s, &finding, retile_for_two_buffers(s->evidence, label));
        if (finding.setting_count > 0)
            return finding;
    }
    finding.evidence =
        sentence_printf("The transfers and arithmetic of %s take turns, which costs %s of the run",
                        s->title.text, share.text);
    finding.advice = (Sentence){"Load into a second buffer while the first is in use"};
    if (!evidence_is_static(s->evidence) && !figure(s, "single_buffered"))
        suggest_more_merging(s, &finding);
    return finding;
}

static Finding small_tiles(const Subject *s)
{
    const LabelEvidence *label = s->label;
    Finding finding = {.kind = FINDING_SMALL_TILES, .advice = {"Use a larger tile"}};
    if (!*tile_of(s))
        return finding;
    if (label->unit == UNIT_CUBE) {
        const int64_t waiting_cycles = label->task_cycles - label->spent[SPENT_CUBE];
        finding.cycles = waiting_cycles - label->uneven_cycles - label->serial_cycles;
        finding.evidence = sentence_printf(
            "With the tile %s, %s loads %s into L1, and the cube waits for its operands for %s of "
            "the run",
            tile_of(s), s->title.text, bytes_text(figure(s, "l1_load_bytes")).text,
            share_text(s->evidence, waiting_cycles).text);
        finding.advice = (Sentence){"Use a tile that loads less"};
        suggest_cube_tile(s, &finding, 0);
    } else if (evidence_is_static(s->evidence)) {
        const int64_t fixed_cycles = label->serial_cycles + label->spent[SPENT_ISSUE];
        finding.cycles = fixed_cycles / 2;
        finding.evidence = sentence_printf(
            "The tile %s of %s fills only %s of UB, so latencies and issue take %s of the run",
            tile_of(s), s->title.text, bytes_text(figure(s, "ub_peak_bytes")).text,
            share_text(s->evidence, fixed_cycles).text);
        suggest_vec_tile(s, &finding, retile_larger(s->evidence, label));
    }
    return finding;
}

static Finding short_rows(const Subject *s)
{
    Finding finding = {.kind = FINDING_SHORT_ROWS, .advice = {"Move longer rows"}};
    const int64_t line_bytes = evidence_setting(s->evidence, "l2.line_bytes");
    const int64_t row_bytes =
        (figure(s, "read_bytes") + figure(s, "write_bytes")) / max_i64(1, figure(s, "bursts"));
    if (row_bytes == 0 || 2 * row_bytes >= line_bytes)
        return finding;
    const int64_t cycles = s->label->pipe_cycles[SPENT_LOADS] + s->label->pipe_cycles[SPENT_STORES];
    const int64_t hbm_cycles = hbm_cycles_for(s->evidence, figure(s, "distinct_input_bytes"), 0);
    finding.cycles =
        min_i64(cycles - hbm_cycles, cycles / line_bytes * (line_bytes - 2 * row_bytes));
    finding.evidence = sentence_printf(
        "The transfers of %s take %s of the run, with rows of %lld bytes where a request could "
        "carry %lld",
        s->title.text, share_text(s->evidence, cycles).text, (long long)row_bytes,
        (long long)line_bytes);
    suggest_cube_tile(s, &finding, 0);
    suggest_vec_tile(s, &finding, retile_wider(s->evidence, s->label, line_bytes / 2));
    return finding;
}

static Finding small_tasks(const Subject *s)
{
    const LabelEvidence *label = s->label;
    const int64_t task_cycles =
        figure(s, label->unit == UNIT_CUBE ? "cube_task_cycles" : "vector_task_cycles");
    Finding finding = {
        .kind = FINDING_SMALL_TASKS,
        .cycles = label->tasks >= 2 * label->cores ? label->spent[SPENT_DISPATCH] / 2 : 0,
        .evidence = sentence_printf(
            "The %s tasks of %s last %s cycles each, and waiting for their dispatch takes %s of "
            "the run",
            count_text(label->tasks).text, s->title.text,
            count_text(task_cycles / label->tasks).text,
            share_text(s->evidence, label->spent[SPENT_DISPATCH]).text),
        .advice = {"Merge them into fewer"},
    };
    suggest_more_merging(s, &finding);
    return finding;
}

void findings_offer_for_label(const Evidence *evidence, const LabelEvidence *label,
                              Verdict *verdict)
{
    static Finding (*const judges[])(const Subject *) = {
        idle_cores, single_buffer, short_rows, small_tiles, small_tasks,
    };
    const Subject subject = {evidence, label, label_title(label)};
    for (size_t i = 0; i < COUNT_OF(judges) && label->tasks > 0; i++) {
        // Where tiles can be set and none would help, the symptom alone is of no use.
        const Finding finding = judges[i](&subject);
        if (finding.setting_count > 0 || !evidence_is_compiled(evidence))
            findings_offer(evidence, verdict, &finding);
    }
}
