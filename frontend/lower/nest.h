// Loop nests that pair each element of a tile (the near side) with its place in something larger
// (the far side). Views, reshapes, transposes and layouts are all maps of the far side, which is
// why none of them needs a copy: a map turns one nest into a few others.
#pragma once

#include "base/tensor/tensor.h"

enum { NEST_MAX_MODES = 10 };

typedef struct {
    int64_t count, near_step, far_step;
} Mode;

// Modes are sorted by falling near step, have counts above 1, and are merged wherever possible.
typedef struct {
    int64_t near, far;
    int32_t mode_count;
    Mode mode[NEST_MAX_MODES];
} Nest;

typedef VEC(Nest) NestVec;

// A box inside a shape of equal rank.
typedef struct {
    int64_t origin[MAX_RANK];
    Shape extent;
} Region;

// Reads the far side as a row-major index into axes of these extents. Elements outside the window
// [first, first + count) are dropped, and the rest go to offset + the sum of (i - first) * stride.
typedef struct {
    int64_t offset;
    int32_t rank;
    struct MapAxis {
        int64_t extent, first, count, stride;
    } axis[MAX_RANK];
} IndexMap;

void row_major_strides(const Shape *shape, int64_t strides[MAX_RANK]);

// Pairs the elements of `region`, laid out by the two sets of strides.
Nest nest_of_region(const Region *region, const int64_t *near_strides, const int64_t *far_strides);

// A map that keeps every element of `shape`.
IndexMap index_map(const Shape *shape, const int64_t *strides, int64_t offset);

// Appends the nests that together pair the same near elements with their mapped places.
void nest_map(const Nest *nest, const IndexMap *map, NestVec *out);

// The smallest region of `shape` that holds the far side, read as a row-major index.
Region nest_bounds(const Nest *nest, const Shape *shape);

// Cuts across the mode that reaches farthest. The nest must have more than one element.
void nest_halve(const Nest *nest, Nest halves[2]);

void nest_normalise(Nest *nest);

// The distance from the first far element to the last.
int64_t nest_far_span(const Nest *nest);

// Whether the near side is made of rows that start at multiples of `alignment`, and whose elements,
// `near_unit` apart, are `far_unit` apart on the far side. Such a nest is a plain strided move.
bool nest_is_rows(const Nest *nest, int64_t near_unit, int64_t far_unit, int64_t alignment);

// Steps `tile` to the next box of `size` inside `bounds`, last axis first; boxes at the far edges
// are short. Start from a zeroed tile. Returns false after the last.
bool region_next_tile(const Region *bounds, const Shape *size, Region *tile);

// Grows a region of `shape` to whole tiles of `size`.
Region region_round_out(const Region *region, const Shape *size, const Shape *shape);
