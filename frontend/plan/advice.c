#include "frontend/plan/advice.h"

#include "frontend/plan/cube_plan.h"
#include "frontend/plan/cube_price.h"

static TileAdvice advise_cube_tile(const Chip *chip, const CubeWorkload *work)
{
    if (work->asked.tile.l0[DIM_M] == 0)
        return (TileAdvice){0};
    const CubeJob job = {chip, &work->problem, chip->cores[CORE_CUBE]};
    MatmulPlan best = {.split_k = work->asked.split_k};
    matmul_plan_complete(chip, job.problem, job.cores, &best);
    if (memcmp(&best.tile, &work->plan.tile, sizeof best.tile) == 0)
        return (TileAdvice){0};
    return (TileAdvice){cube_tile_text(&best.tile),
                        1 - cube_launched_cycles(&job, &best) /
                                cube_launched_cycles(&job, &work->plan)};
}

TileAdvice advise_tile(const Chip *chip, const Workload *workload, CoreKind kind)
{
    if (workload->tiles[kind] == 0 || kind == CORE_VECTOR)
        return (TileAdvice){0};
    return advise_cube_tile(chip, &workload->cube);
}
