// From the settings that a user gave to every setting that a trace depends on.
#include "frontend/graph/overrides.h"
#include "frontend/lua/literal.h"

const KernelParam *kernel_find_param(const Kernel *kernel, const char *name)
{
    VEC_EACH (param, &kernel->params)
        if (text_equal(param->name, name))
            return param;
    return NULL;
}

static bool resolve_param(const KernelParam *param, const Setting *setting, Settings *resolved,
                          Diag *diag)
{
    Literal literal = {0};
    Text text = {0};
    const bool ok = literal_parse(&literal, param->type, setting, diag);
    if (ok) {
        literal_spell(&literal, &text);
        settings_set(resolved, setting->name, text_string(&text), setting->origin);
    }
    VEC_FREE(&text);
    literal_free(&literal);
    return ok;
}

static bool refuse_name(const Kernel *kernel, const Setting *setting, NameList foreign, Diag *diag)
{
    const char *dot = strchr(setting->name, '.');
    Suggestion suggestion = {.typed = setting->name};
    VEC_EACH (param, &kernel->params)
        suggestion_offer(&suggestion, param->name);
    for (size_t i = 0; i < foreign.count; i++)
        suggestion_offer(&suggestion, foreign.names[i]);
    for (OverrideKind kind = 0; kind < OVERRIDE_KIND_COUNT; kind++) {
        const ShortText name = short_printf("%s%s", override_prefixes[kind], dot ? dot : "");
        if (is_override_name(name.text))
            suggestion_offer(&suggestion, name.text);
    }
    for (Option option = 0; option < OPTION_COUNT; option++)
        suggestion_offer(&suggestion, short_printf("opt.%s", option_table[option].name).text);
    diag_invalid(diag, setting->origin, "'%s' is no setting, and no parameter of kernel '%s'",
                 setting->name, kernel->name);
    return suggestion_append(&suggestion, diag);
}

static bool passes_through(const char *name, NameList foreign)
{
    for (size_t i = 0; i < foreign.count; i++)
        if (text_equal(name, foreign.names[i]))
            return true;
    return text_equal(name, "case") || text_equal(name, "sched");
}

static bool resolve_one(const Kernel *kernel, const Setting *setting, NameList foreign,
                        Settings *resolved, Diag *diag)
{
    const KernelParam *param = kernel_find_param(kernel, setting->name);
    Override override;
    if (param)
        return resolve_param(param, setting, resolved, diag);
    if (passes_through(setting->name, foreign))
        settings_set(resolved, setting->name, setting->text, setting->origin);
    else if (!is_override_name(setting->name))
        return refuse_name(kernel, setting, foreign, diag);
    else if (override_parse(setting, &override, diag))
        settings_set(resolved, setting->name, override_text(&override).text, setting->origin);
    return diag_ok(diag);
}

static bool resolve_all(const Kernel *kernel, const Settings *settings, NameList foreign,
                        Settings *resolved, Diag *diag)
{
    VEC_EACH (setting, &settings->list)
        if (!resolve_one(kernel, setting, foreign, resolved, diag))
            return false;
    return true;
}

static bool resolve_case(const Kernel *kernel, const Setting *chosen, NameList foreign,
                         Settings *resolved, Diag *diag)
{
    Suggestion suggestion = {.typed = chosen->text};
    VEC_EACH (entry, &kernel->cases) {
        if (text_equal(entry->name, chosen->text))
            return resolve_all(kernel, &entry->settings, foreign, resolved, diag) ||
                   diag_append(diag, " (in case '%s')", entry->name);
        suggestion_offer(&suggestion, entry->name);
    }
    diag_invalid(diag, chosen->origin, "kernel '%s' has no case '%s'%s", kernel->name, chosen->text,
                 kernel->cases.count ? "" : ", nor any other");
    return suggestion_append(&suggestion, diag);
}

bool kernel_resolve(const Kernel *kernel, const Settings *given, NameList foreign,
                    Settings *resolved, Diag *diag)
{
    const Site in_file = {kernel->file, 0};
    VEC_EACH (param, &kernel->params)
        settings_set(resolved, param->name, param->text, in_file);
    settings_set(resolved, "sched", scheduler_names[kernel->scheduler], in_file);
    const Setting *chosen = settings_find(given, "case");
    return (!chosen || !chosen->text[0] || resolve_case(kernel, chosen, foreign, resolved, diag)) &&
           resolve_all(kernel, given, foreign, resolved, diag);
}
