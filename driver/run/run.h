// One configuration, from its settings to its metrics. Runs share nothing, so each thread may have
// its own. A failure's status and message are in the Diag.
//
//     run_open       (open.c) resolves the settings, traces the source and matches the inputs
//     run_compile    (compile.c) lowers and verifies, so a tile that cannot fit fails here
//     run_simulate   (simulate.c) does the timing, then values and checks as the options ask
//     run_save       (save.c) stores it, in one transaction
#pragma once

#include "driver/run/options.h"
#include "driver/run/probes.h"
#include "driver/run/source/source.h"
#include "driver/run/version.h"
#include "frontend/plan/workload.h"
#include "isa/analysis/row_log.h"
#include "sim/result.h"
#include "traces/metrics.h"
#include "traces/store.h"

typedef struct Run Run;

// `settings` must hold `kernel`, and is copied. What `options` points to must outlive the run.
Run *run_open(const Settings *settings, const RunOptions *options, Diag *diag);

// Does the same with a source that the caller opened, and takes it over. Given NULL, as from an
// opening that failed, it returns NULL.
Run *run_open_source(Source *source, const Settings *settings, const RunOptions *options,
                     Diag *diag);

bool run_compile(Run *run, Diag *diag);

typedef enum { STAGE_GRAPH, STAGE_TILES, STAGE_TASKS, STAGE_ISA, STAGE_COUNT } Stage;

extern const char *const stage_names[STAGE_COUNT];

// Compiles as far as a stage, and prints it. Call it in place of run_compile.
bool run_emit(Run *run, Stage stage, FILE *out, Diag *diag);

// Executes only what feeds the indices of a compiled run, which run_simulate does under
// `timing_only`. It is for a caller that times the program itself, with run_rows.
bool run_find_indices(Run *run, Diag *diag);
const RowLog *run_rows(const Run *run);

// Compiles first, if that is still to do.
bool run_simulate(Run *run, Diag *diag);

// Tells whether it failed only because it would have taken longer than `limit_us`.
bool run_was_abandoned(const Run *run);

// Tells whether there is anything to store: the run succeeded, or it ended and failed its check.
// Such a run is stored with its error and without its figures.
bool run_has_record(const Run *run);

bool run_add_to_store(const Run *run, Store *store, int64_t *run_id, Diag *diag);

// Does that, and keeps the id as METRIC_RUN_ID.
bool run_save(Run *run, Store *store, Diag *diag);

void run_free(Run *run);

// Runs that must give equal results have equal keys. A key is a hash of the source's texts, the
// resolved settings, the chip's figures, the inputs and the build. See store_find_key.
const char *run_key(const Run *run);

// A stored run's input files may have changed since. This reads those that feed indices, which
// takes compiling, so that the key can be trusted before the run is simulated.
bool run_confirm_key(Run *run, Diag *diag);

// Returns what was given, the case's settings, and the defaults of the kernel and of cubesim.
const Settings *run_settings(const Run *run);

// Tells whether it is a sequence of launches, whose program is only their outline.
bool run_is_sequence(const Run *run);

const Metrics *run_metrics(const Run *run);
const Source *run_source(const Run *run);

// Returns the tensors that the kernel declares, and the compiler's once it has run.
TensorList run_tensors(const Run *run);

const ProbeValues *run_probes(const Run *run);

// Each is NULL where the run has none, or not yet.
const Graph *run_graph(const Run *run);
const Program *run_program(const Run *run);
const Workloads *run_workloads(const Run *run);
const SimResult *run_result(const Run *run);

// Returns the final contents of the program's tensor `index`, or NULL if they were not computed.
const HostTensor *run_tensor(const Run *run, uint32_t index);
