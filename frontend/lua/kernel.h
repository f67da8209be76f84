// A kernel in Lua is loaded once, and then traced to a graph, a hand-scheduled program or a
// sequence of launches.
//
// A loaded Kernel never changes, and every trace runs in a Lua state of its own, so one kernel may
// be traced on many threads at once.
#pragma once

#include "frontend/graph/builder.h"
#include "frontend/lua/runtime/sources.h"
#include "frontend/params/signature.h"
#include "frontend/sequence/sequence.h"

// It owns everything that it points to.
typedef struct {
    Signature signature;
    bool has_reference;
    bool has_launches;     // It has that function in place of `build`.
    KernelSources sources; // holds the kernel, then the modules that loading it required
    bool from_store;       // modules come from `sources` alone
    Arena arena;
} Kernel;

// Returns the names of the bundled kernels, sorted, without the modules. They live in `arena`.
NameList bundled_kernel_names(Arena *arena);

// Loads a bundled kernel by name, or a .lua file by path. No parameter may be named like one of
// `reserved` (the caller's settings, carried columns and metrics), in any case; a name
// there that ends in * stands for all that start so.
Kernel *kernel_load(const char *name_or_path, NameList reserved, Diag *diag);

// Loads a model: the family that its configuration names, from beside that file or else bundled.
Kernel *kernel_load_model(const char *config_path, NameList reserved, Diag *diag);

// Loads a kernel from the `sources` of an earlier trace, and opens no file.
Kernel *kernel_load_sources(const KernelSource *sources, size_t count, NameList reserved,
                            Diag *diag);

void kernel_free(Kernel *kernel);

// It owns everything that it points to.
typedef struct {
    // A compiled kernel has only a graph. A hand-scheduled one has a program and, if it has a
    // `reference`, that function's graph, whose first tensors are the program's.
    // A sequence has its outline as `program`.
    Graph *graph;
    Program *program;
    Sequence *sequence;
    KernelSources sources; // holds the kernel, then every module loaded
    Arena arena;
} KernelTrace;

// Runs the kernel's `build`. `request->settings` come from signature_resolve. On failure `trace` is
// left empty.
bool kernel_trace(const Kernel *kernel, const BuildRequest *request, KernelTrace *trace,
                  Diag *diag);

void kernel_trace_free(KernelTrace *trace);
