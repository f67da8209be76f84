#include "reports/verdict/findings_label.h"

#include "base/arith.h"
#include "reports/format/table.h"
#include "reports/verdict/cures.h"

enum { MAX_HALVINGS = 5, MIN_LONG_MERGE = 8 };

// Extrapolates what the label would take with each task cut in 2^halvings. Only the time for which
// its instructions hold their pipes shrinks, and each core or task more must be started.
static int64_t halved_cycles(const Subject *s, int halvings)
{
    const LabelEvidence *label = s->label;
    const int64_t task_cycles = label->running_cycles / label->tasks;
    const int64_t issue_cycles = subject_figure(s, "instructions") / subject_figure(s, "tasks") *
                                 chip_count(s->evidence, CHIP_ISSUE_CYCLES);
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
    const char *fault = label->tasks % label->cores ? "do not divide evenly among"
                                                    : "do not start and end together on";
    return sentence_printf("The %lld tasks of %s %s %lld %s cores, and take %s of the run",
                           (long long)label->tasks, s->title.text, fault, (long long)label->cores,
                           kind, share.text);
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
    if (suggest_less_merging(s, &finding, halvings))
        return finding;
    finding.advice = (Sentence){"Cut it into tasks that fill the cores"};
    suggest_tile(s, &finding, 0);
    return finding;
}

// Returns the mean length of its transfers' rows, if that is under half of an L2 line; else 0.
static int64_t short_row_bytes(const Subject *s)
{
    const int64_t row_bytes = (subject_figure(s, "read_bytes") + subject_figure(s, "write_bytes")) /
                              max_i64(1, subject_figure(s, "bursts"));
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
                                    subject_tile(s), s->title.text, share.text),
        .advice = {"Use a tile that fits twice"},
    };
    if (subject_figure(s, "single_buffered")) {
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
    if (!evidence_is_static(s->evidence) && !subject_figure(s, "single_buffered") &&
        3 * label->serial_cycles > label->task_cycles)
        suggest_more_merging(s, &finding);
    return finding;
}

// A vector tile could double if it would still fit UB twice, and leave each core a few tasks.
static bool could_double(const Subject *s)
{
    return 4 * subject_figure(s, "ub_peak_bytes") <= chip_count(s->evidence, CHIP_UB_KIB) * KIB &&
           s->label->tasks >= 4 * s->label->cores;
}

static Finding small_tiles(const Subject *s)
{
    const LabelEvidence *label = s->label;
    Finding finding = {.kind = FINDING_SMALL_TILES, .advice = {"Use a larger tile"}};
    if (!*subject_tile(s) || (label->unit == UNIT_CUBE && short_row_bytes(s) > 0))
        return finding;
    // Merged tiles share their loads as one larger tile would, and in fewer tasks.
    if (label->unit == UNIT_CUBE && !evidence_is_static(s->evidence) &&
        tiles_per_task(s) >= MIN_LONG_MERGE)
        return finding;
    if (label->unit == UNIT_CUBE) {
        const int64_t waiting_cycles = label->task_cycles - label->spent[SPENT_CUBE];
        finding.cycles = waiting_cycles - label->uneven_cycles - label->serial_cycles;
        finding.evidence = sentence_printf("With the tile %s, %s loads %s into L1, and transfers "
                                           "rather than the cube set the pace "
                                           "for %s of the run",
                                           subject_tile(s), s->title.text,
                                           bytes_text(subject_figure(s, "l1_load_bytes")).text,
                                           share_text(s->evidence, waiting_cycles).text);
        finding.advice = (Sentence){"Use a tile that feeds it faster"};
        suggest_tile(s, &finding, 0);
    } else if (evidence_is_static(s->evidence) && could_double(s)) {
        const int64_t fixed_cycles = label->serial_cycles + label->spent[SPENT_ISSUE];
        finding.cycles = fixed_cycles / 2;
        finding.evidence = sentence_printf(
            "The tile %s of %s fills only %s of UB, so latencies and issue take %s of the run",
            subject_tile(s), s->title.text, bytes_text(subject_figure(s, "ub_peak_bytes")).text,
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
    if (row_bytes == 0 || 2 * subject_figure(s, "indexed_rows") > subject_figure(s, "bursts"))
        return finding;
    const int64_t cycles = s->label->pipe_cycles[SPENT_LOADS] + s->label->pipe_cycles[SPENT_STORES];
    const int64_t hbm_cycles =
        hbm_cycles_for(s->evidence, subject_figure(s, "distinct_input_bytes"), 0);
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
    const int64_t cycles = s->label->pipe_cycles[SPENT_SCALAR],
                  rows = subject_figure(s, "indexed_rows");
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
                        bytes_text(subject_figure(s, "indexed_bytes") / rows).text);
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
    const int64_t dispatch_cycles = label->spent[SPENT_DISPATCH];
    const int64_t argument_cycles = label->spent[SPENT_ARGUMENTS];
    Finding finding = {
        .kind = FINDING_SMALL_TASKS,
        .evidence = sentence_printf(
            "The %s tasks of %s last %s cycles each. Waiting for their dispatch takes %s of the "
            "run, and fetching their arguments %s",
            count_text(label->tasks).text, s->title.text,
            count_text(label->running_cycles / label->tasks).text,
            share_text(s->evidence, dispatch_cycles).text,
            share_text(s->evidence, argument_cycles).text),
        .advice = {"Merge them into fewer"},
    };
    if (evidence_is_static(s->evidence) || !outruns_scheduler(s))
        return finding;
    const int64_t stitch_cycles =
        s->evidence->spent[SPENT_STITCH] * label->tasks / evidence_total(s->evidence, "tasks");
    finding.cycles = dispatch_cycles + argument_cycles / 2 + stitch_cycles;
    suggest_more_merging(s, &finding);
    return finding;
}

// Under an AICPU, each op on each tile has code of its own, which a core must fetch and run.
static Finding long_code(const Subject *s)
{
    const LabelEvidence *label = s->label;
    const int64_t cycles = label->spent[SPENT_CODE_FETCH] + label->spent[SPENT_SCALAR_CODE];
    Finding finding = {
        .kind = FINDING_LONG_CODE,
        .cycles = cycles / 2,
        .evidence = sentence_printf(
            "The tasks of %s have %s instructions each, and fetching and running their code takes "
            "%s of the run",
            s->title.text,
            count_text(subject_figure(s, "instructions") / subject_figure(s, "tasks")).text,
            share_text(s->evidence, cycles).text),
        .advice = {"Use a tile that needs fewer ops"},
    };
    const Shape tile = label_tile(s->evidence, label, "vec_tile");
    const Shape quicker = label_tile(s->evidence, label, "quicker_vec_tile");
    if (label->unit == UNIT_CUBE || shape_elements(&quicker) > shape_elements(&tile))
        suggest_tile(s, &finding, cycles / 2);
    if (has_cure(&finding) || tiles_per_task(s) < MIN_LONG_MERGE)
        return finding;
    finding.cycles = label->spent[SPENT_CODE_FETCH] / 2;
    finding.advice = (Sentence){"Merge fewer tiles, so that a core runs the same short code again"};
    suggest_less_merging(s, &finding, 2);
    return finding;
}

static Finding queued_writes(const Subject *s)
{
    const int64_t cycles = s->label->spent[SPENT_WRITE_QUEUE];
    Finding finding = {
        .kind = FINDING_QUEUED_WRITES,
        .cycles = cycles,
        .evidence = sentence_printf("The stores of %s have rows of under 32 bytes, and their turns "
                                    "at a line of L2 take %s of the run",
                                    s->title.text, share_text(s->evidence, cycles).text),
        .advice = {"Store longer rows"},
    };
    // The run has a finding for that option, which is the likelier cure.
    if (strstr(label_text(s->evidence, s->label, "options"), "combine_axis=0") &&
        subject_figure(s, "column_ops"))
        return (Finding){0};
    suggest_tile(s, &finding, cycles);
    if (!has_cure(&finding))
        finding.advice =
            (Sentence){"Gather neighbouring results in one task, and store them together"};
    return finding;
}

void findings_offer_for_label(const Evidence *evidence, const LabelEvidence *label,
                              Findings *findings)
{
    // Where tiles can be set and none would help, most symptoms alone are of no use.
    static const struct {
        Finding (*judge)(const Subject *);
        bool stands_alone; // The kernel itself can be changed to cure it.
    } rules[] = {
        {idle_cores, false},  {single_buffer, false}, {short_rows, false},  {small_tiles, false},
        {small_tasks, false}, {long_code, false},     {scalar_loops, true}, {queued_writes, true},
    };
    const Subject subject = {evidence, label, label_title(label)};
    for (size_t i = 0; i < COUNT_OF(rules) && label->tasks > 0; i++) {
        Finding finding = rules[i].judge(&subject);
        finding.label = label;
        if (rules[i].stands_alone || has_cure(&finding) || !evidence_is_compiled(evidence))
            findings_offer(findings, finding);
    }
}
