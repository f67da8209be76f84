// What a run holds, and what its stages share. Only the files that carry out run.h include this.
#pragma once

#include "driver/run/execution.h"
#include "driver/run/locate.h"
#include "driver/run/options.h"
#include "driver/run/prefix_runs.h"
#include "driver/run/source/source.h"
#include "frontend/plan/workload.h"

typedef struct Run {
    RunOptions options;
    Source *source;
    Setup setup;
    Inputs inputs;
    Map fills; // It names the float tensors that are filled even without values.
    PrefixRuns prefix_runs;
    Probes probes;
    Checks checks;
    KernelTrace trace; // its program is written by hand, or added by compiling
    SourceRecords source_records;
    ShortText key;

    Workloads workloads;
    LabelRecord *label_records;
    CachedProgram *cached; // If it is set, it owns the program and the label records.
    bool is_verified;
    Execution execution;
    SimResult result;
    LaunchRecords launches; // Only a sequence has these two.
    const OperatorRecord *operators;
    Metrics metrics;
    bool has_ended;
    const char *mismatch; // what the checks said, if the run ended and failed them
    Warnings warnings;
    Arena arena;
} Run;

// Cites the kernel as a whole.
Site run_site(const Run *run);

// What these three return borrows from the run.
RunOrigin run_origin(const Run *run);
BuildRequest run_build_request(Run *run);
TimingOptions run_timing_options(const Run *run);

// Works out the key from the origin as it now stands.
void run_settle_key(Run *run);

// Warns of outputs that are not wholly written, and of rows that concurrent tasks repeat. Where
// indices choose the rows that are stored, this must wait for them.
void run_warn_of_stores(Run *run, const Diag *diag);
