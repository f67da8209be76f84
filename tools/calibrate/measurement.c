#include "tools/calibrate/measurement.h"

#include "base/threads.h"
#include "sim/device.h"
#include "tools/calibrate/ladders.h"
#include "tools/calibrate/micro.h"

#include <assert.h>
#include <xxhash.h>

const char *const family_names[FAMILY_COUNT] = {"instr",  "bandwidth", "copy",      "ladder",
                                                "matmul", "vector",    "attention", "mla_prolog"};

// Fills in what was measured and how to repeat it. Returns false if that cannot be done.
typedef bool RowReader(Measurement *measurement, Row row, const Chip *chip);

static bool repeat_kernel(Measurement *measurement, Row row, const Chip *chip);

static const struct {
    const char *path;
    Family family;
    RowReader *read;
} files[] = {
    {"micro/instr.csv", FAMILY_INSTR, repeat_instr},
    {"micro/bandwidth.csv", FAMILY_BANDWIDTH, repeat_bandwidth},
    {"micro/copy.csv", FAMILY_COPY, repeat_copy},
    {"micro/add_ladder.csv", FAMILY_LADDER, repeat_add_ladder},
    {"micro/matmul_ladder.csv", FAMILY_LADDER, repeat_matmul_ladder},
    {"matmul.csv", FAMILY_MATMUL, repeat_kernel},
    {"vector.csv", FAMILY_VECTOR, repeat_kernel},
    {"attention.csv", FAMILY_ATTENTION, repeat_kernel},
    {"mla_prolog.csv", FAMILY_PROLOG, repeat_kernel},
};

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

static bool is_carried(const void *context, const char *column)
{
    (void)context;
    static const char *const names[] = {"id", "set", "group", "source", "note"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(column, names[i]))
            return true;
    return false;
}

static bool repeat_kernel(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    for (size_t column = 0; column < row.table->column_count; column++) {
        const char *name = row.table->header.cells[column];
        const char *text = row.row->cells[column];
        if (text[0] && !is_carried(NULL, name) && !text_after(name, "measured_"))
            settings_set(&measurement->settings, name, text,
                         (Site){row.table->path, row.row->line});
    }
    measurement->measured = row_real(row, "measured_us");
    measurement->measured_ratios[0] = row_real(row, "measured_mac_ratio");
    measurement->measured_ratios[1] = row_real(row, "measured_mte2_ratio");
    measurement->warm_l2 = text_equal(row_text(row, "l2"), "warm");
    return true;
}

// A source that names only a core count was measured on a 20-core A2 or A3.
static const char *chip_of(Row row)
{
    return text_ends_with(row_text(row, "chip"), "-20c") ? "910B3" : row_text(row, "chip");
}

static bool load_row(Measurements *all, Row row, Family family, RowReader *read, Diag *diag)
{
    Chip chip;
    Settings figures = {0};
    figures_of_chip(&all->figures, chip_of(row), &figures);
    bool loaded = chip_load(&chip, chip_of(row), &figures, diag);
    settings_free(&figures);
    if (!loaded)
        return false;
    const char *id = row_text(row, "id");
    Measurement measurement = {
        .id = id,
        .set = row_text(row, "set"),
        .group = row_text(row, "group"),
        .family = family,
        .held_out = XXH64(id, strlen(id), 0) % 3 == 0,
    };
    settings_set(&measurement.settings, "chip", chip_of(row), NO_SITE);
    if (!read(&measurement, row, &chip)) {
        settings_free(&measurement.settings);
        all->skipped++;
        return true;
    }
    if (measurement.program || all->longest_us == 0 || measurement.measured <= all->longest_us)
        VEC_PUSH(&all->list, measurement);
    else
        settings_free(&measurement.settings);
    return measurement.measured > 0 || diag_invalid(diag, (Site){row.table->path, row.row->line},
                                                    "the row has no measured time");
}

bool measurements_load(Measurements *all, const char *folder, uint32_t families, Diag *diag)
{
    const CsvSchema schema = {.is_known = is_carried, .is_text = is_carried, .max_rows = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!(families >> files[i].family & 1))
            continue;
        CsvTable *table = MEM_NEW(CsvTable, 1);
        VEC_PUSH(&all->tables, table);
        char *path = mem_printf("%s/%s", folder, files[i].path);
        bool ok = csv_read(path, &schema, table, diag);
        free(path);
        VEC_EACH (row, &table->rows)
            ok = ok && load_row(all, (Row){table, row}, files[i].family, files[i].read, diag);
        if (!ok)
            return false;
    }
    return true;
}

typedef struct {
    Measurements *all;
    Diag *diags; // by row
} Compilation;

static void compile_one(void *context, size_t index, int32_t worker)
{
    (void)worker;
    const Compilation *compilation = context;
    Measurement *measurement = &compilation->all->list.items[index];
    if (measurement->program)
        return;
    const RunOptions options = {.timing_only = true, .jobs = 1};
    run_free(measurement->run);
    figures_of_chip(&compilation->all->figures, settings_text(&measurement->settings, "chip", ""),
                    &measurement->settings);
    measurement->run = run_open(&measurement->settings, &options, &compilation->diags[index]);
    if (measurement->run)
        run_compile(measurement->run, &compilation->diags[index]);
}

bool measurements_compile(Measurements *all, Diag *diag)
{
    Compilation compilation = {all, MEM_NEW(Diag, all->list.count)};
    parallel_for(0, all->list.count, compile_one, &compilation);
    for (size_t index = 0; index < all->list.count; index++)
        if (!diag_ok(&compilation.diags[index]))
            diag_invalid(diag, NO_SITE, "%s: %s", all->list.items[index].id,
                         compilation.diags[index].message);
    free(compilation.diags);
    return diag_ok(diag);
}

// Busy over active cycles, on the cube cores if any are used, else on the vector cores.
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

static int64_t simulate(const Program *original, const Settings *figures, Measurement *measurement)
{
    Diag diag = {0};
    SimResult result = {0};
    Program program = *original;
    Settings own = {0};
    figures_of_chip(figures, program.chip.name, &own);
    bool ok = chip_apply(&program.chip, &own, &diag) &&
              device_launch_alone(&program, measurement->warm_l2 ? L2_WARM : L2_COLD,
                                  &(TimingOptions){0}, &result, &diag);
    assert(ok);
    settings_free(&own);
    find_ratios(&result, measurement->simulated_ratios);
    int64_t cycles = result.cycles;
    sim_result_free(&result);
    return cycles;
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
    if (simulation->chosen && !simulation->chosen(measurement, simulation->context))
        return;
    const Program *program =
        measurement->run ? run_program(measurement->run) : measurement->program;
    int64_t cycles = simulate(program, simulation->figures, measurement);
    if (measurement->repeats)
        measurement->simulated =
            (double)(cycles - simulate(measurement->shorter, simulation->figures, measurement)) /
            (double)measurement->repeats;
    else
        measurement->simulated = chip_cycles_to_us(&program->chip, cycles);
}

void measurements_simulate(Measurements *all, const Settings *figures, MeasurementFilter *chosen,
                           const void *context)
{
    Simulation simulation = {all, figures, chosen, context};
    parallel_for(0, all->list.count, simulate_one, &simulation);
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
