#include "frontend/plan/vector_candidates.h"

#include "frontend/plan/sizes.h"
#include "frontend/plan/vector_price.h"

// A tile has at least this many elements, unless it must be smaller to reach every core.
enum { SMALLEST_ELEMENTS = 256 };

VectorCandidate vector_candidate(const Chip *chip, const VectorWorkload *work, const Shape *tile)
{
    const Shape whole = vec_tile_made_whole(&work->problem, tile);
    Lifetimes lives = vector_lifetimes(&work->problem);
    const TileCosts costs = vector_tile_costs(chip, &work->problem, &lives, &whole);
    VEC_FREE(&lives);
    return (VectorCandidate){
        whole, vector_price(chip, &work->problem, &costs, work->repeats, work->merge)};
}

// Returns a tile of at most `rows` rows of `cols` elements, taken from the last axes first.
static Shape tile_of_rows(const Shape *domain, int64_t rows, int64_t cols)
{
    Shape tile = *domain;
    tile.extent[tile.rank - 1] = cols;
    for (int32_t axis = tile.rank - 2; axis >= 0; axis--) {
        tile.extent[axis] = balanced_size(domain->extent[axis], rows, 1);
        rows = max_i64(rows / domain->extent[axis], 1);
    }
    return tile;
}

static void add_heights(const Chip *chip, const VectorWorkload *work, const Lifetimes *lives,
                        int64_t cols, VectorCandidates *found)
{
    const Shape *domain = &work->problem.domain;
    const int64_t ub_bytes = chip->buffer_bytes[SPACE_UB];
    const int64_t smallest =
        min_i64(SMALLEST_ELEMENTS, shape_elements(domain) / work->problem.cores);
    Shape previous = {0};
    for (int64_t rows = 1; rows * cols <= ub_bytes; rows = next_step(rows)) {
        const Shape cut = tile_of_rows(domain, rows, cols);
        const Shape tile = vec_tile_made_whole(&work->problem, &cut);
        if (ub_peak_bytes(lives, &tile) > ub_bytes)
            return;
        if (!shape_equal(&tile, &previous) && shape_elements(&tile) >= smallest)
            VEC_PUSH(found, vector_candidate(chip, work, &tile));
        previous = tile;
    }
}

VectorCandidates vector_candidates(const Chip *chip, const VectorWorkload *work)
{
    const int64_t length = shape_cols(&work->problem.domain);
    const bool keeps_rows_whole = work->problem.whole_axes >> (work->problem.domain.rank - 1) & 1;
    Lifetimes lives = vector_lifetimes(&work->problem);
    VectorCandidates found = {0};
    for (int64_t step = 1, cols = 0; cols < length && cols <= chip->buffer_bytes[SPACE_UB];
         step = next_step(step)) {
        const int64_t narrower = cols;
        cols = keeps_rows_whole
                   ? length
                   : min_i64(balanced_size(length, step * BLOCK_BYTES, BLOCK_BYTES), length);
        if (cols != narrower)
            add_heights(chip, work, &lives, cols, &found);
    }
    VEC_FREE(&lives);
    return found;
}

ShortText vector_candidate_text(const VectorWorkload *work, const VectorCandidate *candidate)
{
    const int32_t *axes = work->swapped_axes;
    Shape stated = candidate->tile;
    stated.extent[axes[0]] = candidate->tile.extent[axes[1]];
    stated.extent[axes[1]] = candidate->tile.extent[axes[0]];
    return vec_tile_text(&stated);
}
