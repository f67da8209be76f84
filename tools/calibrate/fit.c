// Each round nudges every figure to learn how each row responds, finds the best small step under
// that linear model, and keeps the step if the simulator agrees that it is better.
#include "tools/calibrate/fit.h"

#include <assert.h>
#include <math.h>

enum { MAX_STAGE_FIGURES = 24, DESCENT_PASSES = 50, STEP_CHOICES = 20 };

// All of these are in natural logarithms of a figure.
static const double nudge = 0.06;
static const double first_reach = 0.4;
static const double stiffness = 0.002; // a figure moves only if some rows gain by it

// A stage's figures are fitted to the rows of its families.
typedef struct {
    const char *name;
    uint32_t families;
    const char *figures[MAX_STAGE_FIGURES + 1];
} FitStage;

#define FAMILY(name) (1U << FAMILY_##name)

static const FitStage stages[] = {
    {"single transfers",
     FAMILY(BANDWIDTH),
     {"gm_to_l1.bytes_per_cycle", "gm_to_l1.latency_cycles", "gm_to_l1.outstanding_requests",
      "gm_to_l0.latency_cycles", "gm_to_ub.bytes_per_cycle", "gm_to_ub.latency_cycles",
      "ub_to_gm.bytes_per_cycle", "ub_to_gm.latency_cycles", "ub_to_gm.outstanding_requests",
      "l0c_to_gm.bytes_per_cycle", "l0c_to_gm.min_cycles"}},
    {"the memory system",
     FAMILY(COPY) | FAMILY(LADDER),
     {"gm_to_ub.min_cycles", "gm_to_ub.outstanding_requests"}},
    {"vector kernels",
     FAMILY(LADDER) | FAMILY(VECTOR),
     {"launch.start_ns", "launch.vector_doubling_ns", "hbm.write_efficiency"}},
    {"memory under whole kernels",
     FAMILY(COPY) | FAMILY(LADDER) | FAMILY(VECTOR) | FAMILY(MATMUL) | FAMILY(ATTENTION) |
         FAMILY(PROLOG),
     {"hbm.read_efficiency", "hbm.jump_bytes", "hbm.latency_ns", "hbm.load_latency_ns",
      "l2.efficiency", "910B4:l2.efficiency", "l2.same_line_cycles",
      "gm_to_l1_nz.outstanding_requests", "gm_to_l1_nz.latency_cycles"}},
    // Only kernels without vector cores tell this figure from the next stage's.
    {"the launch of cube cores", FAMILY(MATMUL), {"launch.cube_doubling_ns"}},
    {"kernels on both kinds of core",
     FAMILY(MATMUL) | FAMILY(ATTENTION) | FAMILY(PROLOG),
     {"launch.mixed_ns", "sync.cross_core_cycles"}},
    {"the code of PyPTO's tasks", FAMILY(TASKS), {"runtime.vector_op_bytes"}},
    {"the start of the AICPUs", FAMILY(PROFILES), {"runtime.start_ns"}},
};

typedef struct {
    Measurements *all;
    const FitStage *stage;
    size_t figure_count;
    double values[MAX_STAGE_FIGURES];
    double *weights, *errors;          // by row; an error is log(simulated / measured)
    double *slopes[MAX_STAGE_FIGURES]; // by row: the change of error with the figure's logarithm
} Fit;

static bool is_fitted(const Measurement *measurement, const void *stage)
{
    return !measurement->held_out && !measurement->apart &&
           (((const FitStage *)stage)->families >> measurement->family & 1);
}

static uint32_t figure_index(const char *name)
{
    const char *colon = strchr(name, ':');
    return chip_find_figure(colon ? colon + 1 : name);
}

// A figure that names no chip is the first one's, from which the others take it.
static double present_value(const Measurements *all, const char *name)
{
    const char *colon = strchr(name, ':');
    ShortText owner =
        colon ? short_printf("%.*s", (int)(colon - name), name) : chip_bundled_name(0);
    Chip chip;
    Diag diag = {0};
    Settings figures = {0};
    figures_of_chip(&all->figures, owner.text, &figures);
    bool loaded = chip_load(&chip, owner.text, &figures, &diag);
    assert(loaded);
    settings_free(&figures);
    return chip_figure(&chip, figure_index(name)).value;
}

static bool figure_is_integer(const char *name)
{
    return chip_figure(&(Chip){0}, figure_index(name)).is_integer;
}

// Figures are kept to three digits, and efficiencies to 1 at most.
static double scaled(const char *name, double value, double log_factor)
{
    double result = value * exp(log_factor);
    if (text_ends_with(name, "efficiency"))
        result = fmin(result, 1);
    if (figure_is_integer(name))
        return fmax(1, round(result));
    parse_real(short_printf("%.3g", result).text, &result);
    return result;
}

static void set_figures(const Fit *fit, const double *values, Settings *figures)
{
    for (size_t i = 0; i < fit->figure_count; i++)
        settings_set(figures, fit->stage->figures[i], real_text(values[i]).text, NO_SITE);
}

// Returns the mean absolute error, a little rounded at its point.
static double loss(const Fit *fit, const double *errors)
{
    double sum = 0;
    for (size_t row = 0; row < fit->all->list.count; row++)
        sum += fit->weights[row] * sqrt(errors[row] * errors[row] + 1e-4);
    return sum;
}

static double evaluate(const Fit *fit, const double *values, double *errors)
{
    Settings figures = {0};
    settings_merge(&figures, &fit->all->figures);
    set_figures(fit, values, &figures);
    measurements_simulate(fit->all, &figures, is_fitted, fit->stage);
    settings_free(&figures);
    for (size_t row = 0; row < fit->all->list.count; row++)
        errors[row] = fit->weights[row] > 0 ? log1p(relative_error(&fit->all->list.items[row])) : 0;
    return loss(fit, errors);
}

static void measure_slopes(Fit *fit)
{
    for (size_t i = 0; i < fit->figure_count; i++) {
        const char *name = fit->stage->figures[i];
        double values[MAX_STAGE_FIGURES];
        memcpy(values, fit->values, sizeof values);
        values[i] = scaled(name, values[i], nudge);
        if (values[i] == fit->values[i])
            values[i] = figure_is_integer(name) ? values[i] + 1 : scaled(name, values[i], -nudge);
        evaluate(fit, values, fit->slopes[i]);
        for (size_t row = 0; row < fit->all->list.count; row++)
            fit->slopes[i][row] =
                (fit->slopes[i][row] - fit->errors[row]) / log(values[i] / fit->values[i]);
    }
}

static void shift_errors(const Fit *fit, double *errors, size_t figure, double step)
{
    for (size_t row = 0; row < fit->all->list.count; row++)
        errors[row] += step * fit->slopes[figure][row];
}

// Runs coordinate descent on the linear model, within `reach` of the present values.
static void propose(const Fit *fit, double reach, double *errors, double *values)
{
    double steps[MAX_STAGE_FIGURES] = {0};
    memcpy(errors, fit->errors, fit->all->list.count * sizeof *errors);
    for (int32_t pass = 0; pass < DESCENT_PASSES; pass++)
        for (size_t i = 0; i < fit->figure_count; i++) {
            double best_loss = INFINITY;
            double at = steps[i];
            for (int32_t choice = -STEP_CHOICES; choice <= STEP_CHOICES; choice++) {
                double step = reach * choice * abs(choice) / (STEP_CHOICES * STEP_CHOICES);
                shift_errors(fit, errors, i, step - at);
                at = step;
                double value = loss(fit, errors) + stiffness * fabs(step);
                if (value < best_loss) {
                    best_loss = value;
                    steps[i] = step;
                }
            }
            shift_errors(fit, errors, i, steps[i] - at);
        }
    for (size_t i = 0; i < fit->figure_count; i++)
        values[i] = scaled(fit->stage->figures[i], fit->values[i], steps[i]);
}

static bool improve(Fit *fit)
{
    double *errors = MEM_NEW(double, fit->all->list.count);
    bool better = false;
    measure_slopes(fit);
    for (int32_t attempt = 0; attempt < 3 && !better; attempt++) {
        double values[MAX_STAGE_FIGURES] = {0};
        propose(fit, first_reach / pow(3, attempt), errors, values);
        better = evaluate(fit, values, errors) < loss(fit, fit->errors) - 1e-4;
        if (better) {
            memcpy(fit->values, values, sizeof values);
            memcpy(fit->errors, errors, fit->all->list.count * sizeof *errors);
        }
    }
    free(errors);
    return better;
}

// Returns false unless every family of the stage has rows.
static bool weigh_rows(Fit *fit)
{
    uint32_t present = 0;
    double count = 0;
    VEC_EACH (measurement, &fit->all->list)
        if (is_fitted(measurement, fit->stage)) {
            present |= 1U << measurement->family;
            count++;
        }
    for (size_t row = 0; row < fit->all->list.count; row++)
        fit->weights[row] = is_fitted(&fit->all->list.items[row], fit->stage) ? 1 / count : 0;
    return present == fit->stage->families;
}

static void fit_stage(Measurements *all, const FitStage *stage, int64_t rounds)
{
    Arena arena = {0};
    Fit fit = {.all = all,
               .stage = stage,
               .weights = ARENA_NEW(&arena, double, all->list.count),
               .errors = ARENA_NEW(&arena, double, all->list.count)};
    for (; stage->figures[fit.figure_count]; fit.figure_count++) {
        fit.values[fit.figure_count] = present_value(all, stage->figures[fit.figure_count]);
        fit.slopes[fit.figure_count] = ARENA_NEW(&arena, double, all->list.count);
    }
    if (weigh_rows(&fit)) {
        fprintf(stderr, "%s: %.2f%%", stage->name, 100 * evaluate(&fit, fit.values, fit.errors));
        for (int64_t round = 0; round < rounds && improve(&fit); round++)
            fprintf(stderr, " -> %.2f%%", 100 * loss(&fit, fit.errors));
        for (size_t i = 0; i < fit.figure_count; i++)
            fprintf(stderr, "\n  %s=%s", stage->figures[i], real_text(fit.values[i]).text);
        fputc('\n', stderr);
        set_figures(&fit, fit.values, &all->figures);
    }
    arena_free(&arena);
}

bool fit_figures(Measurements *all, int64_t rounds, Diag *diag)
{
    for (const FitStage *stage = stages; stage < stages + COUNT_OF(stages); stage++)
        fit_stage(all, stage, rounds);
    return measurements_compile(all, diag);
}
