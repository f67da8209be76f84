#include "reports/verdict/finding.h"

#include "reports/verdict/edits.h"

#include <stdarg.h>
#include <stdio.h>

// A finding with a smaller share of the run at stake is not worth a user's time.
enum { NOTABLE_PERCENT = 5 };

Sentence sentence_printf(const char *format, ...)
{
    Sentence sentence;
    va_list args;
    va_start(args, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, args);
    va_end(args);
    return sentence;
}

void finding_append_flags(Text *flags, const Finding *finding)
{
    for (size_t i = 0; i < finding->setting_count; i++) {
        text_printf(flags, "%s-D ", i ? " " : "");
        shell_quote(flags, finding->settings[i].text);
    }
}

void finding_suggest(const Evidence *evidence, Finding *finding, const char *name,
                     const char *scope, const char *value)
{
    const ShortText setting = short_printf("%s%s%s=%s", name, *scope ? "." : "", scope, value);
    const bool is_whole = strlen(setting.text) + 1 < sizeof setting.text;
    if (*value && is_whole && evidence_is_compiled(evidence))
        finding->settings[finding->setting_count++] = setting;
}

void finding_write_edits(const Evidence *evidence, Finding *finding)
{
    Settings settings = {0};
    Text lines = {0};
    for (size_t i = 0; i < finding->setting_count; i++)
        settings_assign(&settings, finding->settings[i].text, NO_SITE, &(Diag){0});
    edits_append(&evidence->controls, &settings, &lines);
    if (lines.count < sizeof finding->edits)
        memcpy(finding->edits, text_string(&lines), lines.count + 1);
    VEC_FREE(&lines);
    settings_free(&settings);
}

static bool change_one_setting(const Finding *a, const Finding *b)
{
    for (size_t i = 0; i < a->setting_count; i++) {
        const size_t name_bytes = strcspn(a->settings[i].text, "=") + 1;
        for (size_t j = 0; j < b->setting_count; j++)
            if (strncmp(a->settings[i].text, b->settings[j].text, name_bytes) == 0)
                return true;
    }
    return false;
}

void shortlist_offer(const Evidence *evidence, Shortlist *list, const Finding *finding)
{
    if (finding->cycles <= evidence->cycles / 100 * NOTABLE_PERCENT)
        return;
    Finding *kept = list->items;
    size_t at = 0; // It would take this place.
    while (at < list->count && at + 1 < MAX_FINDINGS && !change_one_setting(&kept[at], finding))
        at++;
    if (at == list->count)
        list->count++;
    else if (kept[at].cycles >= finding->cycles)
        return;
    for (; at > 0 && kept[at - 1].cycles < finding->cycles; at--)
        kept[at] = kept[at - 1];
    kept[at] = *finding;
}
