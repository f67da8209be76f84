#include "reports/verdict/advice.h"

#include "reports/format/table.h"
#include "reports/verdict/findings_label.h"
#include "reports/verdict/findings_run.h"
#include "reports/verdict/repeats.h"

enum {
    MAX_SHOWN = 3,
    MAX_PROPOSED = 8,
    // A finding needs this share of the run at stake to be worth a user's time, or a simulation's.
    SHOWN_PERCENT = 5,
    PROPOSED_PERCENT = 2,
    FASTER_PERCENT = 1, // A smaller gain is as likely to be the luck of one schedule.
};

static Findings find_all(const Evidence *evidence)
{
    Findings findings = {0};
    if (evidence->is_sequence) // Its operators take their own settings, when they run alone.
        return findings;
    VEC_EACH (label, &evidence->labels)
        findings_offer_for_label(evidence, label, &findings);
    findings_offer_for_run(evidence, &findings);
    findings_add_up(evidence, &findings);
    return findings;
}

static bool is_notable(const Evidence *evidence, const Finding *finding, int64_t percent)
{
    return finding->cycles > evidence->cycles / 100 * percent;
}

static bool shares_a_setting(const Findings *kept, const Finding *finding)
{
    VEC_EACH (other, kept)
        VEC_EACH (setting, &finding->settings.list)
            if (settings_find(&other->settings, setting->name))
                return true;
    return false;
}

static bool repeats_flags(const Findings *kept, const Finding *finding)
{
    VEC_EACH (other, kept)
        if (text_equal(text_string(&other->flags), text_string(&finding->flags)))
            return true;
    return false;
}

// Moves a finding out of the list that it lies in.
static void keep(Findings *kept, Finding *finding)
{
    finding->label = NULL;
    VEC_PUSH(kept, *finding);
    *finding = (Finding){0};
}

bool advice_propose(Store *store, int64_t run_id, Findings *findings, Diag *diag)
{
    *findings = (Findings){0};
    Evidence evidence;
    const bool ok = evidence_read(store, run_id, &evidence, diag);
    Findings all = ok ? find_all(&evidence) : (Findings){0};
    VEC_EACH (finding, &all) {
        if (findings->count == MAX_PROPOSED || !is_notable(&evidence, finding, PROPOSED_PERCENT))
            break;
        finding_spell(&evidence, finding);
        if (finding->flags.count && !repeats_flags(findings, finding))
            keep(findings, finding);
    }
    findings_free(&all);
    evidence_free(&evidence);
    return ok;
}

static Finding stored_finding(const Table *trials, size_t row)
{
    Finding finding = {
        .cycles = cell_integer(table_field(trials, row, "estimated_saving_cycles")),
        .evidence = sentence_printf("%s", cell_text(table_field(trials, row, "evidence"))),
        .advice = sentence_printf("%s", cell_text(table_field(trials, row, "advice"))),
        .simulated_cycles = cell_integer(table_field(trials, row, "cycles")),
    };
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (text_equal(finding_kind_names[kind], cell_text(table_field(trials, row, "kind"))))
            finding.kind = kind;
    text_printf(&finding.flags, "%s", cell_text(table_field(trials, row, "flags")));
    text_printf(&finding.edits, "%s", cell_text(table_field(trials, row, "edits")));
    return finding;
}

static Sentence simulated_basis(int64_t tried, int64_t failed, int64_t faster)
{
    if (tried == 1 && failed)
        return (Sentence){"One suggestion was tried, and could not be run; the store's table "
                          "`advice` says why"};
    if (tried == 1)
        return sentence_printf("One suggestion was simulated, and it was %s",
                               faster ? "faster" : "no faster");
    const ShortText count = faster ? count_text(faster) : (ShortText){"none"};
    const ShortText failures = short_printf(", and %lld could not be run", (long long)failed);
    return sentence_printf("Of %lld suggestions, each %s alone, %s %s faster%s", (long long)tried,
                           failed ? "tried" : "simulated", count.text, faster > 1 ? "were" : "was",
                           failed ? failures.text : "");
}

static bool read_simulated(Store *store, int64_t run_id, Advice *advice, Diag *diag)
{
    Table trials = {0};
    const bool ok =
        store_table(store, "SELECT * FROM advice WHERE run_id = ? ORDER BY cycles, position",
                    CELLS(integer_cell(run_id)), &trials, diag);
    int64_t faster = 0, failed = 0;
    for (size_t row = 0; row < trials.rows.count; row++) {
        const int64_t cycles = cell_integer(table_field(&trials, row, "cycles"));
        const bool is_faster = cycles && 100 * cycles <= (100 - FASTER_PERCENT) * advice->cycles;
        failed += cycles == 0;
        if (is_faster && faster++ < MAX_SHOWN)
            VEC_PUSH(&advice->findings, stored_finding(&trials, row));
    }
    advice->simulated_count = (int64_t)trials.rows.count;
    if (trials.rows.count)
        advice->basis = simulated_basis(advice->simulated_count, failed, faster);
    table_free(&trials);
    return ok;
}

static ShortText advising_command(const Evidence *evidence)
{
    if (!evidence_is_pypto(evidence))
        return (ShortText){"--advise"};
    return short_printf("`cubesim run run:%lld --advise`",
                        (long long)evidence_total(evidence, "run_id"));
}

// Tells whether --advise would have something to try.
static bool has_proposal(const Evidence *evidence, const Findings *findings)
{
    VEC_EACH (finding, findings)
        if (finding->settings.list.count && is_notable(evidence, finding, PROPOSED_PERCENT))
            return true;
    return false;
}

// Of two that change the same setting, only the one with more at stake is kept. Once suggestions
// have been simulated, only the findings that have none are left to add.
static void add_estimated(const Evidence *evidence, Advice *advice)
{
    Findings all = find_all(evidence), *shown = &advice->findings;
    if (!advice->simulated_count && has_proposal(evidence, &all))
        advice->basis = sentence_printf("Some settings may save a few percent; %s tries them",
                                        advising_command(evidence).text);
    const size_t limit = shown->count + MAX_SHOWN;
    VEC_EACH (finding, &all) {
        if (shown->count == limit || !is_notable(evidence, finding, SHOWN_PERCENT))
            break;
        const bool has_settings = finding->settings.list.count > 0;
        if ((has_settings && advice->simulated_count) || shares_a_setting(shown, finding))
            continue;
        if (has_settings)
            advice->basis = sentence_printf(
                "These suggestions are estimates that were not simulated; %s simulates them",
                advising_command(evidence).text);
        finding_spell(evidence, finding);
        keep(shown, finding);
    }
    findings_free(&all);
}

bool advice_of(const Evidence *evidence, Store *store, Advice *advice, Diag *diag)
{
    *advice =
        (Advice){.cycles = evidence->cycles, .clock_mhz = evidence_total(evidence, "clock_mhz")};
    const bool ok = read_simulated(store, evidence_total(evidence, "run_id"), advice, diag);
    add_estimated(evidence, advice);
    return ok;
}

bool advice_read(Store *store, int64_t run_id, Advice *advice, Diag *diag)
{
    *advice = (Advice){0};
    Evidence evidence;
    const bool ok =
        evidence_read(store, run_id, &evidence, diag) && advice_of(&evidence, store, advice, diag);
    evidence_free(&evidence);
    return ok;
}

Sentence advice_outcome(const Advice *advice, const Finding *finding)
{
    const double cycles = (double)finding->simulated_cycles;
    if (finding->simulated_cycles)
        return sentence_printf("Simulated: %.2f us, %s cycles, a speed-up of %.2fx",
                               cycles / (double)advice->clock_mhz,
                               count_text(finding->simulated_cycles).text,
                               (double)advice->cycles / cycles);
    return advice->simulated_count ? (Sentence){"Not simulated, since no setting makes this change"}
                                   : (Sentence){""};
}

void advice_print(FILE *out, const Advice *advice, int indent, bool colour)
{
    const char *bold = colour ? "\033[1m" : "", *plain = colour ? "\033[0m" : "";
    for (size_t i = 0; i < advice->findings.count; i++) {
        const Finding *finding = &advice->findings.items[i];
        const char *edits = text_string(&finding->edits);
        const char *flags = *edits ? "" : text_string(&finding->flags);
        const char *lead_in = *flags ? ": try " : *edits ? ":" : ".";
        fprintf(out, "%*s%zu. %s.\n", indent, "", i + 1, finding->evidence.text);
        fprintf(out, "%*s   %s%s%s%s%s\n", indent, "", finding->advice.text, lead_in, bold, flags,
                plain);
        while (*edits) {
            const int length = (int)strcspn(edits, "\n");
            fprintf(out, "%*s     %s%.*s%s\n", indent, "", bold, length, edits, plain);
            edits += length + (edits[length] == '\n');
        }
        const Sentence outcome = advice_outcome(advice, finding);
        if (*outcome.text)
            fprintf(out, "%*s   %s.\n", indent, "", outcome.text);
    }
    if (*advice->basis.text)
        fprintf(out, "%*s%s.\n", indent, "", advice->basis.text);
}
