#include "tools/calibrate/measurement.h"

#include "base/median.h"
#include "base/threads.h"
#include "sim/device.h"

#include <assert.h>

const char *row_text(Row row, const char *column)
{
    uint32_t index = csv_column(row.table, column);
    return index == NO_INDEX ? "" : row.row->cells[index];
}

double row_real(Row row, const char *column)
{
    double value = 0;
    return parse_real(row_text(row, column), &value) ? value : 0;
}

int64_t row_integer(Row row, const char *column)
{
    int64_t value = 0;
    return parse_integer(row_text(row, column), &value) ? value : 0;
}

bool column_is_carried(const void *context, const char *column)
{
    (void)context;
    static const char *const names[] = {"id", "set", "group", "source", "note"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(column, names[i]))
            return true;
    return false;
}

bool repeat_kernel(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    for (size_t column = 0; column < row.table->column_count; column++) {
        const char *name = row.table->header.cells[column];
        const char *text = row.row->cells[column];
        if (text[0] && !column_is_carried(NULL, name) && !text_after(name, "measured_"))
            settings_set(&measurement->settings, name, text,
                         (Site){row.table->path, row.row->line});
    }
    measurement->measured = row_real(row, "measured_us");
    measurement->measured_ratios[0] = row_real(row, "measured_mac_ratio");
    measurement->measured_ratios[1] = row_real(row, "measured_mte2_ratio");
    measurement->warm_l2 = text_equal(row_text(row, "l2"), "warm");
    return true;
}

void figures_of_chip(const Settings *figures, const char *chip, Settings *own)
{
    VEC_EACH (figure, &figures->list)
        if (!strchr(figure->name, ':'))
            settings_set(own, figure->name, figure->text, figure->origin);
    VEC_EACH (figure, &figures->list) {
        const char *name = text_after(figure->name, short_printf("%s:", chip).text);
        if (name)
            settings_set(own, name, figure->text, figure->origin);
    }
}

static bool compile(const Measurements *all, Measurement *measurement, Diag *diag)
{
    if (measurement->program || measurement->collective.ranks)
        return true;
    const RunOptions options = {.timing_only = true, .jobs = 1};
    run_free(measurement->run);
    figures_of_chip(&all->figures, settings_text(&measurement->settings, "chip", ""),
                    &measurement->settings);
    measurement->run = run_open(&measurement->settings, &options, diag);
    return measurement->run && run_compile(measurement->run, diag) &&
           run_find_indices(measurement->run, diag);
}

// Divides busy by active cycles, on the cube cores if any are used, else on the vector cores.
static void find_ratios(const SimResult *result, double ratios[2])
{
    CoreKind kind = result->work.macs ? CORE_CUBE : CORE_VECTOR;
    int64_t active = 0;
    int64_t busy[2] = {0};
    VEC_EACH (core, &result->cores)
        if (core->kind == kind) {
            active += core->active_cycles;
            busy[0] += core->pipes[kind == CORE_CUBE ? PIPE_M : PIPE_V].busy_cycles;
            busy[1] += core->pipes[PIPE_MTE2].busy_cycles;
        }
    for (size_t i = 0; i < 2; i++)
        ratios[i] = (double)busy[i] / (double)max_i64(active, 1);
}

static LeastTimes least_times(const Program *program, const SimResult *result, bool warm_l2)
{
    const Chip *chip = &program->chip;
    int64_t bytes = 0;
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        const Traffic *traffic = &result->tensors.items[i].traffic;
        const int64_t size_bytes = tensor_bytes(&tensor->type);
        if (role_is_external(tensor->role))
            bytes += min_i64(size_bytes, traffic->read_bytes) +
                     min_i64(size_bytes, traffic->write_bytes);
    }
    LeastTimes least = {.cube_us = result->work.peak_cube_cycles /
                                   (double)(chip->cores[CORE_CUBE] * chip->clock_mhz)};
    if (warm_l2 && bytes <= chip->l2_bytes)
        least.l2_us = (double)bytes / (chip->l2.gb_per_s * 1000);
    else
        least.hbm_us = (double)bytes / (chip->hbm.gb_per_s * 1000);
    return least;
}

static bool is_first_on_core(const Program *program, const SimResult *result, size_t task)
{
    const TaskResult *tasks = result->tasks.items;
    for (size_t other = 0; other < result->tasks.count; other++)
        if (tasks[other].core == tasks[task].core &&
            tasks[other].start_cycle < tasks[task].start_cycle &&
            program->tasks.items[other].label == program->tasks.items[task].label)
            return false;
    return true;
}

// Returns 0 if there is no such task.
static int64_t median_task_cycles(const Program *program, const SimResult *result,
                                  TaskChoice choice)
{
    VEC(double) durations = {0};
    for (size_t task = 0; task < result->tasks.count; task++) {
        const TaskResult *times = &result->tasks.items[task];
        if (text_equal(program->labels.items[program->tasks.items[task].label].name,
                       choice.label) &&
            (choice.turn == TURN_ANY ||
             (choice.turn == TURN_FIRST) == is_first_on_core(program, result, task)))
            VEC_PUSH(&durations, (double)(times->end_cycle - times->start_cycle));
    }
    const double median = durations.count ? sort_for_median(durations.items, durations.count) : 0;
    VEC_FREE(&durations);
    return (int64_t)median;
}

static int64_t simulate(const Program *original, const Settings *figures, Measurement *measurement)
{
    Diag diag = {0};
    SimResult result = {0};
    Program program = *original;
    Settings own = {0};
    figures_of_chip(figures, program.chip.name, &own);
    bool ok = chip_apply(&program.chip, &own, &diag) &&
              device_launch_alone(
                  &program, measurement->warm_l2 ? L2_WARM : L2_COLD,
                  &(TimingOptions){.rows = measurement->run ? run_rows(measurement->run) : NULL,
                                   .keep_tasks = measurement->tasks.label},
                  &result, &diag);
    assert(ok);
    settings_free(&own);
    find_ratios(&result, measurement->simulated_ratios);
    measurement->least = least_times(&program, &result, measurement->warm_l2);
    const int64_t cycles = measurement->tasks.label
                               ? median_task_cycles(&program, &result, measurement->tasks)
                           : measurement->is_span ? sim_result_span_cycles(&result)
                                                  : result.cycles;
    sim_result_free(&result);
    return cycles;
}

static double collective_us(const Measurement *measurement, const Settings *figures)
{
    const char *name = settings_text(&measurement->settings, "chip", "");
    Chip chip;
    Settings own = {0};
    figures_of_chip(figures, name, &own);
    const bool ok = chip_load(&chip, name, &own, &(Diag){0});
    assert(ok);
    settings_free(&own);
    return collective_ns(&chip, measurement->collective) / 1000;
}

static void repeat(Measurement *measurement, const Settings *figures)
{
    if (measurement->collective.ranks) {
        measurement->simulated = collective_us(measurement, figures);
        return;
    }
    const Program *program =
        measurement->run ? run_program(measurement->run) : measurement->program;
    int64_t cycles = simulate(program, figures, measurement);
    if (measurement->repeats)
        measurement->simulated =
            (double)(cycles - simulate(measurement->shorter, figures, measurement)) /
            (double)measurement->repeats;
    else
        measurement->simulated = chip_cycles_to_us(&program->chip, cycles);
}

typedef struct {
    Measurements *all;
    const Settings *figures;
    MeasurementFilter *chosen;
    const void *context;
} Simulation;

static void simulate_one(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Simulation *simulation = context;
    Measurement *measurement = &simulation->all->list.items[index];
    if (!simulation->chosen || simulation->chosen(measurement, simulation->context))
        repeat(measurement, simulation->figures);
}

void measurements_simulate(Measurements *all, const Settings *figures, MeasurementFilter *chosen,
                           const void *context)
{
    Simulation simulation = {all, figures, chosen, context};
    parallel_for(all->jobs, all->list.count, simulate_one, &simulation);
}

typedef struct {
    Measurements *all;
    MeasurementFilter *chosen; // It is NULL for all rows.
    const void *context;
    bool runs_once; // Each program is simulated and freed as soon as it is compiled.
    Diag *diags;    // by row
} Compilation;

static void compile_one(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Compilation *compilation = context;
    Measurement *measurement = &compilation->all->list.items[index];
    if (compilation->chosen && !compilation->chosen(measurement, compilation->context))
        return;
    if (!compile(compilation->all, measurement, &compilation->diags[index]) ||
        !compilation->runs_once)
        return;
    repeat(measurement, &compilation->all->figures);
    run_free(measurement->run);
    measurement->run = NULL;
}

static bool compile_all(Compilation compilation, Diag *diag)
{
    const Measurements *all = compilation.all;
    compilation.diags = MEM_NEW(Diag, all->list.count);
    parallel_for(all->jobs, all->list.count, compile_one, &compilation);
    for (size_t index = 0; index < all->list.count; index++)
        if (!diag_ok(&compilation.diags[index]))
            diag_invalid(diag, NO_SITE, "%s: %s", all->list.items[index].id,
                         compilation.diags[index].message);
    free(compilation.diags);
    return diag_ok(diag);
}

bool measurements_compile(Measurements *all, MeasurementFilter *chosen, const void *context,
                          Diag *diag)
{
    return compile_all((Compilation){.all = all, .chosen = chosen, .context = context}, diag);
}

bool measurements_run(Measurements *all, Diag *diag)
{
    return compile_all((Compilation){.all = all, .runs_once = true}, diag);
}

void measurements_free(Measurements *all)
{
    VEC_EACH (measurement, &all->list) {
        program_free(measurement->program);
        program_free(measurement->shorter);
        run_free(measurement->run);
        settings_free(&measurement->settings);
    }
    VEC_EACH (table, &all->tables) {
        csv_table_free(*table);
        free(*table);
    }
    VEC_FREE(&all->list);
    VEC_FREE(&all->tables);
    settings_free(&all->figures);
}
