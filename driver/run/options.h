// How a run is carried out, beyond what its settings say.
#pragma once

#include "driver/run/kept_inputs.h"
#include "driver/run/program_cache.h"
#include "driver/run/result_cache.h"
#include "driver/run/shared_device.h"
#include "frontend/graph/request.h"

#include <stdatomic.h>

enum { MAX_JOBS = 1024 };

// Zero-initialised, it computes values on all threads, and stores totals but no tasks.
typedef struct {
    Aim aim;
    bool timing_only;
    bool check;              // against the naive evaluator
    bool strict;             // what the chip lacks is a fault, and not a notice
    const char *golden_dir;  // or NULL
    const char *outputs_dir; // or NULL
    bool keep_tasks;         // store every task, its dependencies and the series over time
    bool keep_timeline;      // and every instruction
    bool keep_probes;        // compute the probes' values, for run_probes
    uint32_t jobs;           // host threads; 0 for all
    const char *command;     // as typed, for the record; or NULL
    const char *store_path;  // where run:ID is looked up; NULL for the default store
    const Chip *chip;        // takes the place of the one that the settings name; or NULL

    // The caller needs one program, and this says why a sequence of launches will not do; or NULL.
    const char *why_no_sequence;

    const Binding *bindings; // these take the place of files in `inputs`
    size_t binding_count;

    // A host program's launches share these three. Each may be NULL.
    SharedDevice *device;
    KeptInputs *kept_inputs;
    ProgramCache *programs; // It also keeps a program's later runs from storing their tasks.

    ResultCache *results; // The trials of a sweep or a tune share it. May be NULL.

    // Unless this is 0, a kernel that would take longer may fail instead; see run_was_abandoned.
    double limit_us;

    // Once it is set, the phase under way fails soon, as STATUS_INVALID. May be NULL.
    const atomic_bool *cancel;

    // A sweep or a tune passes this on to its trials, and the run itself ignores it. May be NULL.
    struct Supervisor *supervisor;
} RunOptions;

static inline bool run_is_cancelled(const RunOptions *options)
{
    return options->cancel && atomic_load(options->cancel);
}
