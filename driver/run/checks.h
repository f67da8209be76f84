// Comparing a run's results with the naive evaluator's (--check) and with expected files
// (--golden). A run calls the functions below in order.
#pragma once

#include "driver/run/inputs.h"
#include "frontend/eval/eval.h"
#include "sim/values/values.h"

// All of it is borrowed for as long as the checks are used.
typedef struct {
    const Graph *graph;      // to evaluate, or NULL
    const char *golden_path; // or NULL
    const Inputs *inputs;
    int32_t jobs;
} ChecksRequest;

// Zero-initialised, it checks nothing. Release it with checks_free.
typedef struct {
    ChecksRequest request;
    TensorFiles goldens;
    VEC(CheckRecord) records; // one for each comparison
    const char *mismatch;     // the message of the checks that failed, or NULL
    Arena arena;

    // These last from checks_begin to checks_end.
    VEC(HostTensor) previous; // by tensor: what the in-place ones held before the run
    Evaluation evaluation;
} Checks;

// Finds the expected files, and refuses at once if they could prove nothing.
bool checks_open(Checks *checks, const ChecksRequest *request, TensorList tensors, Diag *diag);

bool checks_are_wanted(const Checks *checks);

// Returns the host memory that checking takes, beyond that of the run itself.
int64_t checks_memory_bytes(const Checks *checks, TensorList tensors);

// `contents` are those of the program's tensors, before it runs.
bool checks_begin(Checks *checks, const Program *program, const HostTensor *contents, Diag *diag);

// Compares what the program left in them. A mismatch is a fault.
bool checks_judge(Checks *checks, const Program *program, const HostTensor *contents,
                  const ValuesReport *report, Diag *diag);

// Frees the expected values, which may be large, and keeps the records.
void checks_end(Checks *checks);

void checks_free(Checks *checks);
