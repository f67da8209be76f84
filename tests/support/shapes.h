// Seeded random shapes of the bundled operators, for holding `auto` to a search.
#pragma once

#include "base/settings.h"

// Returns the settings of a seed's `index`th shape, `kernel` among them. The caller frees them.
// Extents are drawn evenly on a log scale, and are as often round as ragged. Most simulate in a few
// milliseconds, and one in sixteen may be eight times as large.
Settings random_shape(uint64_t seed, uint64_t index);

// Spells them as the command line would. The caller frees the text.
char *shape_arguments(const Settings *settings);
