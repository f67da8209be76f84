#include "frontend/plan/vector_tile.h"

#include "base/arith.h"

void ub_strides(const Shape *tile, DType dtype, int64_t stride_bytes[MAX_RANK])
{
    int64_t stride = dtype_bytes(dtype);
    for (int32_t axis = tile->rank - 1; axis >= 0; axis--) {
        stride_bytes[axis] = stride;
        stride = round_up(stride * tile->extent[axis], BLOCK_BYTES);
    }
}

int64_t ub_bytes(const Shape *tile, DType dtype)
{
    const int64_t cols = shape_cols(tile);
    return shape_elements(tile) / cols * round_up(cols * dtype_bytes(dtype), BLOCK_BYTES);
}

Shape vec_tile_within(const Shape *tile, const Shape *shape)
{
    Shape cut = *shape;
    for (int32_t axis = 0; axis < cut.rank; axis++) {
        const int32_t from = axis + tile->rank - cut.rank;
        cut.extent[axis] = min_i64(cut.extent[axis], from < 0 ? 1 : tile->extent[from]);
    }
    return cut;
}

Shape subgraph_extent(const Shape *domain, uint32_t reduced_axes, const Shape *tile)
{
    Shape extent = *tile;
    for (int32_t axis = 0; axis < extent.rank; axis++)
        if (reduced_axes >> axis & 1)
            extent.extent[axis] = domain->extent[axis];
    return extent;
}

Shape vec_tile_made_whole(const VectorProblem *problem, const Shape *tile)
{
    return subgraph_extent(&problem->domain, problem->whole_axes, tile);
}

bool vec_tile_halve(Shape *tile, uint32_t whole_axes)
{
    for (int32_t axis = 0; axis < tile->rank; axis++) {
        if (tile->extent[axis] > 1 && !(whole_axes >> axis & 1)) {
            tile->extent[axis] = ceil_div(tile->extent[axis], 2);
            return true;
        }
    }
    return false;
}

int64_t tile_count(const Shape *shape, const Shape *tile)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        count = mul_saturating(count, ceil_div(shape->extent[axis], tile->extent[axis]));
    return count;
}

static void note_use(Lifetimes *lives, const VectorValue *value, uint32_t step)
{
    VEC_EACH (life, lives) {
        if (life->value->id == value->id) {
            life->last_step = step;
            return;
        }
    }
    VEC_PUSH(lives, (Lifetime){value, step, step});
}

// A result may take the place of an operand that dies at its op, if their shapes and the sizes of
// their types agree.
Lifetimes vector_lifetimes(const VectorProblem *problem)
{
    Lifetimes lives = {0};
    uint32_t step = 0;
    VEC_EACH (op, &problem->ops) {
        for (uint32_t i = 0; i < op->operand_count; i++) {
            const VectorValue *operand = &op->operands[i];
            const bool in_place = !op->is_row_op &&
                                  shape_equal(&operand->extent, &op->result.extent) &&
                                  dtype_bytes(operand->dtype) == dtype_bytes(op->result.dtype);
            note_use(&lives, operand, step);
            note_use(&lives, operand, step + !in_place);
        }
        note_use(&lives, &op->result, step + 1);
        if (op->scratch.extent.rank)
            VEC_PUSH(&lives, (Lifetime){&op->scratch, step + 1, step + 1});
        step += 2;
    }
    return lives;
}

int64_t ub_peak_bytes(const Lifetimes *lives, const Shape *tile)
{
    uint32_t steps = 0;
    VEC_EACH (life, lives)
        steps = life->last_step < steps ? steps : life->last_step + 1;
    int64_t *change_bytes = MEM_NEW(int64_t, steps + 1);
    VEC_EACH (life, lives) {
        const Shape part = vec_tile_within(tile, &life->value->extent);
        const int64_t bytes = ub_bytes(&part, life->value->dtype);
        change_bytes[life->first_step] += bytes;
        change_bytes[life->last_step + 1] -= bytes;
    }
    int64_t bytes = 0, peak_bytes = 0;
    for (uint32_t step = 0; step < steps; step++) {
        bytes += change_bytes[step];
        peak_bytes = max_i64(peak_bytes, bytes);
    }
    free(change_bytes);
    return peak_bytes;
}

int32_t vec_tile_grow(const VectorProblem *problem, const Shape *limit, int64_t budget_bytes,
                      Shape *tile)
{
    Lifetimes lives = vector_lifetimes(problem);
    *tile = vec_tile_within(&(Shape){1, {1}}, limit);
    *tile = vec_tile_made_whole(problem, tile);
    // Whole rows may exceed the budget. The tile can then still grow into its own padding.
    if (problem->whole_axes)
        budget_bytes = max_i64(budget_bytes, ub_peak_bytes(&lives, tile));
    int32_t axis = tile->rank - 1;
    for (;; axis--) {
        int64_t fits = tile->extent[axis];
        int64_t too_large = min_i64(limit->extent[axis], budget_bytes) + 1;
        for (int64_t next = too_large - 1; next > fits; next = (fits + too_large) / 2) {
            tile->extent[axis] = next;
            if (ub_peak_bytes(&lives, tile) <= budget_bytes)
                fits = next;
            else
                too_large = next;
        }
        tile->extent[axis] = fits;
        if (fits < limit->extent[axis] || axis == 0)
            break;
    }
    VEC_FREE(&lives);
    return axis;
}

bool vec_tile_leaves_room(const Chip *chip, const VectorProblem *problem, const Shape *tile)
{
    Lifetimes lives = vector_lifetimes(problem);
    const int64_t bytes = ub_peak_bytes(&lives, tile);
    VEC_FREE(&lives);
    return bytes <= chip->buffer_bytes[SPACE_UB] / 2;
}

Shape vec_tile_fitting(const Chip *chip, const VectorProblem *problem, const Shape *tile)
{
    Shape fitting;
    const int32_t axis =
        vec_tile_grow(problem, tile, chip->buffer_bytes[SPACE_UB] * 3 / 4, &fitting);
    // An extent that had to shrink is rounded down to a power of two.
    if (fitting.extent[axis] < tile->extent[axis])
        while (fitting.extent[axis] & (fitting.extent[axis] - 1))
            fitting.extent[axis] &= fitting.extent[axis] - 1;
    return fitting;
}
