// Nests against the definition of an index map, element by element.
#include "frontend/lower/layout/nest.h"

#include "base/arith.h"
#include "tests/isa/dice.h"

#include <criterion/criterion.h>

enum { MAX_ELEMENTS = 4096, DROPPED = -1 };

static int64_t mapped_by_definition(const IndexMap *map, int64_t index)
{
    int64_t result = map->offset;
    for (int axis = map->rank - 1; axis >= 0; axis--) {
        const struct MapAxis *a = &map->axis[axis];
        const int64_t within = index % a->extent - a->first;
        if (within < 0 || within >= a->count)
            return DROPPED;
        result += within * a->stride;
        index /= a->extent;
    }
    return result;
}

// Fills in source_of[tile] for each element of the nest. Each element of the tile may occur once.
static void unroll(const Nest *nest, int mode, int64_t tile, int64_t source, int64_t *source_of)
{
    if (mode == nest->mode_count) {
        cr_assert(source_of[tile] == DROPPED);
        source_of[tile] = source;
        return;
    }
    const Mode *m = &nest->mode[mode];
    for (int64_t i = 0; i < m->count; i++)
        unroll(nest, mode + 1, tile + i * m->tile_step, source + i * m->source_step, source_of);
}

// Random factors of `elements`, in up to four axes.
static Shape factors(uint64_t *dice, int64_t elements)
{
    Shape shape = {.rank = (int32_t)roll(dice, 1, 4)};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t extent = axis + 1 == shape.rank ? elements : roll(dice, 1, 12);
        while (elements % extent)
            extent--;
        shape.extent[axis] = extent;
        elements /= extent;
    }
    return shape;
}

// Tells whether the parts pair each element of the tile with the mapped place of its source.
static bool are_mapped(const Nest *parts, size_t count, const IndexMap *map, const int64_t *before,
                       int64_t elements)
{
    int64_t after[MAX_ELEMENTS];
    for (int64_t i = 0; i < elements; i++)
        after[i] = DROPPED;
    for (size_t i = 0; i < count; i++)
        unroll(&parts[i], 0, parts[i].tile_offset, parts[i].source_offset, after);
    bool same = true;
    for (int64_t i = 0; i < elements; i++)
        same = same && after[i] == mapped_by_definition(map, before[i]);
    return same;
}

static Region bounds_by_definition(const Shape *shape, const int64_t *sources, int64_t count)
{
    Region bounds = {.extent = *shape};
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->extent[axis--]) {
        int64_t low = INT64_MAX, high = 0;
        for (int64_t i = 0; i < count; i++) {
            low = min_i64(low, sources[i] / stride % shape->extent[axis]);
            high = max_i64(high, sources[i] / stride % shape->extent[axis]);
        }
        bounds.origin[axis] = low;
        bounds.extent.extent[axis] = high - low + 1;
    }
    return bounds;
}

Test(nest, a_box_of_one_shape_maps_through_any_other_shape_of_equal_size)
{
    uint64_t dice = 1;
    int uncut_count = 0;
    for (int round = 0; round < 1500; round++) {
        const int64_t elements = roll(&dice, 1, 8) * roll(&dice, 1, 8) * roll(&dice, 1, 12);
        const Shape from = factors(&dice, elements), to = factors(&dice, elements);
        Region region = {.extent = from};
        for (int axis = 0; axis < from.rank; axis++) {
            region.origin[axis] = roll(&dice, 0, from.extent[axis] / 3);
            region.extent.extent[axis] -= region.origin[axis];
            region.extent.extent[axis] -= roll(&dice, 0, region.extent.extent[axis] / 3);
        }
        int64_t tile[MAX_RANK], source[MAX_RANK], strides[MAX_RANK];
        row_major_strides(&region.extent, tile);
        row_major_strides(&from, source);
        row_major_strides(&to, strides);
        IndexMap map = index_map(&to, strides, roll(&dice, 0, 9));
        for (int axis = 0; axis < to.rank; axis++) {
            if (roll(&dice, 0, 1))
                map.axis[axis].stride = roll(&dice, 0, 50);
            if (roll(&dice, 0, 2) == 0) {
                map.axis[axis].first = roll(&dice, 0, to.extent[axis] - 1);
                map.axis[axis].count = roll(&dice, 1, to.extent[axis] - map.axis[axis].first);
            }
        }

        const Nest nest = nest_of_region(&region, tile, source);
        const int64_t count = shape_elements(&region.extent);
        int64_t before[MAX_ELEMENTS];
        for (int64_t i = 0; i < count; i++)
            before[i] = DROPPED;
        unroll(&nest, 0, nest.tile_offset, nest.source_offset, before);

        NestVec parts = {0};
        nest_map(&nest, &map, &parts);
        cr_assert(are_mapped(parts.items, parts.count, &map, before, count), "round %d", round);
        VEC_FREE(&parts);

        Nest uncut = nest;
        if (nest_map_uncut(&uncut, &map)) {
            cr_assert(are_mapped(&uncut, 1, &map, before, count), "round %d", round);
            uncut_count++;
        }

        const Region bounds = nest_bounds(&nest, &to);
        const Region expected = bounds_by_definition(&to, before, count);
        cr_assert(regions_equal(&bounds, &expected), "round %d", round);
    }
    cr_assert_gt(uncut_count, 300);
}

Test(nest, whole_rows_of_a_reshaped_tensor_stay_one_piece)
{
    // Elements 128 to 383 of a flat tensor are rows 2 to 5 of [10, 64], stored 100 apart.
    const Region region = {{128}, {1, {256}}};
    const Nest nest = nest_of_region(&region, (int64_t[]){1}, (int64_t[]){1});
    const IndexMap map = index_map(&(Shape){2, {10, 64}}, (int64_t[]){100, 1}, 0);
    NestVec parts = {0};
    nest_map(&nest, &map, &parts);
    cr_assert_eq(parts.count, 1);
    cr_assert_eq(parts.items[0].source_offset, 200);
    cr_assert_eq(parts.items[0].mode_count, 2);
    cr_assert_arr_eq(parts.items[0].mode, ((Mode[]){{4, 64, 100}, {64, 1, 1}}), 2 * sizeof(Mode));
    VEC_FREE(&parts);
}
