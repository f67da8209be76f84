// An undefined element of A spoils its row of a product, and one of B its column, except where the
// other factor is zero.
#pragma once

#include "sim/values/undefined/marks.h"

void propagate_through_product(const MarkedInstr *mmad);
