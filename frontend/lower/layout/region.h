// Boxes inside a shape, and the tiles that cover them.
#pragma once

#include "base/map.h"
#include "base/tensor/tensor.h"

// A region is a box inside a shape of equal rank.
typedef struct {
    int64_t origin[MAX_RANK];
    Shape extent;
} Region;

// Steps `tile` to the next box of `size` inside `bounds`, last axis first; boxes at the upper edges
// are short. Start from a zeroed tile. It returns false after the last.
bool region_next_tile(const Region *bounds, const Shape *size, Region *tile);

// Grows a region of `shape` to whole tiles of `size`.
Region region_round_out(const Region *region, const Shape *size, const Shape *shape);

// Returns the smallest region that holds both.
Region region_hull(const Region *a, const Region *b);

bool regions_overlap(const Region *a, const Region *b);
bool regions_equal(const Region *a, const Region *b);

// Returns the map's entry for a region of something that `owner` names.
uint32_t *region_entry(Map *map, uint32_t owner, const Region *region);
