#include "driver/run/judge.h"

static int64_t simulate(void *context, const Program *program)
{
    Judging *judging = context;
    SimResult result = {0};
    if (!result_cache_launch(judging->results, program, judging->setup->l2_start, &judging->timing,
                             &result, &(Diag){0}))
        return 0;
    const int64_t cycles = result.cycles;
    if (judging->best.cycles && cycles >= judging->best.cycles) {
        sim_result_free(&result);
    } else {
        sim_result_free(&judging->best);
        judging->best = result;
    }
    return cycles;
}

Program *lower_with_trials(const Graph *graph, Judging *judging, LowerOptions options,
                           Workloads *workloads, Diag *diag)
{
    const Setup *setup = judging->setup;
    options.is_warm = setup->l2_start == L2_WARM;
    options.judge = &(Judge){simulate, judging};
    return lower_graph(graph, &setup->chip, setup->scheduler, &options, workloads, diag);
}
