// A nest pairs each element of a tile with its place in a source, which is the larger thing that
// the tile is cut from, whichever way the data then moves. Views, reshapes, transposes and layouts
// all map source offsets, which is why none of them needs a copy: a map turns one nest into a few.
#pragma once

#include "frontend/lower/layout/region.h"

enum { NEST_MAX_MODES = 10 };

// A mode is one level of a nest: each of its steps advances both offsets.
typedef struct {
    int64_t count, tile_step, source_step;
} Mode;

// Modes are sorted by falling tile step, have counts above 1, and are merged wherever possible.
typedef struct {
    int64_t tile_offset, source_offset; // These place the first element.
    int32_t mode_count;
    Mode mode[NEST_MAX_MODES];
} Nest;

typedef VEC(Nest) NestVec;

// A map reads a source offset as a row-major index into axes of these extents. Elements outside the
// window [first, first + count) are dropped, and the rest go to offset + the sum of (i - first) *
// stride.
typedef struct {
    int64_t offset;
    int32_t rank;
    struct MapAxis {
        int64_t extent, first, count, stride;
    } axis[MAX_RANK];
} IndexMap;

void row_major_strides(const Shape *shape, int64_t strides[MAX_RANK]);

// Pairs the elements of `region`, laid out by the two sets of strides.
Nest nest_of_region(const Region *region, const int64_t *tile_strides,
                    const int64_t *source_strides);

// Returns a map that keeps every element of `shape`.
IndexMap index_map(const Shape *shape, const int64_t *strides, int64_t offset);

// Appends the nests that together pair the same elements of the tile with their mapped places.
void nest_map(const Nest *nest, const IndexMap *map, NestVec *out);

// Maps the nest in place, if the map drops none of it and none of its steps carries from one axis
// into the next. That is the usual case. Otherwise it returns false, and leaves the nest alone.
bool nest_map_uncut(Nest *nest, const IndexMap *map);

// Returns the smallest region of `shape` that holds the source offsets, read as row-major indices.
Region nest_bounds(const Nest *nest, const Shape *shape);

// Cuts across the mode that reaches farthest. The nest must have more than one element.
void nest_halve(const Nest *nest, Nest halves[2]);

void nest_normalise(Nest *nest);

// Swaps the roles of the tile and the source.
Nest nest_flipped(const Nest *nest);

// Returns the distance from the first source offset to the last.
int64_t nest_source_span(const Nest *nest);

// Tells whether the tile is made of rows that start at multiples of `alignment`, and whose
// elements, `tile_unit` apart, are `source_unit` apart in the source. Such a nest is a plain
// strided move.
bool nest_is_rows(const Nest *nest, int64_t tile_unit, int64_t source_unit, int64_t alignment);
