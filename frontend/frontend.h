// From a kernel file and settings to a graph or a hand-scheduled program: load, resolve, trace.
//
// A loaded Kernel never changes, and every trace runs in a Lua state of its own, so one kernel may
// be traced on many threads at once.
#pragma once

#include "base/settings.h"
#include "frontend/graph/builder.h"

typedef struct {
    const char *const *names;
    size_t count;
} NameList;

// Starts the name of a source that is embedded in the binary: "bundled:matmul.lua".
#define BUNDLED_PREFIX "bundled:"

typedef struct {
    const char *name; // a path, or BUNDLED_PREFIX and a file name
    const char *text;
} KernelSource;

typedef VEC(KernelSource) KernelSources;

// A parameter has the type of its default.
typedef enum {
    PARAM_INTEGER, // takes a fraction too, as Lua would
    PARAM_REAL,
    PARAM_BOOLEAN,
    PARAM_TEXT,
    PARAM_LIST,
    PARAM_ANY, // the default is "auto", or "unset", which the kernel sees as false
} ParamType;

typedef struct {
    const char *name;
    ParamType type;
    const char *text; // the default, as a setting would spell it
} KernelParam;

typedef struct {
    const char *name;
    Settings settings;
} KernelCase;

// A setting that `tune` should search, and its alternatives.
typedef struct {
    const char *name;
    const char *const *texts;
    size_t count;
} KernelChoice;

// Owns everything that it points to. Parameters, cases and choices are sorted by name.
typedef struct {
    const char *name;    // without folder or extension
    const char *file;    // as messages cite it
    const char *summary; // the first sentence of its opening comment, or ""
    Scheduler scheduler; // its default
    bool has_reference;
    VEC(KernelParam) params;
    VEC(KernelCase) cases;
    VEC(KernelChoice) space;
    KernelSources sources; // the kernel, then the modules that loading it required
    bool from_store;       // modules come from `sources` alone
    Arena arena;
} Kernel;

// The names of the bundled kernels, sorted, without the bundled modules. They live in `arena`.
NameList bundled_kernel_names(Arena *arena);

// Loads a bundled kernel by name, or a .lua file by path. No parameter may be named like one of
// `reserved` (the caller's settings, carried columns and metrics), in any case; a name
// there that ends in * stands for all that start so.
Kernel *kernel_load(const char *name_or_path, NameList reserved, Diag *diag);

// Loads a kernel from the `sources` of an earlier trace, and opens no file.
Kernel *kernel_load_sources(const KernelSource *sources, size_t count, NameList reserved,
                            Diag *diag);

void kernel_free(Kernel *kernel);

// NULL if there is none.
const KernelParam *kernel_find_param(const Kernel *kernel, const char *name);

// Adds to `resolved` the kernel's defaults (every parameter, and `sched`), then the settings of
// the case that `given` names, then `given` itself. Parameters, tiles and options are checked and
// respelled in one canonical way. `case` and the names in `foreign` (the caller's own, with every
// SECTION.KEY) pass through; any other name is an error. Labels and tensors are checked by tracing.
bool kernel_resolve(const Kernel *kernel, const Settings *given, NameList foreign,
                    Settings *resolved, Diag *diag);

// Owns everything that it points to.
typedef struct {
    // A compiled kernel has only a graph. A hand-scheduled one has a program and, if it has a
    // `reference`, that function's graph, whose first tensors are the program's.
    Graph *graph;
    Program *program;
    KernelSources sources; // the kernel, then every module loaded
    Arena arena;
} KernelTrace;

// Runs the kernel's `build`. `request->settings` come from kernel_resolve. On failure `trace` is
// left empty. For the labels that it has, see graph_labels.
bool kernel_trace(const Kernel *kernel, const BuildRequest *request, KernelTrace *trace,
                  Diag *diag);

void kernel_trace_free(KernelTrace *trace);
