// A configuration is a flat list of names and their text. Each module reads its own names.
#pragma once

#include "base/vec.h"

typedef struct {
    const char *name;
    const char *text;
    Site origin; // a CSV row, a case in a kernel file, or NO_SITE for the command line
} Setting;

// Zero-initialise it. It owns all its strings, and keeps the order in which names were first set.
typedef struct {
    VEC(Setting) list;
    Arena strings;
} Settings;

// Adds a setting, or replaces the one of that name.
void settings_set(Settings *settings, const char *name, const char *text, Site origin);

// Reads NAME=VALUE.
bool settings_assign(Settings *settings, const char *assignment, Site origin, Diag *diag);

// Sets in `settings` everything that `overrides` holds.
void settings_merge(Settings *settings, const Settings *overrides);

// Returns NULL if the name is absent. The result lasts until the next change.
const Setting *settings_find(const Settings *settings, const char *name);
const char *settings_text(const Settings *settings, const char *name, const char *fallback);

// These report the setting's name, text and origin when it does not parse or is out of range.
// A real must be finite.
bool setting_integer(const Setting *setting, int64_t low, int64_t high, int64_t *value, Diag *diag);
bool setting_real(const Setting *setting, double *value, Diag *diag);
bool setting_choice(const Setting *setting, const char *const *names, size_t count, size_t *index,
                    Diag *diag);

void settings_free(Settings *settings);
