#include "driver/tune/tiles.h"

#include "frontend/plan/cube_candidates.h"
#include "frontend/plan/vector_candidates.h"

#include <inttypes.h>
#include <math.h>

// The block in L1 decides the traffic and the balance, by its size and by how its rows fall on the
// lines of L2; how it is cut for L0 matters less.
static Candidate cube_value(const Chip *chip, const MatmulProblem *problem,
                            const CubeCandidate *priced, const char *text)
{
    const MatmulPlan *plan = &priced->plan;
    const CubeTile *tile = &plan->tile;
    Candidate candidate = {.text = text, .estimate = portable_log2(priced->cycles)};
    double *feature = candidate.feature;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        *feature++ = portable_log2((double)min_i64(tile->l1[dim], problem->extent[dim])) *
                     (dim == DIM_K ? 0.5 : 1.5);
        *feature++ = portable_log2((double)min_i64(tile->l0[dim], problem->extent[dim])) / 8;
    }
    *feature++ = portable_log2((double)plan->split_k);
    const int32_t along_rows[] = {problem->trans_a ? DIM_M : DIM_K,
                                  problem->trans_b ? DIM_K : DIM_N};
    for (size_t i = 0; i < COUNT_OF(along_rows); i++) {
        const int32_t dim = along_rows[i];
        const int64_t starts =
            (tile->l1[dim] < problem->extent[dim] ? tile->l1[dim] : 0) |
            (dim == DIM_K && plan->split_k > 1 ? matmul_part_k(problem, plan) : 0);
        const int64_t row_bytes = starts * dtype_bytes(problem->dtype);
        *feature++ = __builtin_ctzll((uint64_t)(row_bytes | chip->l2.line_bytes)) / 2.0;
    }
    return candidate;
}

static void add_cube_tiles(Knob *knob, const Chip *chip, const CubeWorkload *work,
                           const Control *control, Arena *arena)
{
    CubeWorkload as_it_is = *work;
    as_it_is.asked = work->plan;
    const CubeCandidate start = cube_candidate(chip, &as_it_is, &work->plan.tile);
    VEC_PUSH(&knob->candidates, cube_value(chip, &work->problem, &start, NULL));
    if (work->asked.tile.l0[DIM_M] && !control) {
        const CubeCandidate automatic = cube_candidate(chip, work, &(CubeTile){0});
        VEC_PUSH(&knob->candidates, cube_value(chip, &work->problem, &automatic, "auto"));
    }
    CubeCandidates others =
        control ? cube_candidates_of_l0_blocks(chip, work) : cube_candidates(chip, work);
    VEC_EACH (other, &others) {
        if (memcmp(&other->plan.tile, &start.plan.tile, sizeof start.plan.tile) == 0)
            continue;
        const char *text = arena_string(arena, cube_tile_text(&other->plan.tile).text);
        VEC_PUSH(&knob->candidates, cube_value(chip, &work->problem, other, text));
    }
    VEC_FREE(&others);
}

static Candidate vector_value(const VectorCandidate *priced, const char *text)
{
    const int64_t elements = shape_elements(&priced->tile);
    return (Candidate){
        .text = text,
        .feature = {portable_log2((double)elements),
                    portable_log2((double)shape_cols(&priced->tile)) / 2},
        .estimate = portable_log2(priced->cycles),
        .size = elements,
    };
}

// PyPTO refuses a tile with fewer extents than an op has axes, so a call keeps its surplus ones.
static ShortText with_surplus_extents(ShortText tile, int32_t rank, const Control *control)
{
    for (int32_t axis = rank; control && axis < control->vec_tile.rank; axis++)
        tile = short_printf("%sx%" PRId64, tile.text, control->vec_tile.extent[axis]);
    return tile;
}

static void add_vector_tiles(Knob *knob, const Chip *chip, const VectorWorkload *work,
                             const Control *control, Arena *arena)
{
    const VectorCandidate start = vector_candidate(chip, work, &work->tile);
    VEC_PUSH(&knob->candidates, vector_value(&start, NULL));
    VectorCandidates others = vector_candidates(chip, work);
    VEC_EACH (other, &others) {
        const ShortText text =
            with_surplus_extents(vector_candidate_text(work, other), other->tile.rank, control);
        VEC_PUSH(&knob->candidates, vector_value(other, arena_string(arena, text.text)));
    }
    VEC_FREE(&others);

    // `auto` gives each chain of ops a tile of its own, so it should do as well as the best here.
    Candidate automatic = {.text = "auto", .feature = {-FAR_AWAY}, .estimate = INFINITY};
    VEC_EACH (candidate, &knob->candidates)
        automatic.estimate = fmin(automatic.estimate, candidate->estimate);
    if (work->is_stated && !control)
        VEC_PUSH(&knob->candidates, automatic);
}

void knob_add_tiles(Knob *knob, const Chip *chip, const Workload *workload, const Control *control,
                    Arena *arena)
{
    if (knob->core_kind == CORE_CUBE)
        add_cube_tiles(knob, chip, &workload->cube, control, arena);
    else
        add_vector_tiles(knob, chip, &workload->vector, control, arena);
}
