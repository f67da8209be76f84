// Executes a run's program for its values: all of it, with its probes, or only what feeds indices.
#pragma once

#include "driver/run/checks.h"
#include "driver/run/inputs.h"
#include "driver/run/probes.h"

// It borrows everything that it points to.
typedef struct {
    const KernelTrace *trace; // Its program is verified.
    BuildRequest request;     // This traces the kernel again, for probes or for withheld floats.
    TensorList tensors;
    Inputs *inputs;
    Probes *probes;
    Checks *checks;
    Map *fills; // The request points to these too.
    ValuesOptions values;
    const char *outputs_dir; // It may be NULL.
    bool keep_probes;
} ExecutionJob;

// Zero-initialise it.
typedef struct {
    HostTensors contents; // These are the program's tensors, once it has all been executed.
    ProbeValues probe_values;
    ValuesReport report;
} Execution;

// Writes the outputs and judges the probes. It leaves the outputs for checks_judge.
bool execute_program(const ExecutionJob *job, Execution *execution, Diag *diag);

// Writes the results among `contents` into the job's folder.
bool write_outputs(const ExecutionJob *job, const HostTensors *contents, Diag *diag);

// Fills only the report.
bool execute_for_indices(const ExecutionJob *job, Execution *execution, Diag *diag);

void execution_free(Execution *execution);

// Refuses values that need more memory than the host has.
bool check_fits_host(int64_t needed_bytes, Diag *diag);
