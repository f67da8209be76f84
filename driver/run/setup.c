#include "driver/run/setup.h"

#include "frontend/graph/overrides.h"
#include "traces/sweeps.h"

#include <inttypes.h>

static const char *const own_names[] = {"kernel", "case", "chip", "sched", "l2", "seed", "inputs"};
static const char *const l2_names[] = {
    [L2_COLD] = "cold", [L2_WARM] = "warm", [L2_DIRTY] = "dirty"};

bool is_common_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_names); i++)
        if (text_equal(name, own_names[i]))
            return true;
    return is_override_name(name) || chip_find_figure(name) != NO_INDEX;
}

bool is_chip_setting(const char *name)
{
    return text_equal(name, "chip") || chip_find_figure(name) != NO_INDEX;
}

typedef VEC(const char *) Names;

// Frees `others`.
static NameList with_own_names(Names *others, Arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(own_names); i++)
        VEC_PUSH(others, own_names[i]);
    const NameList list = {arena_copy(arena, others->items, others->count, sizeof *others->items),
                           others->count};
    VEC_FREE(others);
    return list;
}

NameList reserved_names(Arena *arena)
{
    Names names = {0};
    for (const char *const *name = carried_columns; *name; name++)
        VEC_PUSH(&names, *name);
    VEC_PUSH(&names, "measured_*");
    for (const char *const *name = outcome_columns; *name; name++)
        VEC_PUSH(&names, *name);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!metric_yields(metric))
            VEC_PUSH(&names, metric_table[metric].name);
    return with_own_names(&names, arena);
}

NameList run_setting_names(Arena *arena)
{
    Names names = {0};
    for (size_t i = 0; i < chip_figure_count(); i++)
        VEC_PUSH(&names, chip_figure_name(i));
    return with_own_names(&names, arena);
}

// These are set first, so that they lead every listing of the run's settings.
static void set_defaults(Setup *setup, const Settings *given, const char *chip, Scheduler scheduler)
{
    Settings *resolved = &setup->resolved;
    const char *case_name = settings_text(given, "case", NULL);
    settings_merge(&setup->given, given);
    settings_set(resolved, "kernel", settings_text(given, "kernel", ""), NO_SITE);
    if (case_name)
        settings_set(resolved, "case", case_name, NO_SITE);
    settings_set(resolved, "chip", chip, NO_SITE);
    settings_set(resolved, "sched", scheduler_names[scheduler], NO_SITE);
    settings_set(resolved, "l2", l2_names[0], NO_SITE);
    settings_set(resolved, "seed", "0", NO_SITE);
}

// Each is also respelled in one way, so that equal runs get equal keys.
static bool read_own_settings(Setup *setup, Diag *diag)
{
    Settings *settings = &setup->resolved;
    size_t scheduler = 0;
    size_t l2 = 0;
    int64_t seed = 0;
    if (!setting_choice(settings_find(settings, "sched"), scheduler_names, SCHED_COUNT, &scheduler,
                        diag) ||
        !setting_choice(settings_find(settings, "l2"), l2_names, COUNT_OF(l2_names), &l2, diag) ||
        !setting_integer(settings_find(settings, "seed"), 0, INT64_MAX, &seed, diag))
        return false;
    setup->scheduler = (Scheduler)scheduler;
    setup->l2_start = (L2Start)l2;
    setup->seed = (uint64_t)seed;
    settings_set(settings, "sched", scheduler_names[scheduler],
                 settings_find(settings, "sched")->origin);
    settings_set(settings, "l2", l2_names[l2], NO_SITE);
    settings_set(settings, "seed", short_printf("%" PRId64, seed).text, NO_SITE);
    if (text_equal_any_case(settings_text(settings, "chip", ""), setup->chip.name))
        settings_set(settings, "chip", setup->chip.name, NO_SITE);
    return true;
}

static bool load_chip(Setup *setup, const Chip *chip, Diag *diag)
{
    const Settings *settings = &setup->resolved;
    if (!chip)
        return chip_load(&setup->chip, settings_text(settings, "chip", ""), settings, diag);
    setup->chip = *chip;
    return chip_apply(&setup->chip, settings, diag);
}

bool setup_for_kernel(Setup *setup, const Signature *signature, const Settings *given,
                      const Chip *chip, Diag *diag)
{
    Arena arena = {0};
    set_defaults(setup, given, DEFAULT_CHIP, signature->scheduler);
    const bool ok =
        signature_resolve(signature, given, run_setting_names(&arena), &setup->resolved, diag) &&
        load_chip(setup, chip, diag) && read_own_settings(setup, diag);
    arena_free(&arena);
    return ok;
}

bool setup_for_program(Setup *setup, const Program *program, const Settings *given, Diag *diag)
{
    setup->chip = program->chip;
    set_defaults(setup, given, program->chip.name, program->scheduler);
    settings_merge(&setup->resolved, given);
    return read_own_settings(setup, diag);
}

void setup_settle(Setup *setup, const Settings *settled)
{
    Settings given = {0};
    VEC_EACH (setting, &setup->given.list)
        if (!settings_find(settled, setting->name))
            settings_set(&given, setting->name, setting->text, setting->origin);
    settings_free(&setup->given);
    setup->given = given;
    settings_merge(&setup->resolved, settled);
}

void setup_free(Setup *setup)
{
    settings_free(&setup->given);
    settings_free(&setup->resolved);
    VEC_FREE(&setup->stored_inputs);
}
