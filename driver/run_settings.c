// The settings that belong to a run, not to its kernel; and those that a saved program can take.
#include "driver/run_state.h"
#include "frontend/graph/overrides.h"
#include "traces/sweeps.h"

#include <inttypes.h>

static const char *const own_names[] = {"kernel", "case", "chip", "sched", "l2", "seed", "inputs"};
static const char *const l2_names[] = {"cold", "warm"};

bool is_common_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_names); i++)
        if (text_equal(name, own_names[i]))
            return true;
    return is_override_name(name) || chip_find_figure(name) != NO_INDEX;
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
        VEC_PUSH(&names, metric_table[metric].name);
    return with_own_names(&names, arena);
}

// Ours, and the chip's figures.
static NameList foreign_names(Arena *arena)
{
    Names names = {0};
    for (size_t i = 0; i < chip_figure_count(); i++)
        VEC_PUSH(&names, chip_figure_name(i));
    return with_own_names(&names, arena);
}

// These come first, so that they lead every listing of the run's settings.
static void set_defaults(Run *run, const char *chip, Scheduler scheduler)
{
    const char *case_name = settings_text(&run->given, "case", NULL);
    settings_set(&run->resolved, "kernel", settings_text(&run->given, "kernel", ""), NO_SITE);
    if (case_name)
        settings_set(&run->resolved, "case", case_name, NO_SITE);
    settings_set(&run->resolved, "chip", chip, NO_SITE);
    settings_set(&run->resolved, "sched", scheduler_names[scheduler], NO_SITE);
    settings_set(&run->resolved, "l2", l2_names[0], NO_SITE);
    settings_set(&run->resolved, "seed", "0", NO_SITE);
}

// Reads them, and respells them in the one way that the key knows.
static bool read_own_settings(Run *run, Diag *diag)
{
    Settings *settings = &run->resolved;
    size_t scheduler = 0;
    size_t l2 = 0;
    int64_t seed = 0;
    if (!setting_choice(settings_find(settings, "sched"), scheduler_names, SCHED_COUNT, &scheduler,
                        diag) ||
        !setting_choice(settings_find(settings, "l2"), l2_names, COUNT_OF(l2_names), &l2, diag) ||
        !setting_integer(settings_find(settings, "seed"), 0, INT64_MAX, &seed, diag))
        return false;
    run->scheduler = (Scheduler)scheduler;
    run->warm_l2 = l2 == 1;
    run->seed = (uint64_t)seed;
    settings_set(settings, "sched", scheduler_names[scheduler],
                 settings_find(settings, "sched")->origin);
    settings_set(settings, "l2", l2_names[l2], NO_SITE);
    settings_set(settings, "seed", short_printf("%" PRId64, seed).text, NO_SITE);
    if (text_equal_any_case(settings_text(settings, "chip", ""), run->chip.name))
        settings_set(settings, "chip", run->chip.name, NO_SITE);
    return true;
}

bool resolve_kernel_settings(Run *run, const Kernel *kernel, Diag *diag)
{
    set_defaults(run, DEFAULT_CHIP, kernel->signature.scheduler);
    return signature_resolve(&kernel->signature, &run->given, foreign_names(&run->arena),
                             &run->resolved, diag) &&
           (run->is_reopened || chip_load(&run->chip, settings_text(&run->resolved, "chip", ""),
                                          &run->resolved, diag)) &&
           read_own_settings(run, diag);
}

static bool refuse_recompiling(const Setting *setting, Diag *diag)
{
    return diag_invalid(diag, setting->origin,
                        "%s=%s needs recompiling, and a .casm file is compiled already: emit the "
                        "kernel again with this setting",
                        setting->name, setting->text);
}

static bool screen_program_setting(const Setting *setting, NameList known, Diag *diag)
{
    const char *name = setting->name;
    if (text_equal(name, "case"))
        return refuse_recompiling(setting, diag);
    if (is_override_name(name))
        return true;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < known.count; i++) {
        if (text_equal(name, known.names[i]))
            return true;
        suggestion_offer(&suggestion, known.names[i]);
    }
    diag_invalid(diag, setting->origin,
                 "a .casm file has no setting '%s' (a kernel parameter needs recompiling: emit the "
                 "kernel again)",
                 name);
    return suggestion_append(&suggestion, diag);
}

bool screen_program_settings(const Settings *given, Diag *diag)
{
    Arena arena = {0};
    const NameList known = foreign_names(&arena);
    bool ok = true;
    VEC_EACH (setting, &given->list)
        ok = ok && screen_program_setting(setting, known, diag);
    arena_free(&arena);
    return ok;
}

static Tensor *find_tensor(Program *program, const char *name, const Setting *setting, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    VEC_EACH (tensor, &program->tensors) {
        if (text_equal(tensor->name, name))
            return tensor;
        suggestion_offer(&suggestion, tensor->name);
    }
    diag_invalid(diag, setting->origin, "%s: the program has no tensor '%s'", setting->name, name);
    suggestion_append(&suggestion, diag);
    return NULL;
}

static bool apply_override(Run *run, const Setting *setting, Diag *diag)
{
    Override override;
    if (!override_parse(setting, &override, diag))
        return false;
    if (!override_targets_tensor(&override))
        return refuse_recompiling(setting, diag);
    Tensor *tensor = find_tensor(run->program, override.target, setting, diag);
    if (!tensor)
        return false;
    if (override.kind == OVERRIDE_CACHE)
        tensor->cache = override.cache;
    else
        override_tolerance(&tensor->tolerance, override.tolerance);
    settings_set(&run->resolved, setting->name, override_text(&override).text, NO_SITE);
    return true;
}

bool resolve_program_settings(Run *run, Diag *diag)
{
    Program *program = run->program;
    if (run->is_reopened)
        program->chip = run->chip;
    run->chip = program->chip;
    set_defaults(run, run->chip.name, program->scheduler);
    settings_merge(&run->resolved, &run->given);
    if (!read_own_settings(run, diag))
        return false;
    // The AICPU schedulers run the same programs; the static one needs its own.
    if ((run->scheduler == SCHED_STATIC) != (program->scheduler == SCHED_STATIC))
        return refuse_recompiling(settings_find(&run->resolved, "sched"), diag);
    program->scheduler = run->scheduler;
    VEC_EACH (setting, &run->given.list)
        if (is_override_name(setting->name) && !apply_override(run, setting, diag))
            return false;
    return true;
}
