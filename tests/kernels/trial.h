// Holds a bundled kernel to a golden. A test makes up the inputs, works out the outputs from the
// kernel's definition, and runs the kernel on those inputs through files, as a user would.
#pragma once

#include "base/arith.h"
#include "base/tensor/acceptance.h"
#include "base/tensor/numeric.h"
#include "driver/run/run.h"
#include "tests/support/scratch.h"

// Trials keep their files in the working directory.
#define TRIAL_SUITE(name) TestSuite(name, .init = scratch_enter, .fini = scratch_leave)

#define SHAPE(...) ((Shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define WITHIN(eps_, tol_) ((Tolerance){.eps = (eps_), .tol = (tol_)})

typedef struct Trial Trial;

// `settings` are NAME=VALUE, separated by spaces.
Trial *trial_new(const char *kernel, const char *settings, ...) PRINTF_LIKE(2, 3);
void trial_free(Trial *trial);

// Each returns a row-major array that the trial owns, and that may be edited between runs.
// An input is uniform in low..high, and rounded to its dtype. An output starts as zeros, or, if
// an input has its name, as a copy of that.
double *trial_input(Trial *trial, const char *name, DType dtype, Shape shape, double low,
                    double high);
double *trial_output(Trial *trial, const char *name, DType dtype, Shape shape, Tolerance tolerance);
double *trial_array(Trial *trial, int64_t count);
double *trial_find_input(Trial *trial, const char *name);

// Runs with further settings. A mismatch with the golden is a fault. The first run has --check too,
// which thereby holds the evaluator to the golden; evaluating again would only repeat that answer.
bool trial_run(Trial *trial, const char *settings, Diag *diag);

void expect_golden(Trial *trial, const char *settings);

// Under other schedulers, chips, core counts, tiles and options too.
void expect_golden_everywhere(Trial *trial);

// The run must end with `status` and a message that contains `part`.
void expect_failure(Trial *trial, const char *settings, Status status, const char *part);

// Runs on generated inputs, with --check.
void expect_checks(const char *kernel, const char *settings);
void expect_refused(const char *kernel, const char *settings, const char *part);
