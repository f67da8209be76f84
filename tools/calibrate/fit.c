// A round nudges each figure to learn how the rows respond, and then takes a few steps under that
// linear model, keeping those that the simulator agrees with. Errors and steps are logarithms.
#include "tools/calibrate/fit.h"

#include "tools/calibrate/linear_fit.h"

#include <math.h>

enum { STEPS_IN_A_ROUND = 2 };

static const double nudge = 0.12;
static const double first_damping = 0.01;

#define FAMILY(name) (1U << FAMILY_##name)

enum {
    CUBE_ROWS = FAMILY(TILES) | FAMILY(MATMUL) | FAMILY(ATTENTION) | FAMILY(PROLOG),
    VECTOR_ROWS = FAMILY(VECTOR) | FAMILY(LADDER),
    ALL_ROWS = CUBE_ROWS | VECTOR_ROWS | FAMILY(COPY),
    SHORT_US = 80, // A microsecond of launch is lost in the noise of longer rows.
};

// A figure is nudged only on the rows that can tell something of it, which saves most of the time.
typedef struct {
    const char *name; // It holds for all chips, unless it starts with "CHIP:".
    double start;
    uint32_t families;
    double longest_us; // It is 0 for no limit.
} FittedFigure;

// A family has this share of the loss. Its longer rows would cost more than they tell.
typedef struct {
    double share, longest_us;
    double host_us; // A row that was timed between events shows the host's time, up to about this.
} FamilyPart;

typedef struct {
    const char *name;
    FamilyPart parts[FAMILY_COUNT];
    FittedFigure figures[MAX_FITTED_FIGURES + 1];
} FitStage;

// clang-format off
static const FitStage stages[] = {
    {"single transfers",
     {[FAMILY_BANDWIDTH] = {1, INFINITY, 0}},
     {{"gm_to_l1.bytes_per_cycle",         175,  FAMILY(BANDWIDTH), 0},
      {"gm_to_l1.latency_cycles",          200,  FAMILY(BANDWIDTH), 0},
      {"gm_to_l0.latency_cycles",          180,  FAMILY(BANDWIDTH), 0},
      {"gm_to_ub.bytes_per_cycle",         125,  FAMILY(BANDWIDTH), 0},
      {"gm_to_ub.latency_cycles",          190,  FAMILY(BANDWIDTH), 0},
      {"ub_to_gm.bytes_per_cycle",         100,  FAMILY(BANDWIDTH), 0},
      {"ub_to_gm.latency_cycles",          150,  FAMILY(BANDWIDTH), 0},
      {"ub_to_gm.outstanding_requests",    20,   FAMILY(BANDWIDTH), 0},
      {"l0c_to_gm.bytes_per_cycle",        115,  FAMILY(BANDWIDTH), 0},
      {"l0c_to_gm.min_cycles",             85,   FAMILY(BANDWIDTH), 0}}},
    {"whole kernels",
     {[FAMILY_COPY] =      {0.12, 600,  0},
      [FAMILY_LADDER] =    {0.06, 400,  0},
      [FAMILY_TILES] =     {0.30, 1000, 0},
      [FAMILY_MATMUL] =    {0.26, 130,  15},
      [FAMILY_VECTOR] =    {0.12, 1000, 0},
      [FAMILY_ATTENTION] = {0.12, 250,  200},
      [FAMILY_PROLOG] =    {0.02, 200,  0}},
     {{"launch.start_ns",                  600,  ALL_ROWS, SHORT_US},
      {"launch.cube_doubling_ns",          1050, CUBE_ROWS, SHORT_US},
      {"launch.vector_doubling_ns",        250,  VECTOR_ROWS, SHORT_US},
      {"launch.tiling_doubling_ns",        1200, VECTOR_ROWS, SHORT_US},
      {"launch.mixed_ns",                  6000, CUBE_ROWS, SHORT_US},
      {"sync.cross_core_cycles",           700,  FAMILY(ATTENTION) | FAMILY(PROLOG), 0},
      {"cube.control_cycles",              135,  CUBE_ROWS, SHORT_US},
      {"gm_to_ub.min_cycles",              20,   FAMILY(COPY), 0},
      {"gm_to_ub.outstanding_requests",    60,   VECTOR_ROWS | FAMILY(COPY), 0},
      {"gm_to_l1.outstanding_requests",    105,  FAMILY(TILES) | FAMILY(LADDER), 300},
      {"gm_to_l1_nz.bytes_per_cycle",      110,  CUBE_ROWS | FAMILY(COPY), 0},
      {"gm_to_l1_nz.latency_cycles",       265,  CUBE_ROWS | FAMILY(COPY), 0},
      {"gm_to_l1_nz.outstanding_requests", 80,   CUBE_ROWS | FAMILY(COPY), 0},
      {"dma.nz_split_cycles",              8.5,  FAMILY(TILES) | FAMILY(COPY), 0},
      {"dma.same_unit_cycles",             17,   FAMILY(TILES), 0},
      {"l2.efficiency",                    0.63, ALL_ROWS, 0},
      {"l2.min_turn_bytes",                320,  ALL_ROWS, 0},
      {"l2.load_latency_cycles",           65,   ALL_ROWS, 0},
      {"l2.same_line_cycles",              30,   CUBE_ROWS | FAMILY(COPY), 0},
      {"l2.same_slice_cycles",             4,    FAMILY(TILES) | FAMILY(MATMUL), 0},
      {"hbm.read_efficiency",              0.81, ALL_ROWS, 0},
      {"hbm.latency_ns",                   235,  ALL_ROWS, 0},
      {"hbm.load_latency_ns",              80,   ALL_ROWS, 0},
      {"hbm.jump_bytes",                   50,   ALL_ROWS, 0},
      {"910B4:l2.efficiency",              0.92, FAMILY(MATMUL), 0}}},
    {"the code of PyPTO's tasks",
     {[FAMILY_TASKS] = {1, INFINITY, 0}},
     {{"runtime.vector_op_bytes",          124,  FAMILY(TASKS), 0}}},
    {"the start of the AICPUs",
     {[FAMILY_PROFILES] = {1, INFINITY, 0}},
     {{"runtime.start_ns",                 29000, FAMILY(PROFILES), 0}}},
    {"the links between chips",
     {[FAMILY_COLLECTIVES] = {1, INFINITY, 0}},
     {{"A3:links.pair_gb_per_s",           113,  FAMILY(COLLECTIVES), 0},
      {"A3:links.port_gb_per_s",           205,  FAMILY(COLLECTIVES), 0},
      {"A3:links.step_ns",                 1450, FAMILY(COLLECTIVES), 0},
      {"A3:links.short_efficiency",        0.385, FAMILY(COLLECTIVES), 0},
      {"A3:links.bulk_start_ns",           68400, FAMILY(COLLECTIVES), 0},
      {"A3:links.all_to_all_ns",           8620, FAMILY(COLLECTIVES), 0},
      {"A3:links.all_to_all_efficiency",   0.646, FAMILY(COLLECTIVES), 0}}},
};
// clang-format on

typedef struct {
    Measurements *all;
    const FittedFigure *figures[MAX_FITTED_FIGURES];
    LinearFit linear;
    double *trial_errors;
    const FittedFigure *nudged; // While it is set, only the rows that can tell of it are simulated.
} Fit;

static const char *plain_name(const FittedFigure *figure)
{
    const char *colon = strchr(figure->name, ':');
    return colon ? colon + 1 : figure->name;
}

// Figures are kept to three digits, and efficiencies to 1 at most.
static double value_at(const FittedFigure *figure, double offset)
{
    double value = figure->start * exp(offset);
    if (text_ends_with(figure->name, "efficiency"))
        value = fmin(value, 1);
    if (chip_figure(&(Chip){0}, chip_find_figure(plain_name(figure))).is_integer)
        return fmax(1, round(value));
    parse_real(short_printf("%.3g", value).text, &value);
    return value;
}

// Returns the nearest offset that the figure can take.
static double legal_offset(const FittedFigure *figure, double offset)
{
    return log(value_at(figure, offset) / figure->start);
}

static void set_figures(const Fit *fit, const double *offsets, Settings *figures)
{
    for (size_t i = 0; i < fit->linear.figure_count; i++)
        settings_set(figures, fit->figures[i]->name,
                     real_text(value_at(fit->figures[i], offsets[i])).text, NO_SITE);
}

static bool can_tell(const Measurement *measurement, const FittedFigure *figure)
{
    const char *chip = settings_text(&measurement->settings, "chip", "");
    return (figure->families >> measurement->family & 1) &&
           (figure->longest_us == 0 || measurement->measured <= figure->longest_us) &&
           (plain_name(figure) == figure->name || text_after(figure->name, chip));
}

static bool is_simulated(const Measurement *measurement, const void *context)
{
    const Fit *fit = context;
    return fit->linear.weights[measurement - fit->all->list.items] > 0 &&
           (!fit->nudged || can_tell(measurement, fit->nudged));
}

// Rows that are not simulated keep their present errors.
static void find_errors(const Fit *fit, const double *offsets, double *errors)
{
    Settings figures = {0};
    settings_merge(&figures, &fit->all->figures);
    set_figures(fit, offsets, &figures);
    measurements_simulate(fit->all, &figures, is_simulated, fit);
    settings_free(&figures);
    for (size_t row = 0; row < fit->linear.row_count; row++) {
        const Measurement *measurement = &fit->all->list.items[row];
        errors[row] = is_simulated(measurement, fit) ? log1p(relative_error(measurement))
                                                     : fit->linear.errors[row];
    }
}

static void measure_slopes(Fit *fit)
{
    LinearFit *linear = &fit->linear;
    for (size_t i = 0; i < linear->figure_count; i++) {
        double offsets[MAX_FITTED_FIGURES];
        memcpy(offsets, linear->offsets, sizeof offsets);
        fit->nudged = fit->figures[i];
        offsets[i] = legal_offset(fit->nudged, linear->offsets[i] + nudge);
        if (offsets[i] < linear->offsets[i] + nudge / 2)
            offsets[i] = legal_offset(fit->nudged, linear->offsets[i] - nudge);
        const double step = offsets[i] - linear->offsets[i];
        find_errors(fit, offsets, fit->trial_errors);
        for (size_t row = 0; row < linear->row_count; row++)
            linear->slopes[i][row] =
                step != 0 ? (fit->trial_errors[row] - linear->errors[row]) / step : 0;
    }
    fit->nudged = NULL;
}

static double present_loss(const Fit *fit)
{
    return linear_fit_loss(&fit->linear, fit->linear.errors, fit->linear.offsets);
}

static bool try_step(Fit *fit, double damping)
{
    LinearFit *linear = &fit->linear;
    double steps[MAX_FITTED_FIGURES], offsets[MAX_FITTED_FIGURES] = {0};
    linear_fit_solve(linear, damping, steps);
    for (size_t i = 0; i < linear->figure_count; i++) {
        offsets[i] = legal_offset(fit->figures[i], linear->offsets[i] + steps[i]);
        steps[i] = offsets[i] - linear->offsets[i];
    }
    find_errors(fit, offsets, fit->trial_errors);
    linear_fit_learn(linear, steps, fit->trial_errors);
    if (linear_fit_loss(linear, fit->trial_errors, offsets) >= present_loss(fit))
        return false;
    memcpy(linear->offsets, offsets, sizeof offsets);
    memcpy(linear->errors, fit->trial_errors, linear->row_count * sizeof *linear->errors);
    return true;
}

static void run_round(Fit *fit)
{
    measure_slopes(fit);
    double damping = first_damping;
    for (int32_t step = 0; step < STEPS_IN_A_ROUND; step++) {
        if (try_step(fit, damping))
            fprintf(stderr, " -> %.2f%%", 100 * present_loss(fit));
        else
            damping *= 5;
    }
}

static bool is_fitted(const Measurement *measurement, const FamilyPart *part)
{
    // The sets of one source were timed between events, and its prefills include a copy.
    const bool times_the_host =
        text_after(measurement->set, "aic_") &&
        (measurement->measured < part->host_us || text_equal(measurement->set, "aic_prefill"));
    return !measurement->held_out && !measurement->apart && !times_the_host &&
           measurement->measured <= part->longest_us;
}

// Returns whether the stage has any rows.
static bool weigh_rows(const Measurements *all, const FitStage *stage, double *weights)
{
    double counts[FAMILY_COUNT] = {0};
    VEC_EACH (measurement, &all->list)
        counts[measurement->family] += is_fitted(measurement, &stage->parts[measurement->family]);
    bool has_rows = false;
    VEC_EACH (measurement, &all->list) {
        const FamilyPart *part = &stage->parts[measurement->family];
        if (is_fitted(measurement, part)) {
            weights[measurement - all->list.items] = part->share / counts[measurement->family];
            has_rows = true;
        }
    }
    return has_rows;
}

static Fit begin_fit(Measurements *all, const FitStage *stage, Arena *arena)
{
    const size_t rows = all->list.count;
    Fit fit = {.all = all,
               .linear = {.row_count = rows,
                          .weights = ARENA_NEW(arena, double, rows),
                          .errors = ARENA_NEW(arena, double, rows)},
               .trial_errors = ARENA_NEW(arena, double, rows)};
    if (!weigh_rows(all, stage, fit.linear.weights))
        return fit;
    for (const FittedFigure *figure = stage->figures; figure->name; figure++)
        if (!settings_find(&all->figures, figure->name)) {
            fit.linear.slopes[fit.linear.figure_count] = ARENA_NEW(arena, double, rows);
            fit.figures[fit.linear.figure_count++] = figure;
        }
    set_figures(&fit, fit.linear.offsets, &all->figures);
    return fit;
}

static void finish_fit(Fit *fit, const FitStage *stage, int64_t rounds)
{
    find_errors(fit, fit->linear.offsets, fit->linear.errors);
    fprintf(stderr, "%s: %.2f%%", stage->name, 100 * present_loss(fit));
    for (int64_t round = 0; round < rounds; round++)
        run_round(fit);
    for (size_t i = 0; i < fit->linear.figure_count; i++)
        fprintf(stderr, "\n  %s=%s", fit->figures[i]->name,
                real_text(value_at(fit->figures[i], fit->linear.offsets[i])).text);
    fputc('\n', stderr);
    set_figures(fit, fit->linear.offsets, &fit->all->figures);
}

bool fit_figures(Measurements *all, int64_t rounds, Diag *diag)
{
    Arena arena = {0};
    Fit fits[COUNT_OF(stages)];
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        fits[i] = begin_fit(all, &stages[i], &arena);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(stages); i++) {
        if (fits[i].linear.figure_count == 0)
            continue;
        ok = measurements_compile(all, is_simulated, &fits[i], diag);
        if (ok)
            finish_fit(&fits[i], &stages[i], rounds);
    }
    arena_free(&arena);
    return ok;
}
