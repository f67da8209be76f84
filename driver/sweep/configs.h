// A sweep's configurations pair every row of a CSV with every point of a grid. They are made on
// demand, so a large grid takes no memory.
#pragma once

#include "base/csv/table.h"
#include "base/settings.h"
#include "driver/run/source/source.h"
#include "driver/sweep/profile/profile.h"
#include "traces/cell.h"

enum { MAX_CONFIGS = 1000 * 1000 };

typedef VEC(const char *) Texts;

typedef struct {
    const char *name;
    Texts alternatives;
} GridAxis;

typedef struct {
    const char *name; // as the configurations give it
    Source *source;
    bool is_bundled;
    bool prefers_library; // its rows take tiling=library unless they state a tiling
} NamedSource;

typedef struct {
    CsvTable csv;
    bool is_profile;            // the file came from msprof
    Profile profile;            // all its ops, also those that no kernel replays
    const char *default_kernel; // for rows that name none; or NULL
    VEC(GridAxis) axes;         // the last varies fastest
    VEC(NamedSource) kernels;   // those that the configurations name and that load
    int64_t count;
    Arena arena;
} Configs;

// All but `grid` may be NULL.
typedef struct {
    const char *kernel;

    // Each setting is an axis, with commas outside brackets between its alternatives. It overrides
    // a column of the same name.
    const Settings *grid;

    const char *csv_path;   // a configuration CSV, a SCALE-Sim list of layers or an msprof summary
    const char *encoding;   // of that file
    const char *store_path; // as for source_open
} ConfigsRequest;

// Call configs_free even if it fails.
bool configs_open(Configs *configs, const ConfigsRequest *request, Diag *diag);

// Makes `library` the default tiling of the bundled operators, and gives every configuration a
// `tiling` cell if any has one. A user's kernel may mean something else by the name.
void configs_prefer_library(Configs *configs);

// Gives every configuration a setting that the request did not have.
void configs_set(Configs *configs, const char *name, const char *text);

// Adds configuration `index` to `cells`: the same names each time, empty and carried ones too.
void configs_cells(const Configs *configs, int64_t index, Settings *cells);

// Returns NULL unless the configurations name this kernel, and it loads.
const NamedSource *configs_find_kernel(const Configs *configs, const char *name);

// Lists the values that a setting takes anywhere, each once. The caller frees the list.
Texts configs_values(const Configs *configs, const char *name);

// Reorders the alternatives so that point `index` of the grid comes first.
void configs_lead_with(Configs *configs, int64_t index);

void configs_free(Configs *configs);
