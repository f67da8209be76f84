// The code that reads chip files reaches a chip's figures by index, through these.
#pragma once

#include "isa/chip/chip.h"

double figure_value(const Chip *chip, size_t index);

// Returns false if the figure has no default.
bool figure_take_default(Chip *chip, size_t index);

// Sets the figure from the setting's text, if that is a number in its range.
bool figure_read(Chip *chip, size_t index, const Setting *setting, Diag *diag);
