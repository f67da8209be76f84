#include "driver/run/judge.h"

#include "sim/device.h"

typedef struct {
    L2Start l2;
    TimingOptions timing;
    SimResult best; // It has no cycles until a trial has ended.
} Bench;

static int64_t simulate(void *context, const Program *program)
{
    Bench *bench = context;
    SimResult result = {0};
    if (!device_launch_alone(program, bench->l2, &bench->timing, &result, &(Diag){0}))
        return 0;
    const int64_t cycles = result.cycles;
    if (bench->best.cycles && cycles >= bench->best.cycles) {
        sim_result_free(&result);
    } else {
        sim_result_free(&bench->best);
        bench->best = result;
    }
    return cycles;
}

Program *lower_with_trials(const Graph *graph, const Setup *setup, LowerOptions options,
                           TimingOptions timing, SimResult *result, Workloads *workloads,
                           Diag *diag)
{
    Bench bench = {.l2 = setup->l2_start, .timing = timing};
    options.is_warm = setup->l2_start == L2_WARM;
    options.judge = &(Judge){simulate, &bench};
    Program *program =
        lower_graph(graph, &setup->chip, setup->scheduler, &options, workloads, diag);
    if (result && bench.best.cycles)
        *result = bench.best;
    else
        sim_result_free(&bench.best);
    return program;
}
