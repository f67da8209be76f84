#include "frontend/lower/layout/nest.h"

#include "base/arith.h"

#include <assert.h>

// A walk is a nest part-way through a map. Its source offsets hold the axes still to be peeled off,
// and `mapped` holds what those already peeled have added up to.
typedef struct {
    Nest nest;
    int64_t mapped, mapped_step[NEST_MAX_MODES];
} Walk;

// A reach tells how a walk moves along the innermost axis that is left.
typedef struct {
    int64_t start, span;
    int32_t widest; // This mode takes the largest step along it.
    int64_t widest_step, others_span;
} Reach;

void row_major_strides(const Shape *shape, int64_t strides[MAX_RANK])
{
    int64_t stride = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape->extent[axis];
    }
}

void nest_normalise(Nest *nest)
{
    int32_t kept = 0;
    for (int32_t i = 0; i < nest->mode_count; i++) {
        const Mode mode = nest->mode[i];
        if (mode.count == 1)
            continue;
        int32_t at = kept++;
        for (; at > 0 && nest->mode[at - 1].tile_step < mode.tile_step; at--)
            nest->mode[at] = nest->mode[at - 1];
        nest->mode[at] = mode;
    }
    nest->mode_count = 0;
    for (int32_t i = 0; i < kept; i++) {
        Mode mode = nest->mode[i];
        const Mode *outer = nest->mode_count ? &nest->mode[nest->mode_count - 1] : NULL;
        if (outer && outer->tile_step == mode.count * mode.tile_step &&
            outer->source_step == mode.count * mode.source_step) {
            mode.count *= outer->count;
            nest->mode_count--;
        }
        nest->mode[nest->mode_count++] = mode;
    }
}

Nest nest_of_region(const Region *region, const int64_t *tile_strides,
                    const int64_t *source_strides)
{
    Nest nest = {.mode_count = region->extent.rank};
    for (int32_t axis = 0; axis < region->extent.rank; axis++) {
        nest.source_offset += region->origin[axis] * source_strides[axis];
        nest.mode[axis] =
            (Mode){region->extent.extent[axis], tile_strides[axis], source_strides[axis]};
    }
    nest_normalise(&nest);
    return nest;
}

IndexMap index_map(const Shape *shape, const int64_t *strides, int64_t offset)
{
    IndexMap map = {.offset = offset, .rank = shape->rank};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        map.axis[axis] =
            (struct MapAxis){shape->extent[axis], 0, shape->extent[axis], strides[axis]};
    return map;
}

// Joins axes that the map keeps contiguous, so that nests are not cut where nothing jumps.
static IndexMap fewest_axes(const IndexMap *map)
{
    IndexMap joined = {.offset = map->offset};
    for (int32_t i = 0; i < map->rank; i++) {
        const struct MapAxis axis = map->axis[i];
        if (axis.extent == 1)
            continue;
        struct MapAxis *outer = joined.rank ? &joined.axis[joined.rank - 1] : NULL;
        if (outer && axis.count == axis.extent && outer->stride == axis.extent * axis.stride)
            *outer = (struct MapAxis){outer->extent * axis.extent, outer->first * axis.extent,
                                      outer->count * axis.extent, axis.stride};
        else
            joined.axis[joined.rank++] = axis;
    }
    return joined;
}

static Reach reach_along(const Nest *nest, int64_t extent)
{
    Reach reach = {.start = nest->source_offset % extent};
    for (int32_t i = 0; i < nest->mode_count; i++) {
        const Mode *mode = &nest->mode[i];
        const int64_t step = mode->count > 1 ? mode->source_step % extent : 0;
        reach.span += (mode->count - 1) * step;
        // On a tie, cut between the tile's rows rather than through them.
        if (step > reach.widest_step ||
            (step == reach.widest_step && mode->tile_step > nest->mode[reach.widest].tile_step)) {
            reach.widest = i;
            reach.widest_step = step;
        }
    }
    if (reach.span)
        reach.others_span = reach.span - (nest->mode[reach.widest].count - 1) * reach.widest_step;
    return reach;
}

static Walk slice(const Walk *walk, int32_t index, int64_t first, int64_t count)
{
    Walk part = *walk;
    Mode *mode = &part.nest.mode[index];
    part.nest.tile_offset += first * mode->tile_step;
    part.nest.source_offset += first * mode->source_step;
    part.mapped += first * part.mapped_step[index];
    mode->count = count;
    return part;
}

// Splits a mode into `periods` repeats of its first `period` steps.
static Walk fold(const Walk *walk, int32_t index, int64_t period, int64_t periods)
{
    Walk folded = slice(walk, index, 0, period);
    const Mode inner = folded.nest.mode[index];
    const int32_t outer = folded.nest.mode_count++;
    folded.nest.mode[outer] = (Mode){periods, inner.tile_step * period, inner.source_step * period};
    folded.mapped_step[outer] = folded.mapped_step[index] * period;
    return folded;
}

static void map_axes(Walk walk, const IndexMap *map, int32_t axes, NestVec *out);

// Keeps the part of the walk that lies in the innermost axis's window, and peels that axis off.
static void clip_to_window(Walk walk, const IndexMap *map, int32_t axes, NestVec *out)
{
    const struct MapAxis *axis = &map->axis[axes - 1];
    const int64_t low = axis->first, high = axis->first + axis->count;
    const Reach reach = reach_along(&walk.nest, axis->extent);
    if (reach.start + reach.span < low || reach.start >= high)
        return;
    if (reach.start >= low && reach.start + reach.span < high) {
        walk.mapped += (reach.start - low) * axis->stride;
        walk.nest.source_offset /= axis->extent;
        for (int32_t i = 0; i < walk.nest.mode_count; i++) {
            walk.mapped_step[i] += walk.nest.mode[i].source_step % axis->extent * axis->stride;
            walk.nest.mode[i].source_step /= axis->extent;
        }
        map_axes(walk, map, axes - 1, out);
        return;
    }
    const int64_t count = walk.nest.mode[reach.widest].count, step = reach.widest_step;
    int64_t first = ceil_div(max_i64(0, low - reach.start - reach.others_span), step);
    while (first < count && reach.start + first * step < high) {
        const int64_t start = reach.start + first * step, end = start + reach.others_span;
        const int64_t taken =
            start >= low && end < high ? min_i64(count - first, (high - 1 - end) / step + 1) : 1;
        clip_to_window(slice(&walk, reach.widest, first, taken), map, axes, out);
        first += taken;
    }
}

// Cuts the walk until no part of it carries from the innermost axis into the next.
static void map_axes(Walk walk, const IndexMap *map, int32_t axes, NestVec *out)
{
    if (axes == 0) {
        walk.nest.source_offset = walk.mapped;
        for (int32_t i = 0; i < walk.nest.mode_count; i++)
            walk.nest.mode[i].source_step = walk.mapped_step[i];
        nest_normalise(&walk.nest);
        VEC_PUSH(out, walk.nest);
        return;
    }
    const int64_t extent = map->axis[axes - 1].extent;
    for (;;) {
        const Reach reach = reach_along(&walk.nest, extent);
        if (reach.start + reach.span < extent) {
            clip_to_window(walk, map, axes, out);
            return;
        }
        const int64_t count = walk.nest.mode[reach.widest].count, step = reach.widest_step;
        assert(step > 0); // Only a step can carry, since the start lies within the axis.
        const int64_t end = reach.start + reach.others_span;
        int64_t taken = end < extent ? (extent - 1 - end) / step + 1 : 1;
        if (extent % step == 0 && end < step && walk.nest.mode_count < NEST_MAX_MODES) {
            const int64_t period = extent / step;
            taken = round_down(count, period);
            map_axes(fold(&walk, reach.widest, period, count / period), map, axes, out);
        } else {
            map_axes(slice(&walk, reach.widest, 0, taken), map, axes, out);
        }
        if (taken == count)
            return;
        walk = slice(&walk, reach.widest, taken, count - taken);
    }
}

// Takes the innermost coordinate off an index. Most need no division.
static int64_t peel(int64_t *index, int64_t extent)
{
    const int64_t whole = *index;
    *index = whole < extent ? 0 : whole / extent;
    return whole - *index * extent;
}

bool nest_map_uncut(Nest *nest, const IndexMap *map)
{
    const IndexMap joined = fewest_axes(map);
    int64_t offset = nest->source_offset, mapped = joined.offset;
    int64_t steps[NEST_MAX_MODES], mapped_steps[NEST_MAX_MODES];
    for (int32_t i = 0; i < nest->mode_count; i++) {
        steps[i] = nest->mode[i].source_step;
        mapped_steps[i] = 0;
    }
    for (int32_t inner = joined.rank; inner-- > 0;) {
        const struct MapAxis *axis = &joined.axis[inner];
        const int64_t first = peel(&offset, axis->extent) - axis->first;
        int64_t last = first;
        for (int32_t i = 0; i < nest->mode_count; i++) {
            const int64_t step = peel(&steps[i], axis->extent);
            last += (nest->mode[i].count - 1) * step;
            mapped_steps[i] += step * axis->stride;
        }
        if (first < 0 || last >= axis->count)
            return false;
        mapped += first * axis->stride;
    }
    nest->source_offset = mapped;
    for (int32_t i = 0; i < nest->mode_count; i++)
        nest->mode[i].source_step = mapped_steps[i];
    nest_normalise(nest);
    return true;
}

void nest_map(const Nest *nest, const IndexMap *map, NestVec *out)
{
    const IndexMap joined = fewest_axes(map);
    map_axes((Walk){.nest = *nest, .mapped = joined.offset}, &joined, joined.rank, out);
}

Nest nest_flipped(const Nest *nest)
{
    Nest other = {.tile_offset = nest->source_offset,
                  .source_offset = nest->tile_offset,
                  .mode_count = nest->mode_count};
    for (int32_t i = 0; i < nest->mode_count; i++)
        other.mode[i] =
            (Mode){nest->mode[i].count, nest->mode[i].source_step, nest->mode[i].tile_step};
    nest_normalise(&other);
    return other;
}

int64_t nest_source_span(const Nest *nest)
{
    int64_t span = 0;
    for (int32_t i = 0; i < nest->mode_count; i++)
        span += (nest->mode[i].count - 1) * nest->mode[i].source_step;
    return span;
}

// Finds the bounds in the usual case, where no step carries from one axis into the next.
static bool find_plain_bounds(const Nest *nest, Region *bounds)
{
    int64_t offset = nest->source_offset, steps[NEST_MAX_MODES];
    for (int32_t i = 0; i < nest->mode_count; i++)
        steps[i] = nest->mode[i].source_step;
    for (int32_t axis = bounds->extent.rank; axis-- > 0;) {
        const int64_t extent = bounds->extent.extent[axis];
        int64_t count = 1;
        for (int32_t i = 0; i < nest->mode_count; i++)
            count += (nest->mode[i].count - 1) * peel(&steps[i], extent);
        bounds->origin[axis] = peel(&offset, extent);
        bounds->extent.extent[axis] = count;
        if (bounds->origin[axis] + count > extent)
            return false;
    }
    return true;
}

Region nest_bounds(const Nest *nest, const Shape *shape)
{
    Region bounds = {.extent = *shape};
    if (find_plain_bounds(nest, &bounds))
        return bounds;

    NestVec parts = {0};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        int64_t strides[MAX_RANK] = {0};
        strides[axis] = 1;
        const IndexMap coordinate = index_map(shape, strides, 0);
        parts.count = 0;
        nest_map(nest, &coordinate, &parts);

        int64_t low = INT64_MAX, high = 0;
        VEC_EACH (part, &parts) {
            low = min_i64(low, part->source_offset);
            high = max_i64(high, part->source_offset + nest_source_span(part));
        }
        bounds.origin[axis] = low;
        bounds.extent.extent[axis] = high - low + 1;
    }
    VEC_FREE(&parts);
    return bounds;
}

void nest_halve(const Nest *nest, Nest halves[2])
{
    assert(nest->mode_count > 0);
    int32_t widest = 0;
    for (int32_t i = 1; i < nest->mode_count; i++)
        if (nest->mode[i].source_step > nest->mode[widest].source_step)
            widest = i;
    // A power of two keeps the second half as well aligned as the first.
    const int64_t count = nest->mode[widest].count;
    int64_t first = 1;
    while (2 * first < count)
        first *= 2;
    const Walk whole = {.nest = *nest};
    halves[0] = slice(&whole, widest, 0, first).nest;
    halves[1] = slice(&whole, widest, first, count - first).nest;
    nest_normalise(&halves[0]);
    nest_normalise(&halves[1]);
}

bool nest_is_rows(const Nest *nest, int64_t tile_unit, int64_t source_unit, int64_t alignment)
{
    for (int32_t i = 0; i < nest->mode_count; i++) {
        const Mode *mode = &nest->mode[i];
        if (mode->tile_step == tile_unit ? mode->source_step != source_unit
                                         : mode->tile_step % alignment != 0)
            return false;
    }
    return nest->tile_offset % alignment == 0;
}
