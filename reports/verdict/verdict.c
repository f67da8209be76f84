#include "reports/verdict/verdict.h"

#include "base/arith.h"
#include "reports/format/table.h"
#include "reports/verdict/shares.h"

static ShortText aside(const LabelEvidence *label, Bound bound)
{
    if (bound == BOUND_IMBALANCE)
        return short_printf(" (%s task%s for %lld %s cores)", count_text(label->tasks).text,
                            label->tasks == 1 ? "" : "s", (long long)label->cores,
                            core_unit_names[label->unit]);
    if (bound == BOUND_TRANSFERS && 3 * label->spent[SPENT_HBM] > label->task_cycles)
        return (ShortText){" (slowed by HBM's latency)"};
    return (ShortText){""};
}

static Sentence explain(const Evidence *evidence, const Shares *shares, Bound bound)
{
    static const char *const openings[BOUND_COUNT] = {
        [BOUND_CUBE] = "the cube: its arithmetic sets",
        [BOUND_VECTOR] = "the vector unit: its arithmetic sets",
        [BOUND_HBM] = "HBM: its traffic sets",
        [BOUND_L2] = "L2: the transfers that it slows set",
        [BOUND_TRANSFERS] = "each core's own transfers: they set",
        [BOUND_OVERLAP] = "single buffering: pipes that take turns cost",
        [BOUND_IMBALANCE] = "load imbalance: idle cores cost",
        [BOUND_DEPENDENCIES] = "dependencies: waiting for other tasks costs",
        [BOUND_ISSUE] = "the scalar unit: issuing short instructions takes",
        [BOUND_SCALAR] = "the scalar unit: its loops over indices or elements set",
        [BOUND_ARGUMENTS] = "the tasks' arguments: fetching them takes",
        [BOUND_CODE_FETCH] = "the instruction cache: fetching code takes",
        [BOUND_WRITE_QUEUE] = "short writes: their turns at a line of L2 take",
        [BOUND_DISPATCH] = "dispatch: waiting for the AICPU takes",
        [BOUND_STITCH] = "stitching: waiting for stitch windows takes",
        [BOUND_LAUNCH] = "the launch: starting and ending the kernel takes",
        [BOUND_LINK] = "the links between chips: by our estimate, collectives take",
    };
    const LabelEvidence *label = shares->most[bound].label;
    const ShortText where = label && *label->name && evidence->labels.count > 1
                                ? short_printf(", most in %s", label_title(label).text)
                                : (ShortText){""};
    const bool has_two_buffers = bound == BOUND_OVERLAP && label &&
                                 evidence_is_compiled(evidence) &&
                                 !label_figure(evidence, label, "single_buffered");
    const char *opening =
        has_two_buffers ? "poor overlap: pipes that take turns cost" : openings[bound];
    return sentence_printf("Bound by %s %s of the run%s%s", opening,
                           share_text(evidence, shares->cycles[bound]).text, where.text,
                           label ? aside(label, bound).text : "");
}

Verdict verdict_of(const Evidence *evidence)
{
    const Shares shares = share_out(evidence);
    Verdict verdict = {.cycles = evidence->cycles,
                       .bound = largest_share(&shares),
                       .roofline = roofline_of(evidence)};
    memcpy(verdict.spent, evidence->spent, sizeof verdict.spent);
    verdict.reason = explain(evidence, &shares, verdict.bound);
    return verdict;
}

bool verdict_read(Store *store, int64_t run_id, Verdict *verdict, Diag *diag)
{
    Evidence evidence;
    const bool ok = evidence_read(store, run_id, &evidence, diag);
    *verdict = ok ? verdict_of(&evidence) : (Verdict){0};
    evidence_free(&evidence);
    return ok;
}

// Takes the part with the largest size out of `parts`; SPENT_COUNT if none reaches `least`.
static Spent take_largest(int64_t parts[SPENT_COUNT], int64_t least, int64_t *cycles)
{
    Spent largest = 0;
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        if (llabs(parts[spent]) > llabs(parts[largest]))
            largest = spent;
    *cycles = parts[largest];
    parts[largest] = 0;
    return llabs(*cycles) >= max_i64(1, least) ? largest : SPENT_COUNT;
}

static void print_path(FILE *out, const Verdict *verdict)
{
    enum { MAX_PARTS = 5 };
    int64_t parts[SPENT_COUNT];
    memcpy(parts, verdict->spent, sizeof parts);
    fputs("Critical path:", out);
    for (int i = 0; i < MAX_PARTS; i++) {
        int64_t cycles = 0;
        const Spent spent = take_largest(parts, verdict->cycles / 100, &cycles);
        if (spent == SPENT_COUNT)
            break;
        fprintf(out, "%s %s %.0f%%", i ? "," : "", spent_names[spent],
                100 * (double)cycles / (double)verdict->cycles);
    }
    fputs(".\n", out);
}

void verdict_print(FILE *out, const Verdict *verdict, int indent, bool colour)
{
    const char *bold = colour ? "\033[1m" : "", *plain = colour ? "\033[0m" : "";
    fprintf(out, "%*s%s%s.%s\n", indent, "", bold, verdict->reason.text, plain);
    fprintf(out, "%*s%s.\n%*s", indent, "", verdict->roofline.sentence.text, indent, "");
    print_path(out, verdict);
}

static const char *preposition(Spent spent)
{
    if (spent == SPENT_L2 || spent == SPENT_HBM)
        return "";
    return spent == SPENT_CUBE || spent == SPENT_VECTOR || spent == SPENT_LAUNCH ? "on the "
                                                                                 : "on ";
}

Sentence verdict_difference(const Verdict *run, const Verdict *baseline)
{
    enum { MAX_PARTS = 3 };
    int64_t parts[SPENT_COUNT];
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        parts[spent] = run->spent[spent] - baseline->spent[spent];
    ShortText clauses[MAX_PARTS];
    int count = 0;
    for (int64_t least = 0, cycles = 0; count < MAX_PARTS; count++) {
        const Spent spent = take_largest(parts, least, &cycles);
        if (spent == SPENT_COUNT)
            break;
        least = max_i64(least, llabs(cycles) / 10);
        clauses[count] = short_printf("%s %s%s %s%s", count_text(llabs(cycles)).text,
                                      cycles < 0 ? "fewer" : "more", count ? "" : " cycles",
                                      preposition(spent), spent_names[spent]);
    }
    Sentence sentence = {"its critical path is spent alike"};
    for (int i = 0; i < count; i++)
        sentence = sentence_printf("%s%s %s", i ? sentence.text : "it spends",
                                   i == 0          ? ""
                                   : i + 1 < count ? ","
                                                   : " and",
                                   clauses[i].text);
    return sentence;
}
