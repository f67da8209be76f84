#include "reports/verdict/finding.h"

#include "base/arith.h"
#include "reports/format/run_command.h"
#include "reports/verdict/edits.h"

#include <stdarg.h>
#include <stdio.h>

const char *const finding_kind_names[FINDING_KIND_COUNT] = {
    [FINDING_IDLE_CORES] = "idle_cores",
    [FINDING_SINGLE_BUFFER] = "single_buffer",
    [FINDING_SMALL_TILES] = "small_tiles",
    [FINDING_REREAD] = "reread",
    [FINDING_LOST_HANDOFFS] = "lost_handoffs",
    [FINDING_LARGE_WORKSPACE] = "large_workspace",
    [FINDING_SHORT_ROWS] = "short_rows",
    [FINDING_SMALL_TASKS] = "small_tasks",
    [FINDING_STITCH_WINDOW] = "stitch_window",
    [FINDING_RUNTIME] = "runtime",
    [FINDING_SCALAR_LOOPS] = "scalar_loops",
    [FINDING_COPIES] = "copies",
    [FINDING_LONG_CODE] = "long_code",
    [FINDING_QUEUED_WRITES] = "queued_writes",
    [FINDING_COLUMNS] = "columns",
    [FINDING_FIRST_WINDOW] = "first_window",
};

Sentence sentence_printf(const char *format, ...)
{
    Sentence sentence;
    va_list args;
    va_start(args, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, args);
    va_end(args);
    return sentence;
}

const char *setting_label(const char *name)
{
    const char *option = text_after(name, "opt.");
    const char *dot = strchr(option ? option : name, '.');
    const bool takes_label =
        option || text_after(name, "cube_tile.") || text_after(name, "vec_tile.");
    return takes_label && dot ? dot + 1 : NULL;
}

void finding_suggest(const Evidence *evidence, Finding *finding, const char *name,
                     const char *scope, const char *value)
{
    char *whole_name = mem_printf("%s%s%s", name, *scope ? "." : "", scope);
    // The command line would read a name with = in it as a shorter one.
    if (*value && !strchr(scope, '=') && evidence_is_compiled(evidence))
        settings_set(&finding->settings, whole_name, value, NO_SITE);
    free(whole_name);
}

void finding_suggest_for_label(const Evidence *evidence, Finding *finding, const char *name,
                               const LabelEvidence *label, const char *value)
{
    Places places = controls_governing(&evidence->controls, name, label->name,
                                       label_text(evidence, label, "vec_tile"));
    VEC_EACH (place, &places)
        finding_suggest(evidence, finding, name, *place, value);
    // What a PyPTO kernel has not stated goes in its decorator, and so holds for all of it.
    if (places.count == 0)
        finding_suggest(evidence, finding, name, evidence_is_pypto(evidence) ? "" : label->name,
                        value);
    VEC_FREE(&places);
}

void finding_spell(const Evidence *evidence, Finding *finding)
{
    Text flags = {0};
    VEC_EACH (setting, &finding->settings.list)
        spell_setting(&flags, setting);
    if (flags.count)
        text_printf(&finding->flags, "%s", text_after(flags.items, " "));
    VEC_FREE(&flags);
    edits_append(&evidence->controls, &finding->settings, &finding->edits);
}

void findings_offer(Findings *findings, Finding finding)
{
    if (finding.cycles > 0)
        VEC_PUSH(findings, finding);
    else
        finding_free(&finding);
}

static int compare_stakes(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    if (a->cycles != b->cycles)
        return compare_i64(b->cycles, a->cycles);
    return a->kind != b->kind ? compare_i64(a->kind, b->kind)
                              : strcmp(a->evidence.text, b->evidence.text);
}

void findings_sort(Findings *findings)
{
    VEC_SORT(findings, compare_stakes);
}

void finding_free(Finding *finding)
{
    settings_free(&finding->settings);
    VEC_FREE(&finding->flags);
    VEC_FREE(&finding->edits);
}

void findings_free(Findings *findings)
{
    VEC_EACH (finding, findings)
        finding_free(finding);
    VEC_FREE(findings);
}
