// One NAME=VALUE, read as every kind of setting. A canonical spelling must read back as itself,
// since stored runs are repeated from it.
#include "driver/sweep/configs.h"
#include "frontend/graph/overrides.h"
#include "frontend/params/literal.h"
#include "tests/fuzz/harness.h"

#include <math.h>

static void read_as_scalars(const Setting *setting)
{
    Diag diags[3] = {0};
    int64_t integer = 0;
    double real = 0, again = 0;
    bool boolean = false;
    size_t index = 0;
    if (succeeded(setting_integer(setting, -5, INT64_MAX, &integer, &diags[0]), &diags[0]))
        assert(integer >= -5);
    if (succeeded(setting_real(setting, &real, &diags[1]), &diags[1]))
        assert(isfinite(real) && parse_real(real_text(real).text, &again) && again == real);
    if (parse_boolean(setting->text, &boolean))
        assert(*setting->text);
    succeeded(setting_choice(setting, scheduler_names, SCHED_COUNT, &index, &diags[2]), &diags[2]);
}

static bool respell(const Setting *setting, ParamType type, Text *spelling)
{
    Diag diag = {0};
    Literal literal = {0};
    const bool ok = succeeded(literal_parse(&literal, type, setting, &diag), &diag);
    if (ok)
        literal_spell(&literal, spelling);
    literal_free(&literal);
    return ok;
}

static void read_as_parameter(const Setting *setting, ParamType type)
{
    Text first = {0}, second = {0};
    if (respell(setting, type, &first)) {
        const Setting canonical = {setting->name, text_string(&first), NO_SITE};
        const bool ok = respell(&canonical, type, &second);
        assert(ok && text_equal(text_string(&first), text_string(&second)));
    }
    VEC_FREE(&first);
    VEC_FREE(&second);
}

static void read_as_override(const Setting *setting)
{
    Diag diag = {0};
    Override first, second;
    if (!succeeded(override_parse(setting, &first, &diag), &diag))
        return;
    const ShortText spelling = override_text(&first);
    const Setting canonical = {setting->name, spelling.text, NO_SITE};
    const bool ok = override_parse(&canonical, &second, &diag);
    assert(ok && text_equal(spelling.text, override_text(&second).text));
}

static void read_as_figure(const Settings *settings)
{
    static Chip bundled; // loading it would take most of each run
    Diag diag = {0};
    if (!bundled.name[0])
        chip_load(&bundled, "910B1", NULL, &diag);
    Chip chip = bundled;
    succeeded(chip_apply(&chip, settings, &diag), &diag);
}

static void read_as_axis(const Setting *setting)
{
    Diag diag = {0};
    Configs configs = {0};
    Settings grid = {0};
    settings_set(&grid, "m", setting->text, NO_SITE);
    if (succeeded(
            configs_open(&configs, &(ConfigsRequest){.kernel = NO_KERNEL, .grid = &grid}, &diag),
            &diag))
        configs_cells(&configs, configs.count - 1, &grid);
    settings_free(&grid);
    configs_free(&configs);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Text text = {0};
    Settings settings = {0};
    text_append(&text, (const char *)bytes, size_bytes);
    if (succeeded(settings_assign(&settings, text_string(&text), NO_SITE, &diag), &diag)) {
        const Setting *setting = settings.list.items;
        read_as_scalars(setting);
        read_as_axis(setting);
        for (ParamType type = 0; type <= PARAM_ANY; type++)
            read_as_parameter(setting, type);
        if (is_override_name(setting->name))
            read_as_override(setting);
        else if (strchr(setting->name, '.'))
            read_as_figure(&settings);
    }
    settings_free(&settings);
    VEC_FREE(&text);
}
