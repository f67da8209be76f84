// Each time measured on a device is paired with the program that repeats it in the simulator.
#pragma once

#include "base/csv/table.h"
#include "driver/run/run.h"
#include "isa/cost/collective.h"
#include "isa/program.h"
#include "tools/calibrate/family.h"

// No schedule could take less. The inputs and outputs cross either HBM or, if warm, only L2.
typedef struct {
    double cube_us, hbm_us, l2_us;
} LeastTimes;

// A choice is the tasks of one label: all, or by whether the core has run one of them before.
typedef struct {
    const char *label;
    enum { TURN_ANY, TURN_FIRST, TURN_LATER } turn;
} TaskChoice;

typedef struct {
    const char *id, *set, *group; // borrowed from the table
    Family family;
    bool held_out; // No fit sees it.
    bool apart;    // its conditions are unknown: reported, and neither fitted nor judged

    // These are in µs. With `repeats` they are cycles per repeat: `program` less `shorter`.
    double measured, simulated;
    bool is_span;     // They leave out the launch.
    TaskChoice tasks; // If it has a label, they are the median duration of these.
    int64_t repeats;
    Program *program, *shorter;

    Settings settings; // of a bundled kernel, which `run` compiles
    Run *run;
    bool warm_l2;

    Collective collective; // If it has ranks, there is no program.

    double measured_ratios[2], simulated_ratios[2]; // of the main unit and of MTE2; 0 if unknown

    LeastTimes least;
    double roofline_us; // It is 0 in a family that has no roofline.
} Measurement;

typedef struct {
    VEC(Measurement) list;
    VEC(CsvTable *) tables;
    Settings figures;   // override every chip's; one named CHIP:SECTION.KEY, that chip's alone
    double longest_us;  // longer measurements are left out; 0 for none
    bool with_held_out; // Without it, such rows are not even loaded.
    const char *tiling; // The library's rows are compiled with this.
    int32_t jobs;       // It counts host threads, and 0 means all.
    int64_t skipped;    // rows that no program of ours can repeat
} Measurements;

// A Row is read by column name. A missing cell is "" or 0.
typedef struct {
    const CsvTable *table;
    const CsvRow *row;
} Row;

const char *row_text(Row row, const char *column);
double row_real(Row row, const char *column);
int64_t row_integer(Row row, const char *column);

// Tells whether a column only names or describes its row.
bool column_is_carried(const void *context, const char *column);

// Repeats a row that is a configuration of a kernel, with its time in `measured_us`.
bool repeat_kernel(Measurement *measurement, Row row, const Chip *chip);

// Sets in `own` those of `figures` that hold for this chip, under their plain names.
void figures_of_chip(const Settings *figures, const char *chip, Settings *own);

typedef bool MeasurementFilter(const Measurement *measurement, const void *context);

// Compiles the chosen kernels for the figures in effect, on which their `auto` tiles depend.
bool measurements_compile(Measurements *all, MeasurementFilter *chosen, const void *context,
                          Diag *diag);

// Sets `simulated` in the chosen rows, with `figures` in place of the chips' own.
void measurements_simulate(Measurements *all, const Settings *figures, MeasurementFilter *chosen,
                           const void *context);

// Compiles and simulates each row once, keeping no program, so that memory stays small.
bool measurements_run(Measurements *all, Diag *diag);

void measurements_free(Measurements *all);

static inline double relative_error(const Measurement *measurement)
{
    return measurement->simulated / measurement->measured - 1;
}
