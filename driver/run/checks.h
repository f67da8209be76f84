// Comparing a run's results with the naive evaluator's (--check) and with expected files
// (--golden). A run calls the functions below in order.
#pragma once

#include "driver/run/probe_checks.h"
#include "frontend/eval/eval.h"
#include "sim/values/values.h"

// All of it is borrowed for as long as the checks are used.
typedef struct {
    const Graph *graph;      // to evaluate, or NULL
    const char *golden_path; // or NULL
    const Inputs *inputs;
    Probes *probes;
    int32_t jobs;
} ChecksRequest;

// Zero-initialised, it checks nothing. Release it with checks_free.
typedef struct {
    ChecksRequest request;
    TensorSet goldens;
    ProbeGoldens probe_goldens;
    CheckRecords records; // one for each comparison
    Text mismatch;        // tells of those that failed
    size_t untold_count;  // so many more failed than it has room for
    bool has_mismatch;    // checks_judge made every comparison, and some failed
    Arena arena;

    // These last from checks_begin to checks_end.
    HostTensors previous; // by tensor: what the in-place ones held before the run
    Evaluation evaluation;
} Checks;

// Finds the expected files, and refuses at once if they could prove nothing.
bool checks_open(Checks *checks, const ChecksRequest *request, TensorList tensors, Diag *diag);

bool checks_are_wanted(const Checks *checks);
bool checks_need_probes(const Checks *checks);

// Returns the host memory that checking takes, beyond that of the run itself.
int64_t checks_memory_bytes(const Checks *checks, TensorList tensors);

// Compares the probes, which have been executed. checks_judge reports a mismatch.
bool checks_judge_probes(Checks *checks, Diag *diag);

// `contents` are those of the program's tensors, before it runs.
bool checks_begin(Checks *checks, const Program *program, const HostTensor *contents, Diag *diag);

// Compares what the program left in them. A mismatch is a fault.
bool checks_judge(Checks *checks, const Program *program, const HostTensor *contents,
                  const ValuesReport *report, Diag *diag);

// Frees the expected values, which may be large, and keeps the records.
void checks_end(Checks *checks);

void checks_free(Checks *checks);
