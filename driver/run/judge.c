#include "driver/run/judge.h"

#include "sim/device.h"

typedef struct {
    L2Start l2;
    TimingOptions timing;
    SimResult best; // It has no cycles until a trial has ended.
} Judging;

static int64_t simulate(void *context, const Program *program)
{
    Judging *judging = context;
    SimResult result = {0};
    if (!device_launch_alone(program, judging->l2, &judging->timing, &result, &(Diag){0}))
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

Program *lower_with_trials(const Graph *graph, const Setup *setup, LowerOptions options,
                           TimingOptions timing, SimResult *result, Workloads *workloads,
                           Diag *diag)
{
    Judging judging = {.l2 = setup->l2_start, .timing = timing};
    options.is_warm = setup->l2_start == L2_WARM;
    options.judge = &(Judge){simulate, &judging};
    Program *program =
        lower_graph(graph, &setup->chip, setup->scheduler, &options, workloads, diag);
    if (result && judging.best.cycles)
        *result = judging.best;
    else
        sim_result_free(&judging.best);
    return program;
}
