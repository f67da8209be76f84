// A signature lists the settings that a kernel takes, whatever language the kernel is written in.
#pragma once

#include "frontend/params/literal.h"
#include "isa/program.h"

typedef struct {
    const char *const *names;
    size_t count;
} NameList;

typedef struct {
    const char *name;
    ParamType type;
    const char *text; // spells the default as a setting would
} KernelParam;

typedef struct {
    const char *name;
    Settings settings;
} KernelCase;

// A choice lists the alternatives of a setting that `tune` should search.
typedef struct {
    const char *name;
    const char *const *texts;
    size_t count;
} KernelChoice;

// Parameters, cases and choices are sorted by name. It owns its lists and the cases' settings, and
// borrows its strings.
typedef struct {
    const char *name;    // has no folder or extension
    const char *file;    // messages cite this
    const char *summary; // is one sentence, or ""
    Scheduler scheduler; // applies unless `sched` is set
    VEC(KernelParam) params;
    VEC(KernelCase) cases;
    VEC(KernelChoice) space;
} Signature;

// Returns NULL if there is none.
const KernelParam *signature_find_param(const Signature *signature, const char *name);

// Adds to `resolved` the kernel's defaults (every parameter, and `sched`), then the settings of
// the case that `given` names, then `given` itself. Parameters, tiles and options are checked and
// respelled in one canonical way. `case` and the names in `foreign` (the caller's own, with every
// SECTION.KEY) pass through; any other name is an error. Labels and tensors are checked by tracing.
bool signature_resolve(const Signature *signature, const Settings *given, NameList foreign,
                       Settings *resolved, Diag *diag);

void signature_free(Signature *signature);
