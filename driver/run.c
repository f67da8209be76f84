// An opened run, from compiling it to storing it.
#include "base/threads.h"
#include "driver/advice.h"
#include "driver/run_state.h"
#include "frontend/lower/lower.h"
#include "isa/casm/casm.h"
#include "isa/verify/verify.h"
#include "sim/timing/timing.h"
#include "traces/counters.h"

const char *const stage_names[STAGE_COUNT] = {"graph", "tiles", "tasks", "isa"};

bool run_is_cancelled(const RunOptions *options)
{
    return options->cancel && atomic_load(options->cancel);
}

static bool carry_on(const Run *run, Diag *diag)
{
    return !run_is_cancelled(&run->options) || diag_invalid(diag, NO_SITE, "interrupted");
}

// A saved program that is sound on its own chip is not wrong for failing on another.
static void blame_chip_settings(const Run *run, Diag *diag)
{
    Diag ignored = {0};
    Program *original = casm_parse(text_string(&run->casm), run->program->name, NULL, &ignored);
    if (original && program_verify(original, &ignored)) {
        diag->status = STATUS_INVALID;
        diag_append(diag, "\nthe program needs recompiling for this chip: emit the kernel again "
                          "with these settings");
    }
    program_free(original);
}

static bool has_chip_settings(const Settings *settings)
{
    VEC_EACH (setting, &settings->list)
        if (text_equal(setting->name, "chip") || chip_find_figure(setting->name) != NO_INDEX)
            return true;
    return false;
}

static bool compile(Run *run, const LowerDumps *dumps, Diag *diag)
{
    if (run->is_verified)
        return true;
    if (!run->program && carry_on(run, diag)) {
        run->program =
            lower_graph(run->trace.graph, &run->chip, run->scheduler, dumps, &run->workloads, diag);
        run->label_records = label_records(&run->chip, &run->workloads);
    }
    if (!run->program || !carry_on(run, diag))
        return false;
    run->is_verified = program_verify(run->program, diag);
    if (!run->is_verified && run->casm.count && has_chip_settings(&run->given))
        blame_chip_settings(run, diag);
    return run->is_verified;
}

bool run_compile(Run *run, Diag *diag)
{
    return compile(run, NULL, diag);
}

bool run_emit(Run *run, Stage stage, FILE *out, Diag *diag)
{
    if (stage == STAGE_GRAPH && run->trace.graph) {
        graph_print(run->trace.graph, out);
        return true;
    }
    if (stage != STAGE_ISA && run->program)
        return diag_invalid(
            diag, (Site){settings_text(&run->given, "kernel", NULL), 0},
            "this is written in instructions, so it has no %s stage; use --stage isa",
            stage_names[stage]);
    const LowerDumps dumps = {.tiles = stage == STAGE_TILES ? out : NULL,
                              .tasks = stage == STAGE_TASKS ? out : NULL};
    if (!compile(run, &dumps, diag))
        return false;
    if (stage == STAGE_ISA)
        casm_print(run->program, out);
    return true;
}

static bool simulate_timing(Run *run, Diag *diag)
{
    const TimingOptions options = {
        .warm_l2 = run->warm_l2,
        .keep_tasks = run->options.keep_tasks || run->options.keep_timeline,
        .timeline = run->options.keep_timeline,
        .cancel = run->options.cancel,
    };
    return timing_simulate(run->program, &options, &run->result, diag);
}

// Timing and values share only the program, so with threads to spare they run side by side.
typedef struct {
    Run *run;
    Diag timing, *values;
} Passes;

static void run_pass(void *context, size_t index, int32_t worker)
{
    (void)worker;
    Passes *passes = context;
    if (index == 0)
        simulate_timing(passes->run, &passes->timing);
    else
        compute_values(passes->run, passes->values);
}

static bool simulate_with_values(Run *run, Diag *diag)
{
    Passes passes = {.run = run, .values = diag};
    if (run->options.jobs == 1)
        return simulate_timing(run, diag) && compute_values(run, diag);
    parallel_for(2, 2, run_pass, &passes);
    if (!diag_ok(&passes.timing)) {
        diag->status = passes.timing.status;
        memcpy(diag->message, passes.timing.message, sizeof diag->message);
        run->mismatch = NULL;
    }
    return diag_ok(diag);
}

bool run_simulate(Run *run, Diag *diag)
{
    // The first estimate of memory saves compiling a kernel that could never run.
    if (!check_host_memory(run, diag) || !run_compile(run, diag) || !check_host_memory(run, diag))
        return false;
    const bool ok =
        run->options.timing_only ? simulate_timing(run, diag) : simulate_with_values(run, diag);
    run->has_ended = ok || run->mismatch;
    if (ok)
        metrics_measure(&run->metrics, &run->chip, &run->result);
    if (run->has_ended && run->checks.count)
        run->metrics.value[METRIC_CHECK] = text_cell(ok ? "pass" : "fail");
    return ok;
}

bool run_has_record(const Run *run)
{
    return run->has_ended;
}

bool run_save(Run *run, Store *store, Diag *diag)
{
    const RunOptions *options = &run->options;
    const bool ok = !run->mismatch;
    const RunRecord record = {
        .origin = &run->origin,
        .key = run->key.text,
        .command = options->command,
        .given = &run->given,
        .has_values = !options->timing_only,
        .has_tasks = ok && (options->keep_tasks || options->keep_timeline),
        .has_timeline = ok && options->keep_timeline,
        .checks = run->checks.items,
        .check_count = run->checks.count,
        .metrics = &run->metrics,
        .program = run->program,
        .labels = run->label_records,
        .result = run_result(run),
        .error = run->mismatch,
    };
    int64_t run_id = 0;
    if (!store_add_run(store, &record, &run_id, diag))
        return false;
    run->metrics.value[METRIC_RUN_ID] = integer_cell(run_id);
    return true;
}

void run_free(Run *run)
{
    if (!run)
        return;
    for (size_t i = 0; run->tensors && i < run->program->tensors.count; i++)
        host_tensor_free(&run->tensors[i]);
    free(run->tensors);
    sim_result_free(&run->result);
    program_free(run->program);
    workloads_free(&run->workloads);
    free(run->label_records);
    kernel_trace_free(&run->trace);
    kernel_free(run->kernel);
    settings_free(&run->given);
    settings_free(&run->resolved);
    VEC_FREE(&run->casm);
    VEC_FREE(&run->bindings);
    VEC_FREE(&run->input_files);
    VEC_FREE(&run->golden_files);
    VEC_FREE(&run->origin.sources);
    VEC_FREE(&run->origin.inputs);
    VEC_FREE(&run->checks);
    arena_free(&run->arena);
    free(run);
}

const char *run_key(const Run *run)
{
    return run->key.text;
}

const Settings *run_settings(const Run *run)
{
    return &run->resolved;
}

const Metrics *run_metrics(const Run *run)
{
    return &run->metrics;
}

const Kernel *run_kernel(const Run *run)
{
    return run->kernel;
}

const Graph *run_graph(const Run *run)
{
    return run->trace.graph;
}

const Program *run_program(const Run *run)
{
    return run->program;
}

const Workloads *run_workloads(const Run *run)
{
    return &run->workloads;
}

const SimResult *run_result(const Run *run)
{
    return run->has_ended && !run->mismatch ? &run->result : NULL;
}

const HostTensor *run_tensor(const Run *run, uint32_t index)
{
    return run->has_ended && run->tensors && run->tensors[index].bytes ? &run->tensors[index]
                                                                       : NULL;
}
