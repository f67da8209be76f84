// Access to a chip's figures by index, for the code that reads chip files.
#pragma once

#include "isa/chip/chip.h"

double figure_value(const Chip *chip, size_t index);

// Sets the figure from the setting's text, if that is a number in its range.
bool figure_read(Chip *chip, size_t index, const Setting *setting, Diag *diag);
