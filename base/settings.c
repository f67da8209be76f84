#include "base/settings.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static Setting *find(const Settings *settings, const char *name)
{
    VEC_EACH (setting, &settings->list)
        if (setting->name[0] == name[0] && text_equal(setting->name, name))
            return setting;
    return NULL;
}

void settings_set(Settings *settings, const char *name, const char *text, Site origin)
{
    Setting *setting = find(settings, name);
    if (!setting) {
        VEC_PUSH(&settings->list, (Setting){.name = arena_string(&settings->strings, name)});
        setting = &VEC_LAST(&settings->list);
    }
    setting->text = arena_string(&settings->strings, text);
    setting->origin.file = origin.file ? arena_string(&settings->strings, origin.file) : NULL;
    setting->origin.line = origin.line;
}

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

bool settings_assign(Settings *settings, const char *assignment, Site origin, Diag *diag)
{
    char *copy = mem_string(assignment);
    char *text = copy;
    const char *name = trim(strsep(&text, "="));
    const bool ok = text && *name && *trim(text);
    if (ok)
        settings_set(settings, name, trim(text), origin);
    else
        diag_invalid(diag, origin, "'%s' is not a setting: write NAME=VALUE, as in m=4096",
                     assignment);
    free(copy);
    return ok;
}

void settings_merge(Settings *settings, const Settings *overrides)
{
    VEC_EACH (setting, &overrides->list)
        settings_set(settings, setting->name, setting->text, setting->origin);
}

const Setting *settings_find(const Settings *settings, const char *name)
{
    return find(settings, name);
}

const char *settings_text(const Settings *settings, const char *name, const char *fallback)
{
    const Setting *setting = find(settings, name);
    return setting ? setting->text : fallback;
}

static bool refuse(const Setting *setting, const char *expected, Diag *diag)
{
    return diag_invalid(diag, setting->origin, "%s=%.200s: expected %s", setting->name,
                        setting->text, expected);
}

bool setting_integer(const Setting *setting, int64_t low, int64_t high, int64_t *value, Diag *diag)
{
    int64_t parsed = 0;
    if (parse_integer(setting->text, &parsed) && parsed >= low && parsed <= high) {
        *value = parsed;
        return true;
    }
    ShortText expected = {"a whole number below 2^63"};
    if (high != INT64_MAX)
        expected = short_printf("a whole number from %" PRId64 " to %" PRId64, low, high);
    else if (low != INT64_MIN)
        expected = short_printf("a whole number, at least %" PRId64 " and below 2^63", low);
    return refuse(setting, expected.text, diag);
}

bool setting_real(const Setting *setting, double *value, Diag *diag)
{
    double parsed = 0;
    if (!parse_real(setting->text, &parsed) || !isfinite(parsed))
        return refuse(setting, "a finite number, such as 0.5 or 1e-3", diag);
    *value = parsed;
    return true;
}

bool setting_choice(const Setting *setting, const char *const *names, size_t count, size_t *index,
                    Diag *diag)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal_any_case(setting->text, names[i])) {
            *index = i;
            return true;
        }
    }
    if (!diag_ok(diag))
        return false;
    Suggestion suggestion = {.typed = setting->text};
    refuse(setting, "one of", diag);
    for (size_t i = 0; i < count; i++) {
        diag_append(diag, "%s %s", i ? "," : "", names[i]);
        suggestion_offer(&suggestion, names[i]);
    }
    return suggestion_append(&suggestion, diag);
}

void settings_free(Settings *settings)
{
    VEC_FREE(&settings->list);
    arena_free(&settings->strings);
}
