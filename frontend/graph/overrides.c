#include "frontend/graph/overrides.h"

#include <inttypes.h>

const char *const override_prefixes[OVERRIDE_KIND_COUNT] = {
    [OVERRIDE_CUBE_TILE] = "cube_tile", [OVERRIDE_VEC_TILE] = "vec_tile",
    [OVERRIDE_OPTION] = "opt",          [OVERRIDE_CACHE] = "cache",
    [OVERRIDE_TOLERANCE] = "tol",       [OVERRIDE_UNROLL] = "unroll",
};

// What follows the first dot, or NULL.
static const char *after_dot(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : NULL;
}

// Only tiles stand without a dot, which leaves the other prefixes free for parameters.
static OverrideKind kind_of(const char *name)
{
    for (OverrideKind kind = 0; kind < OVERRIDE_KIND_COUNT; kind++) {
        const char *rest = text_after(name, override_prefixes[kind]);
        if (rest && (*rest == '.' || (*rest == '\0' && kind <= OVERRIDE_VEC_TILE)))
            return kind;
    }
    return OVERRIDE_KIND_COUNT;
}

bool is_override_name(const char *name)
{
    return kind_of(name) != OVERRIDE_KIND_COUNT;
}

static bool parse_option(Override *override, Diag *diag)
{
    const Setting *setting = override->setting;
    const char *rest = override->target;
    const ShortText name = short_printf("%.*s", (int)strcspn(rest, "."), rest);
    override->target = after_dot(rest);
    if (!option_find(name.text, &override->option, setting->origin, diag))
        return false;
    const OptionInfo *info = &option_table[override->option];
    if (info->is_merge_map && text_equal_any_case(setting->text, "auto"))
        return true;
    return setting_integer(setting, info->low, info->high, &override->option_value, diag);
}

static bool parse_cache(Override *override, Diag *diag)
{
    size_t index = 0;
    if (!setting_choice(override->setting, cache_policy_names, CACHE_POLICY_COUNT, &index, diag))
        return false;
    override->cache = (CachePolicy)index;
    return true;
}

static bool parse_tolerance(Override *override, Diag *diag)
{
    const Setting *setting = override->setting;
    return setting_real(setting, &override->tolerance, diag) &&
           (override->tolerance >= 0 ||
            diag_invalid(diag, setting->origin, "%s=%s: a tolerance cannot be negative",
                         setting->name, setting->text));
}

bool override_parse(const Setting *setting, Override *override, Diag *diag)
{
    *override = (Override){
        .setting = setting, .kind = kind_of(setting->name), .target = after_dot(setting->name)};
    switch (override->kind) {
    case OVERRIDE_CUBE_TILE:
        return cube_tile_parse(setting->text, &override->cube_tile, setting->origin, diag);
    case OVERRIDE_VEC_TILE:
        return vec_tile_parse(setting->text, &override->vec_tile, setting->origin, diag);
    case OVERRIDE_OPTION:
        return parse_option(override, diag);
    case OVERRIDE_CACHE:
        return parse_cache(override, diag);
    case OVERRIDE_UNROLL:
        return setting_integer(setting, 1, INT32_MAX, &override->unroll, diag);
    default:
        return parse_tolerance(override, diag);
    }
}

ShortText override_text(const Override *override)
{
    switch (override->kind) {
    case OVERRIDE_CUBE_TILE:
        return cube_tile_text(&override->cube_tile);
    case OVERRIDE_VEC_TILE:
        return vec_tile_text(&override->vec_tile);
    case OVERRIDE_OPTION:
        return short_printf("%" PRId64, override->option_value);
    case OVERRIDE_UNROLL:
        return short_printf("%" PRId64, override->unroll);
    case OVERRIDE_CACHE:
        return short_printf("%s", cache_policy_names[override->cache]);
    default:
        return real_text(override->tolerance);
    }
}

// A looser figure loosens the bulk rule too, which would otherwise fail the output regardless.
void override_tolerance(Tolerance *tolerance, double figure)
{
    if (tolerance->elementwise) {
        tolerance->rtol = tolerance->rtol > 0 ? figure : 0;
        tolerance->atol = figure;
        tolerance->only_where_rounded = false;
        return;
    }
    if (figure > tolerance->tol && figure > tolerance->eps)
        tolerance->eps = figure;
    tolerance->tol = figure;
}
