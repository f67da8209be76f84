// Each time measured on a device is paired with the program that repeats it in the simulator.
#pragma once

#include "base/csv/table.h"
#include "driver/run/run.h"
#include "isa/program.h"

// The families are calibrated in this order, from the bottom up.
typedef enum {
    FAMILY_INSTR,
    FAMILY_BANDWIDTH,
    FAMILY_COPY,
    FAMILY_LADDER,
    FAMILY_MATMUL,
    FAMILY_VECTOR,
    FAMILY_ATTENTION,
    FAMILY_PROLOG,
    FAMILY_COUNT
} Family;

extern const char *const family_names[FAMILY_COUNT];

typedef struct {
    const char *id, *set, *group; // borrowed from the table
    Family family;
    bool held_out; // one of the third of the rows that no fit sees
    bool apart;    // its conditions are unknown: reported, and neither fitted nor judged

    // These are in µs. With `repeats` they are cycles per repeat: `program` less `shorter`.
    double measured, simulated;
    int64_t repeats;
    Program *program, *shorter;

    Settings settings; // of a bundled kernel, which `run` compiles
    Run *run;
    bool warm_l2;

    double measured_ratios[2], simulated_ratios[2]; // of the main unit and of MTE2; 0 if unknown
} Measurement;

typedef struct {
    VEC(Measurement) list;
    VEC(CsvTable *) tables;
    Settings figures;  // override every chip's; one named CHIP:SECTION.KEY, that chip's alone
    double longest_us; // longer measurements are left out; 0 for none
    int64_t skipped;   // rows that no program of ours can repeat
} Measurements;

// A Row is read by column name. A missing cell is "" or 0.
typedef struct {
    const CsvTable *table;
    const CsvRow *row;
} Row;

const char *row_text(Row row, const char *column);
double row_real(Row row, const char *column);
int64_t row_integer(Row row, const char *column);

// Sets in `own` those of `figures` that hold for this chip, under their plain names.
void figures_of_chip(const Settings *figures, const char *chip, Settings *own);

// Compiles the kernels for the figures in effect, on which their `auto` tiles depend.
bool measurements_compile(Measurements *all, Diag *diag);

// Sets `simulated` in the chosen rows, with `figures` in place of the chips' own.
typedef bool MeasurementFilter(const Measurement *measurement, const void *context);
void measurements_simulate(Measurements *all, const Settings *figures, MeasurementFilter *chosen,
                           const void *context);

void measurements_free(Measurements *all);

static inline double relative_error(const Measurement *measurement)
{
    return measurement->simulated / measurement->measured - 1;
}
