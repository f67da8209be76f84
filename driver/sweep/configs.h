// The configurations of a sweep: every row of a CSV with every point of a grid. They are made on
// demand, so a large grid takes no memory.
#pragma once

#include "base/csv.h"
#include "base/settings.h"
#include "frontend/frontend.h"
#include "traces/cell.h"

enum { MAX_CONFIGS = 1000 * 1000 };

typedef struct {
    const char *name;
    VEC(const char *) alternatives;
} GridAxis;

// Zero-initialise it, read a CSV if there is one, then call configs_finish.
typedef struct {
    CsvTable csv;
    bool is_profile;            // the file came from msprof
    Table skipped_ops;          // those of the profile that no kernel replays
    const char *default_kernel; // for rows that name none; or NULL
    VEC(GridAxis) axes;         // the last varies fastest
    VEC(Kernel *) kernels;      // those that the configurations name and that load
    int64_t count;
    Arena arena;
} Configs;

// Reads a configuration CSV, a SCALE-Sim list of layers or an msprof op summary.
bool configs_read_csv(Configs *configs, const char *path, Diag *diag);

// Each setting of `grid` is an axis, with commas outside brackets between its alternatives; it
// overrides a column of the same name. `kernel` may be NULL.
bool configs_finish(Configs *configs, const char *kernel, const Settings *grid, Diag *diag);

// Adds configuration `index` to `cells`: the same names each time, empty and carried ones too.
void configs_cells(const Configs *configs, int64_t index, Settings *cells);

// A hash of the configurations and of the kernel and chip files behind them.
ShortText configs_fingerprint(const Configs *configs);

void configs_free(Configs *configs);
