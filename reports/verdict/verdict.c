#include "reports/verdict/verdict.h"

#include "base/arith.h"
#include "reports/format/table.h"
#include "reports/verdict/findings_label.h"
#include "reports/verdict/findings_run.h"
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

// Inputs cross HBM once, and so do the outputs that L2 cannot keep; a warm L2 saves some of both.
static int64_t compulsory_hbm_cycles(const Evidence *evidence)
{
    int64_t written_bytes = 0;
    for (size_t row = 0; row < evidence->tensors.rows.count; row++)
        if (!text_equal(tensor_text(evidence, row, "role"), "workspace"))
            written_bytes += min_i64(tensor_figure(evidence, row, "hbm_write_bytes"),
                                     tensor_figure(evidence, row, "size_bytes"));
    return hbm_cycles_for(evidence,
                          min_i64(evidence_total(evidence, "distinct_input_bytes"),
                                  evidence_total(evidence, "hbm_read_bytes")),
                          written_bytes);
}

static void find_roofline(const Evidence *evidence, Verdict *verdict)
{
    static const char *const roofs[] = {
        [BOUND_CUBE] = "the cubes at their peak",
        [BOUND_VECTOR] = "the vector units kept busy",
        [BOUND_HBM] = "each byte crossing HBM once",
    };
    const int64_t floors[] = {
        [BOUND_CUBE] =
            evidence_total(evidence, "peak_cube_cycles") / max_i64(1, evidence->cores[UNIT_CUBE]),
        [BOUND_VECTOR] = evidence->vector_work_cycles / max_i64(1, evidence->cores[UNIT_VECTOR]),
        [BOUND_HBM] = compulsory_hbm_cycles(evidence),
    };
    for (Bound roof = 0; roof < COUNT_OF(floors); roof++)
        if (floors[roof] > floors[verdict->roof])
            verdict->roof = roof;
    verdict->roofline_cycles = max_i64(1, floors[verdict->roof]);
    const double factor = (double)evidence->cycles / (double)verdict->roofline_cycles;
    verdict->roofline =
        sentence_printf("%sx the roofline of %s cycles (%s)",
                        short_printf("%.*f", factor < 10 ? 2 : 0, factor).text,
                        count_text(verdict->roofline_cycles).text, roofs[verdict->roof]);
}

static void choose_findings(const Evidence *evidence, Verdict *verdict)
{
    Shortlist list = {0};
    VEC_EACH (label, &evidence->labels)
        findings_offer_for_label(evidence, label, &list);
    findings_offer_for_run(evidence, &list);
    for (size_t i = 0; i < list.count; i++)
        finding_write_edits(evidence, &list.items[i]);
    verdict->finding_count = list.count;
    memcpy(verdict->findings, list.items, sizeof verdict->findings);
}

bool verdict_read(Store *store, int64_t run_id, Verdict *verdict, Diag *diag)
{
    *verdict = (Verdict){0};
    Evidence evidence;
    const bool ok = evidence_read(store, run_id, &evidence, diag);
    if (ok) {
        const Shares shares = share_out(&evidence);
        verdict->cycles = evidence.cycles;
        memcpy(verdict->spent, evidence.spent, sizeof verdict->spent);
        verdict->bound = largest_share(&shares);
        verdict->reason = explain(&evidence, &shares, verdict->bound);
        find_roofline(&evidence, verdict);
        if (!evidence.is_sequence) // Its operators take their own settings, when they run alone.
            choose_findings(&evidence, verdict);
    }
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
    fprintf(out, "%*s%s.\n%*s", indent, "", verdict->roofline.text, indent, "");
    print_path(out, verdict);
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        fprintf(out, "%*s%zu. %s.\n", indent, "", i + 1, finding->evidence.text);
        Text flags = {0};
        if (!*finding->edits)
            finding_append_flags(&flags, finding);
        const char *lead_in = flags.count ? ": try " : *finding->edits ? ":" : ".";
        fprintf(out, "%*s   %s%s%s%s%s\n", indent, "", finding->advice.text, lead_in, bold,
                text_string(&flags), plain);
        for (const char *line = finding->edits; *line; line = strchr(line, '\n') + 1)
            fprintf(out, "%*s     %s%.*s%s\n", indent, "", bold, (int)strcspn(line, "\n"), line,
                    plain);
        VEC_FREE(&flags);
    }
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
