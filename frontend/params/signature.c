#include "frontend/params/signature.h"

#include "base/name_listing.h"
#include "frontend/graph/overrides.h"

const KernelParam *signature_find_param(const Signature *signature, const char *name)
{
    VEC_EACH (param, &signature->params)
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

static bool refuse_name(const Signature *signature, const Setting *setting, NameList foreign,
                        Diag *diag)
{
    const char *dot = strchr(setting->name, '.');
    Suggestion suggestion = {.typed = setting->name};
    VEC_EACH (param, &signature->params)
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
                 setting->name, signature->name);
    NameListing params = {0};
    if (!suggestion.nearest.text[0])
        VEC_EACH (param, &signature->params)
            listing_add(&params, param->name);
    listing_append(&params, "; its parameters are ", diag);
    return suggestion_append(&suggestion, diag);
}

static bool passes_through(const char *name, NameList foreign)
{
    for (size_t i = 0; i < foreign.count; i++)
        if (text_equal(name, foreign.names[i]))
            return true;
    return text_equal(name, "case") || text_equal(name, "sched");
}

static bool resolve_one(const Signature *signature, const Setting *setting, NameList foreign,
                        Settings *resolved, Diag *diag)
{
    const KernelParam *param = signature_find_param(signature, setting->name);
    Override override;
    if (param)
        return resolve_param(param, setting, resolved, diag);
    if (passes_through(setting->name, foreign))
        settings_set(resolved, setting->name, setting->text, setting->origin);
    else if (!is_override_name(setting->name))
        return refuse_name(signature, setting, foreign, diag);
    else if (override_parse(setting, &override, diag))
        settings_set(resolved, setting->name, override_text(&override).text, setting->origin);
    return diag_ok(diag);
}

static bool resolve_all(const Signature *signature, const Settings *settings, NameList foreign,
                        Settings *resolved, Diag *diag)
{
    VEC_EACH (setting, &settings->list)
        if (!resolve_one(signature, setting, foreign, resolved, diag))
            return false;
    return true;
}

static bool resolve_case(const Signature *signature, const Setting *chosen, NameList foreign,
                         Settings *resolved, Diag *diag)
{
    Suggestion suggestion = {.typed = chosen->text};
    VEC_EACH (entry, &signature->cases) {
        if (text_equal(entry->name, chosen->text))
            return resolve_all(signature, &entry->settings, foreign, resolved, diag) ||
                   diag_append(diag, " (in case '%s')", entry->name);
        suggestion_offer(&suggestion, entry->name);
    }
    diag_invalid(diag, chosen->origin, "kernel '%s' has no case '%s'%s", signature->name,
                 chosen->text, signature->cases.count ? "" : ", nor any other");
    NameListing cases = {0};
    VEC_EACH (entry, &signature->cases)
        listing_add(&cases, entry->name);
    listing_append(&cases, "; its cases are ", diag);
    return suggestion_append(&suggestion, diag);
}

bool signature_resolve(const Signature *signature, const Settings *given, NameList foreign,
                       Settings *resolved, Diag *diag)
{
    const Site in_file = {signature->file, 0};
    VEC_EACH (param, &signature->params)
        settings_set(resolved, param->name, param->text, in_file);
    settings_set(resolved, "sched", scheduler_names[signature->scheduler], in_file);
    const Setting *chosen = settings_find(given, "case");
    return (!chosen || !chosen->text[0] ||
            resolve_case(signature, chosen, foreign, resolved, diag)) &&
           resolve_all(signature, given, foreign, resolved, diag);
}

void signature_free(Signature *signature)
{
    VEC_EACH (entry, &signature->cases)
        settings_free(&entry->settings);
    VEC_FREE(&signature->params);
    VEC_FREE(&signature->cases);
    VEC_FREE(&signature->space);
}
