// Whatever yields a graph or a program: a Lua kernel, a .casm file, a C function, a log of builder
// calls or a stored run. Each kind has a file in this folder, and open.h finds the kind of a name.
//
// A source serves one thread. A run calls source_resolve, then source_trace.
#pragma once

#include "driver/run/setup.h"
#include "frontend/lua/kernel.h"

#include <stdio.h>

typedef struct Source Source;

// The functions at the end of this file say what each of these does.
typedef struct {
    bool (*resolve)(Source *source, const Settings *given, const Chip *chip, Setup *setup,
                    Diag *diag);
    bool (*trace)(Source *source, const BuildRequest *request, KernelTrace *trace, Diag *diag);
    void (*print)(const Source *source, FILE *out);
    void (*release)(Source *source); // all that it owns, but not the block that holds it

    // These may be NULL.
    Source *(*borrow)(const Source *source);
    bool (*check)(const Source *source, Diag *diag);
    void (*explain_fault)(const Source *source, const Setup *setup, Diag *diag);
} SourceKind;

// This is the first member of each kind's own record, which owns what it points to.
struct Source {
    const SourceKind *kind;
    const Signature *signature; // its parameters, its cases and what `tune` should search
    const char *comment_mark;   // starts a comment in its text
    const char *why_no_graph;   // finishes a message, if a trace can lack a graph
    const char *run_uid;        // names a stored run in every store; NULL for other kinds

    // Its code runs at each trace, so other settings may give it other integer inputs. The other
    // kinds hold only for the integers that they were made with.
    bool is_script;
    bool is_sequence; // It traces to a sequence of launches.
};

// Fills a zeroed `setup` from `given`, which holds `kernel`. If `chip` is not NULL, it takes the
// place of the chip that the settings name.
static inline bool source_resolve(Source *source, const Settings *given, const Chip *chip,
                                  Setup *setup, Diag *diag)
{
    return source->kind->resolve(source, given, chip, setup, diag);
}

// Fills a zeroed `trace`, which may borrow from the source. Its `sources` are what to store:
// source_restore makes the same source again from them.
static inline bool source_trace(Source *source, const BuildRequest *request, KernelTrace *trace,
                                Diag *diag)
{
    return source->kind->trace(source, request, trace, diag);
}

// Prints it as a file that can be saved, edited and run.
static inline void source_print(const Source *source, FILE *out)
{
    source->kind->print(source, out);
}

// Returns a second source, for another thread, that needs no loading and must be freed first; or
// NULL if this kind has none.
static inline Source *source_borrow(const Source *source)
{
    return source->kind->borrow ? source->kind->borrow(source) : NULL;
}

// Finds the errors in its text that opening it left for a run to find.
static inline bool source_check(const Source *source, Diag *diag)
{
    return !source->kind->check || source->kind->check(source, diag);
}

// Adds to the verifier's message what the source knows of the cause.
static inline void source_explain_fault(const Source *source, const Setup *setup, Diag *diag)
{
    if (source->kind->explain_fault)
        source->kind->explain_fault(source, setup, diag);
}

static inline void source_free(Source *source)
{
    if (source)
        source->kind->release(source);
    free(source);
}
