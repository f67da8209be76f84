// These load a chip from its file, override its figures, and print it.
#pragma once

#include "isa/chip/figures.h"

enum { CHIP_FORMAT_VERSION = 1 };

// Loads a bundled chip by name or a chip file by path, then applies the SECTION.KEY figures among
// `settings`, which may be NULL. A setting in one of the chip's sections must name a figure; others
// are ignored.
bool chip_load(Chip *chip, const char *name, const Settings *settings, Diag *diag);

// Applies more figures to a chip, as chip_load does. A zeroed chip with a name may be given them
// all, but for those that have a default: that is how a saved program gets its chip back.
bool chip_apply(Chip *chip, const Settings *settings, Diag *diag);

// Returns the bundled chips' names in order, then an empty text.
ShortText chip_bundled_name(size_t index);
bool chip_is_bundled(const char *name);

// Appends a complete chip file, with each figure's meaning and source.
void chip_print(const Chip *chip, Text *text);
