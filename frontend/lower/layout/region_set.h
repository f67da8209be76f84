// A set of regions from which those that overlap a given one can be taken without a look at the
// rest. All the regions that it may ever hold are known from the start.
#pragma once

#include "base/vec.h"
#include "frontend/lower/layout/region.h"

typedef struct RegionSet RegionSet;

// Returns an empty set. It borrows the regions, which have one rank and are known by their indices.
RegionSet *region_set_new(const Region *regions, uint32_t count);
void region_set_free(RegionSet *set);

void region_set_add(RegionSet *set, uint32_t index);

// Removes the members that overlap `region`, and appends their indices. It returns how many
// regions it compared, which is the measure of its work.
int64_t region_set_take_overlapping(RegionSet *set, const Region *region, IndexVec *taken);
