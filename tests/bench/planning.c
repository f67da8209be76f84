#include "tests/bench/planning.h"

#include "driver/run/judge.h"
#include "driver/run/run.h"
#include "sim/device.h"
#include "tests/bench/measure.h"
#include "tests/support/shapes.h"

#include <math.h>

enum { TUNE_BUDGET = 60, REPEATS = 2 };

static const double MEAN_TARGET = 0.05, WORST_TARGET = 0.25, GROWTH_TARGET = 2, SHORT_RUN_S = 0.02;

typedef struct {
    ShortText kernel;
    int64_t count;
    double gap_sum, worst_gap; // A gap is the share by which `auto` is slower than the search.
    int64_t long_runs;
    double growth_sum, worst_growth; // Planning multiplies the time of a long run by this.
} Tally;

// Compiles and simulates as a run does, and then again with the plans known. Returns the
// difference.
static double planning_s(const Graph *graph, const Setup *setup, const RowLog *rows)
{
    const TimingOptions timing = {.rows = rows, .keep_tasks = true};

    Choices choices = {0};
    const LowerOptions options = {.is_warm = setup->l2_start == L2_WARM, .choices = &choices};
    double seconds[2];
    for (int is_known = 0; is_known < 2; is_known++) {
        const double start = clock_s(CLOCK_PROCESS_CPUTIME_ID);
        Judging judging = {.setup = setup, .timing = timing};
        Diag diag = {0};
        Program *program =
            is_known ? lower_graph(graph, &setup->chip, setup->scheduler, &options, NULL, &diag)
                     : lower_with_trials(graph, &judging, options, NULL, &diag);
        if (!judging.best.cycles)
            device_launch_alone(program, setup->l2_start, &timing, &judging.best, &diag);
        sim_result_free(&judging.best);
        program_free(program);
        seconds[is_known] = clock_s(CLOCK_PROCESS_CPUTIME_ID) - start;
    }
    choices_free(&choices);
    return seconds[0] - seconds[1];
}

static double measure_planning(const Settings *settings)
{
    Diag diag = {0};
    Run *run = run_open(settings, &(RunOptions){.timing_only = true, .jobs = 1}, &diag);
    require(run && run_compile(run, &diag) && run_find_indices(run, &diag), diag.message);
    const Setup setup = {
        .chip = run_program(run)->chip,
        .scheduler = run_program(run)->scheduler,
        .l2_start = text_equal(settings_text(settings, "l2", ""), "warm") ? L2_WARM : L2_COLD};
    double least = INFINITY;
    for (int i = 0; i < REPEATS; i++)
        least = fmin(least, planning_s(run_graph(run), &setup, run_rows(run)));
    run_free(run);
    return fmax(least, 0);
}

static Usage measure_command(const char *verb, const char *shape, const char *options, int repeats)
{
    char *arguments = mem_printf("%s %s %s --json --jobs 1", verb, shape, options);
    const Usage used = measure_cubesim(arguments, repeats);
    free(arguments);
    return used;
}

static void count_in(Tally *tally, double gap, double run_s, double planning)
{
    tally->count++;
    tally->gap_sum += gap;
    tally->worst_gap = fmax(tally->worst_gap, gap);
    if (run_s <= SHORT_RUN_S)
        return;
    tally->long_runs++;
    tally->growth_sum += run_s / (run_s - planning);
    tally->worst_growth = fmax(tally->worst_growth, run_s / (run_s - planning));
}

static void print_tally(const Tally *tally, bool has_targets)
{
    const double mean = tally->gap_sum / (double)tally->count;
    printf("| %-14s | %6ld | %7.1f%%%s | %8.1f%%%s | %15ld | %11.2f | %12.2f%s |\n",
           tally->kernel.text, (long)tally->count, 100 * mean,
           mark(!has_targets || mean <= MEAN_TARGET), 100 * tally->worst_gap,
           mark(!has_targets || tally->worst_gap <= WORST_TARGET), (long)tally->long_runs,
           tally->growth_sum / fmax((double)tally->long_runs, 1), tally->worst_growth,
           mark(!has_targets || tally->worst_growth <= GROWTH_TARGET));
}

void bench_planning(int64_t count, uint64_t seed)
{
    VEC(Tally) kernels = {0};
    Tally all = {.kernel = {"All"}};
    for (int64_t index = 0; index < count; index++) {
        Settings settings = random_shape(seed, (uint64_t)index);
        char *shape = shape_arguments(&settings);
        const Usage run = measure_command("run", shape, "--timing-only", REPEATS);
        const Usage tuned =
            measure_command("tune", shape, short_printf("--budget %d", TUNE_BUDGET).text, 1);
        const double gap = run.cycles / tuned.cycles - 1, planning = measure_planning(&settings);
        // Each shape goes to standard error, so that one that stands out can be run again.
        fprintf(stderr, "%+5.1f%%, planned in %4.1f of %5.1f ms: %s\n", 100 * gap, 1e3 * planning,
                1e3 * run.cpu_s, shape);

        const char *kernel = settings_text(&settings, "kernel", "");
        size_t row = 0;
        while (row < kernels.count && !text_equal(kernels.items[row].kernel.text, kernel))
            row++;
        if (row == kernels.count)
            VEC_PUSH(&kernels, (Tally){.kernel = short_printf("%s", kernel)});
        count_in(&kernels.items[row], gap, run.cpu_s, planning);
        count_in(&all, gap, run.cpu_s, planning);
        free(shape);
        settings_free(&settings);
    }
    printf("`auto` against a tune of %d runs (targets: %g%% and %g%%), and the factor by which "
           "planning lengthens a run (target: %g)\n\n"
           "| Kernel         | Shapes | Mean gap | Worst gap | Runs over 20 ms | Mean factor | "
           "Worst factor |\n|---|--:|--:|--:|--:|--:|--:|\n",
           TUNE_BUDGET, 100 * MEAN_TARGET, 100 * WORST_TARGET, GROWTH_TARGET);
    VEC_EACH (tally, &kernels)
        print_tally(tally, false);
    print_tally(&all, true);
    VEC_FREE(&kernels);
}
