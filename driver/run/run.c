#include "driver/run/run.h"

#include "base/file.h"
#include "base/threads.h"
#include "driver/run/advice.h"
#include "driver/run/checks.h"
#include "driver/run/execution.h"
#include "driver/run/judge.h"
#include "driver/run/locate.h"
#include "driver/run/outputs.h"
#include "driver/run/prefix_runs.h"
#include "driver/run/refill.h"
#include "driver/run/sequence/buffers.h"
#include "driver/run/sequence/operators.h"
#include "driver/run/sequence/timer.h"
#include "driver/run/source/open.h"
#include "frontend/graph/print.h"
#include "isa/casm/casm.h"
#include "isa/verify/chip_rules.h"
#include "isa/verify/verify.h"
#include "sim/device.h"
#include "traces/counters.h"

struct Run {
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
};

const char *const stage_names[STAGE_COUNT] = {"graph", "tiles", "tasks", "isa"};

bool run_is_cancelled(const RunOptions *options)
{
    return options->cancel && atomic_load(options->cancel);
}

static bool carry_on(const Run *run, Diag *diag)
{
    return !run_is_cancelled(&run->options) || diag_invalid(diag, NO_SITE, "interrupted");
}

static Site kernel_site(const Run *run)
{
    return (Site){settings_text(&run->setup.resolved, "kernel", NULL), 0};
}

TensorList run_tensors(const Run *run)
{
    return traced_tensors(&run->trace);
}

static RunOrigin origin_of(const Run *run)
{
    return (RunOrigin){.version = cubesim_version_text,
                       .build = cubesim_build_text,
                       .resolved = &run->setup.resolved,
                       .chip = &run->setup.chip,
                       .inputs = &run->inputs.records,
                       .sources = &run->source_records};
}

static void settle_key(Run *run)
{
    const RunOrigin origin = origin_of(run);
    run->key = origin_key(&origin);
    // A tune gives a PyPTO kernel other labels, so it cannot share the kernel's other runs.
    if (run->options.aim == AIM_TUNE && run->trace.graph && run->trace.graph->controls.count)
        run->key = short_printf("%s/tune", run->key.text);
}

// ---- Opening

static bool open_inputs(Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    const InputsRequest request = {.setup = &run->setup,
                                   .bindings = options->bindings,
                                   .binding_count = options->binding_count,
                                   .timing_only = options->timing_only,
                                   .has_goldens = options->golden_dir != NULL,
                                   .jobs = (int32_t)options->jobs};
    return inputs_open(&run->inputs, &request, diag);
}

static BuildRequest build_request(Run *run)
{
    const Setup *setup = &run->setup;
    return (BuildRequest){.chip = &setup->chip,
                          .settings = &setup->resolved,
                          .scheduler = setup->scheduler,
                          .seed = setup->seed,
                          .aim = run->options.aim,
                          .timing_only = run->options.timing_only,
                          .fills = &run->fills,
                          .supply = inputs_supply,
                          .supply_context = &run->inputs,
                          .run_graph = run_prefix,
                          .run_context = &run->prefix_runs};
}

static bool trace(Run *run, Diag *diag)
{
    run->prefix_runs =
        (PrefixRuns){.inputs = &run->inputs,
                     .values = {.jobs = (int32_t)run->options.jobs, .cancel = run->options.cancel},
                     .fills = &run->fills};
    const BuildRequest request = build_request(run);
    if (!trace_until_filled(run->source, &request, &run->trace, diag))
        return false;
    if (run->trace.sequence && !sequence_check_settings(&run->setup, diag))
        return false;
    run->is_verified = run->trace.sequence != NULL; // Each launch is verified in its turn.
    // The graph of a hand schedule is its reference, which is never compiled.
    if (!run->trace.program)
        probes_list(&run->probes, run->trace.graph);
    VEC_EACH (text, &run->trace.sources)
        VEC_PUSH(&run->source_records, (SourceRecord){text->name, text->text});
    return true;
}

// Refuses an --outputs that could overwrite what `option` names, which is a folder or one file.
static bool check_outputs_spare(const Run *run, const char *option, const char *path, Diag *diag)
{
    const char *folder = run->options.outputs_dir;
    if (!folder || !path)
        return true;
    if (is_same_file(folder, path))
        return diag_invalid(diag, (Site){folder, 0},
                            "--outputs may not be the %s folder, whose files it could overwrite",
                            option);
    const TensorList tensors = run_tensors(run);
    bool replaces = false;
    VEC_EACH (tensor, &tensors)
        replaces |=
            role_is_result(tensor->role) && outputs_would_replace(folder, tensor->name, path);
    VEC_EACH (name, &run->probes.names)
        replaces |= outputs_would_replace(folder, *name, path);
    return !replaces ||
           diag_invalid(diag, (Site){path, 0}, "--outputs would overwrite this --%s file", option);
}

// Refuses at once a --check, --golden or --outputs that could not be honoured.
static bool open_checks(Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    if (options->timing_only)
        return true;
    // A fault in the schedule matters more to the user, so it is looked for first.
    if (options->check && !run->trace.graph && !run->trace.sequence)
        return run_compile(run, diag) &&
               diag_invalid(diag, kernel_site(run),
                            "--check has nothing to evaluate: %s. Compare with expected "
                            "files through --golden DIR",
                            run->source->why_no_graph);
    const ChecksRequest request = {.graph = options->check ? run->trace.graph : NULL,
                                   .golden_path = options->golden_dir,
                                   .inputs = &run->inputs,
                                   .probes = &run->probes,
                                   .jobs = (int32_t)options->jobs};
    return check_outputs_spare(run, "inputs", settings_text(&run->setup.resolved, "inputs", NULL),
                               diag) &&
           check_outputs_spare(run, "golden", options->golden_dir, diag) &&
           checks_open(&run->checks, &request, run_tensors(run), diag);
}

// `chip` takes the place of the one that the settings name, unless it is NULL.
static Run *open_on_chip(Source *source, const Settings *settings, const Chip *chip,
                         const RunOptions *options, Diag *diag)
{
    if (!source)
        return NULL;
    Run *run = MEM_NEW(Run, 1);
    run->options = *options;
    run->source = source;
    if (!source_resolve(source, settings, chip, &run->setup, diag) || !open_inputs(run, diag) ||
        !trace(run, diag) ||
        !inputs_match(&run->inputs, run_tensors(run), probe_names(&run->probes), diag) ||
        !open_checks(run, diag)) {
        run_free(run);
        return NULL;
    }
    settle_key(run);
    return run;
}

Run *run_open_source(Source *source, const Settings *settings, const RunOptions *options,
                     Diag *diag)
{
    return open_on_chip(source, settings, NULL, options, diag);
}

Run *run_open(const Settings *settings, const RunOptions *options, Diag *diag)
{
    Source *source = source_open(settings_text(settings, "kernel", ""), options->store_path, diag);
    return run_open_source(source, settings, options, diag);
}

// ---- Compiling

// Where indices choose the rows that are stored, this must wait for them.
static void warn_of_stores(Run *run, const Diag *diag)
{
    locate_unwritten_outputs(run->trace.program, &run->execution.report.rows, &run->warnings,
                             &run->arena);
    locate_repeated_rows(&run->execution.report.repeats, &run->warnings, &run->arena);
    VEC_EACH (warning, &run->warnings)
        diag_notice(diag, "%s", *warning);
}

static ShortText cache_key(const Run *run)
{
    const TensorList tensors = run_tensors(run);
    return program_key(origin_of(run), tensors.items, tensors.count);
}

// The first launch of a program finds L2 cold and the second warm. Later ones seldom differ, and
// their tasks would be most of the store.
enum { LAUNCHES_WITH_TASKS = 2 };

static void take_cached(Run *run, ShortText key)
{
    run->cached = program_cache_find(run->options.programs, key);
    if (!run->cached)
        return;
    run->trace.program = run->cached->program;
    run->label_records = run->cached->labels;
    run->options.keep_tasks &= run->cached->use_count <= LAUNCHES_WITH_TASKS;
}

static TimingOptions timing_options(const Run *run)
{
    return (TimingOptions){
        .rows = &run->execution.report.rows,
        .keep_tasks = run->options.keep_tasks || run->options.keep_timeline,
        .timeline = run->options.keep_timeline,
        .cancel = run->options.cancel,
    };
}

// If the planner holds trials, the winner's result is the run's, unless the run needs more of it.
static void lower(Run *run, LowerOptions options, Diag *diag)
{
    const bool keeps_result = !run->options.device && !run->options.keep_timeline;
    run->trace.program = lower_with_trials(
        run->trace.graph, &run->setup, options,
        keeps_result ? timing_options(run) : (TimingOptions){.cancel = run->options.cancel},
        keeps_result ? &run->result : NULL, &run->workloads, diag);
    run->label_records = label_records(run->trace.graph, run->trace.program, &run->workloads);
}

static bool compile(Run *run, LowerOptions options, Diag *diag)
{
    KernelTrace *traced = &run->trace;
    if (run->is_verified)
        return true;
    const bool is_by_hand = traced->program != NULL;
    ProgramCache *cache = is_by_hand ? NULL : run->options.programs;
    const ShortText key = cache ? cache_key(run) : (ShortText){0};
    if (cache)
        take_cached(run, key);
    if (!traced->program && carry_on(run, diag))
        lower(run, options, diag);
    if (!traced->program || !carry_on(run, diag))
        return false;
    if (!run->cached && !program_verify(traced->program, diag)) {
        source_explain_fault(run->source, &run->setup, diag);
        return false;
    }
    if ((is_by_hand || run->options.strict) &&
        !program_check_chip_rules(traced->program, run->options.strict, diag))
        return false;
    if (cache && !run->cached)
        run->cached = program_cache_add(cache, key, traced->program, run->label_records);
    run->is_verified = true;
    if (!program_has_indexed_moves(traced->program))
        warn_of_stores(run, diag);
    return true;
}

bool run_compile(Run *run, Diag *diag)
{
    return compile(run, (LowerOptions){0}, diag);
}

bool run_emit(Run *run, Stage stage, FILE *out, Diag *diag)
{
    if (run->trace.sequence)
        return diag_invalid(diag, kernel_site(run),
                            "this is a sequence of launches, and no one program; its report gives "
                            "the settings with which to emit each operator");
    if (stage == STAGE_GRAPH && run->trace.graph) {
        graph_print(run->trace.graph, out);
        return true;
    }
    if (stage != STAGE_ISA && run->trace.program)
        return diag_invalid(
            diag, kernel_site(run),
            "this is written in instructions, so it has no %s stage; use --stage isa",
            stage_names[stage]);
    const LowerOptions dumps = {.tiles = stage == STAGE_TILES ? out : NULL,
                                .tasks = stage == STAGE_TASKS ? out : NULL};
    if (!compile(run, dumps, diag))
        return false;
    if (stage == STAGE_ISA)
        casm_print(run->trace.program, out);
    return true;
}

// ---- Simulating

static bool check_host_memory(const Run *run, Diag *diag)
{
    if (run->options.timing_only)
        return true;
    const TensorList tensors = run_tensors(run);
    int64_t needed = 0;
    VEC_EACH (tensor, &tensors)
        needed = add_saturating(needed, tensor_bytes(&tensor->type));
    if (run->is_verified)
        needed = values_memory_bytes(run->trace.program,
                                     &(ValuesOptions){.jobs = (int32_t)run->options.jobs});
    return check_fits_host(add_saturating(needed, checks_memory_bytes(&run->checks, tensors)),
                           diag);
}

static bool check_timeline_memory(const Run *run, Diag *diag)
{
    if (!run->options.keep_timeline)
        return true;
    const Program *program = run->trace.program;
    int64_t spans = 0;
    VEC_EACH (task, &program->tasks)
        spans += program_routine(program, task)->instr_count;
    // The list of spans grows by doubling.
    return memory_budget_allows(&(MemoryBudget){0}, spans * 2 * (int64_t)sizeof(InstrSpan), NO_SITE,
                                "a timeline of so many instructions",
                                "leave out --timeline, or use a smaller shape", diag);
}

static ExecutionJob execution_job(Run *run)
{
    const RunOptions *options = &run->options;
    return (ExecutionJob){.trace = &run->trace,
                          .request = build_request(run),
                          .tensors = run_tensors(run),
                          .inputs = &run->inputs,
                          .probes = &run->probes,
                          .checks = &run->checks,
                          .fills = &run->fills,
                          .values = {.jobs = (int32_t)options->jobs, .cancel = options->cancel},
                          .outputs_dir = options->outputs_dir,
                          .keep_probes = options->keep_probes};
}

static void warn_of_values(Run *run, const Diag *diag)
{
    const Program *program = run->trace.program;
    if (program_has_indexed_moves(program))
        warn_of_stores(run, diag);
    size_t known = run->warnings.count;
    locate_masked_elements(program, &run->execution.report.leaks, &run->warnings, &run->arena);
    while (known < run->warnings.count)
        diag_notice(diag, "%s", run->warnings.items[known++]);
}

static bool judge_values(Run *run, Diag *diag)
{
    const bool ok = checks_judge(&run->checks, run->trace.program, run->execution.contents.items,
                                 &run->execution.report, diag);
    if (run->checks.has_mismatch)
        run->mismatch = arena_string(&run->arena, diag->message);
    return ok;
}

static bool compute_values(Run *run, Diag *diag)
{
    const Program *program = run->trace.program;
    const ExecutionJob job = execution_job(run);
    bool ok = execute_program(&job, &run->execution, diag);
    if (ok) {
        warn_of_values(run, diag);
        ok = judge_values(run, diag);
    }
    checks_end(&run->checks);
    inputs_return_lent(&run->inputs, program, &run->execution.contents);
    return ok;
}

bool run_find_indices(Run *run, Diag *diag)
{
    if (!program_uses_indices(run->trace.program))
        return true;
    const ExecutionJob job = execution_job(run);
    const bool ok = execute_for_indices(&job, &run->execution, diag);
    settle_key(run); // The inputs that feed indices have been read by now.
    if (ok && program_has_indexed_moves(run->trace.program))
        warn_of_stores(run, diag);
    return ok;
}

static bool simulate_timing(Run *run, Diag *diag)
{
    if (run->result.cycles) // A trial of the planner's has simulated this program.
        return true;
    const TimingOptions options = timing_options(run);
    if (run->options.device)
        return shared_device_launch(run->options.device, run->trace.program, &run->inputs, &options,
                                    &run->result, diag);
    return device_launch_alone(run->trace.program, run->setup.l2_start, &options, &run->result,
                               diag);
}

// With no indexed move, timing and values share only the program, so with threads to spare they run
// side by side.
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
    if (program_has_indexed_moves(run->trace.program))
        return compute_values(run, diag) && simulate_timing(run, diag);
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

static bool keep_inputs(Run *run, Diag *diag)
{
    KeptInputs own = {0};
    KeptInputs *kept = run->options.kept_inputs ? run->options.kept_inputs : &own;
    const bool ok = keep_index_inputs(kept, &run->inputs, run->trace.program, diag);
    kept_inputs_free(&own);
    return ok;
}

static bool simulate_kernel(Run *run, Diag *diag)
{
    // The first estimate of memory saves compiling a kernel that could never run.
    if (!check_host_memory(run, diag) || !run_compile(run, diag) || !check_host_memory(run, diag) ||
        !check_timeline_memory(run, diag) || !keep_inputs(run, diag))
        return false;
    if (run->options.device && !shared_device_is_cold(run->options.device))
        settings_set(&run->setup.resolved, "l2", L2_INHERITED, NO_SITE);
    return run->options.timing_only ? run_find_indices(run, diag) && simulate_timing(run, diag)
                                    : simulate_with_values(run, diag);
}

// ---- Simulating a sequence, each launch of which is a run of its own

// Returns the launch's run, with all that it will execute executed, or NULL.
static Run *execute_launch(const Run *run, const Launch *launch, HostBuffers *buffers, Diag *diag)
{
    if (!host_buffers_bind(buffers, launch, diag))
        return NULL;
    const RunOptions options = {.timing_only = run->options.timing_only,
                                .check = run->options.check,
                                .strict = run->options.strict,
                                .jobs = run->options.jobs,
                                .bindings = buffers->bindings.items,
                                .binding_count = buffers->bindings.count,
                                .cancel = run->options.cancel};
    Settings settings = {0};
    operator_settings(&run->trace.sequence->operators.items[launch->op], &run->setup, &settings);
    Run *part = open_on_chip(source_open(settings_text(&settings, "kernel", ""), NULL, diag),
                             &settings, &run->setup.chip, &options, diag);
    settings_free(&settings);
    if (part && run_compile(part, diag) &&
        launch_check_placements(run->trace.sequence, launch, run->trace.program,
                                part->trace.program, diag) &&
        (options.timing_only ? run_find_indices(part, diag) : compute_values(part, diag)))
        return part;
    run_free(part);
    return NULL;
}

// Without values an operator's launches are all alike, so `*part` is kept for the next.
static bool simulate_launch(const Run *run, const Launch *launch, HostBuffers *buffers,
                            SequenceTimer *timer, Run **part, Diag *diag)
{
    const Sequence *sequence = run->trace.sequence;
    if (*part ? !launch_check_placements(sequence, launch, run->trace.program,
                                         (*part)->trace.program, diag)
              : !(*part = execute_launch(run, launch, buffers, diag)))
        return false;
    const TimingOptions options = timing_options(*part);
    if (sequence->operators.items[launch->op].is_timed &&
        !timer_launch(timer, launch, (*part)->trace.program, &options, diag))
        return false;
    if (!run->options.timing_only) {
        host_buffers_take(buffers, launch, (*part)->trace.program, &(*part)->execution.contents);
        run_free(*part);
        *part = NULL;
    }
    return true;
}

static bool simulate_launches(Run *run, HostBuffers *buffers, Diag *diag)
{
    const Sequence *sequence = run->trace.sequence;
    SequenceTimer timer = {sequence, run->trace.program,
                           .may_repeat =
                               run->options.timing_only && !sequence->simulates_all_layers,
                           .total = &run->result, .records = &run->launches};
    Run **parts = MEM_NEW(Run *, sequence->operators.count);
    for (const Launch *launch = NULL; diag_ok(diag) && (launch = timer_next(&timer));) {
        Diag own = {0};
        diag_progress(diag, "launches", timer.next - 1, sequence->launches.count);
        if (!simulate_launch(run, launch, buffers, &timer, &parts[launch->op], &own))
            blame_launch(sequence, launch, &own, diag);
    }
    diag_progress(diag, "launches", sequence->launches.count, sequence->launches.count);
    timer_free(&timer);
    for (size_t i = 0; i < sequence->operators.count; i++)
        run_free(parts[i]);
    free((void *)parts);
    return diag_ok(diag);
}

static bool simulate_sequence(Run *run, Diag *diag)
{
    if (run->options.keep_timeline || run->options.device)
        return diag_invalid(diag, kernel_site(run),
                            "a sequence of launches keeps no timeline and shares no device; its "
                            "report gives the command that runs each operator alone");
    run->options.keep_tasks = false;
    run->operators = operator_records(run->trace.sequence, &run->setup, &run->arena);
    const ExecutionJob job = execution_job(run);
    HostBuffers buffers = {run->trace.sequence, run->trace.program, &run->inputs,
                           &run->execution.contents, .has_values = !run->options.timing_only};
    const bool ok = (!job.outputs_dir || outputs_make_folder(job.outputs_dir, diag)) &&
                    host_buffers_open(&buffers, diag) && simulate_launches(run, &buffers, diag);
    host_buffers_close(&buffers);
    if (ok && run->options.check)
        VEC_PUSH(&run->checks.records,
                 (CheckRecord){"every launch", .passed = true,
                               .detail = "each launch's outputs follow from its inputs"});
    return ok && (!job.outputs_dir || write_outputs(&job, &run->execution.contents, diag)) &&
           judge_values(run, diag);
}

bool run_simulate(Run *run, Diag *diag)
{
    const Sequence *sequence = run->trace.sequence;
    const bool ok = sequence ? simulate_sequence(run, diag) : simulate_kernel(run, diag);
    run->has_ended = ok || run->mismatch;
    if (ok)
        metrics_measure(&run->metrics, &run->setup.chip, &run->result);
    if (ok && sequence)
        sequence_measure(&run->metrics, sequence, &run->setup.chip, &run->result);
    if (run->has_ended && run->checks.records.count)
        run->metrics.value[METRIC_CHECK] = text_cell(ok ? "pass" : "fail");
    return ok;
}

// ---- Storing and reading

bool run_has_record(const Run *run)
{
    return run->has_ended;
}

bool run_add_to_store(const Run *run, Store *store, int64_t *run_id, Diag *diag)
{
    const RunOptions *options = &run->options;
    const bool ok = !run->mismatch;
    const RunOrigin origin = origin_of(run);
    ControlRecords controls = control_records(run->trace.graph);
    // A launch's time also depends on what the device did before, so it answers for no other run.
    const ShortText key = short_printf("%s%s", options->device ? "launch/" : "", run->key.text);
    const RunRecord record = {
        .origin = &origin,
        .key = key.text,
        .command = options->command,
        .given = &run->setup.given,
        .has_values = !options->timing_only,
        .has_tasks = ok && (options->keep_tasks || options->keep_timeline),
        .has_timeline = ok && options->keep_timeline,
        .checks = run->checks.records.items,
        .check_count = run->checks.records.count,
        .warnings = run->warnings.items,
        .warning_count = run->warnings.count,
        .controls = controls,
        .operators = run->operators,
        .launches = run->launches,
        .metrics = &run->metrics,
        .program = run->trace.program,
        .labels = run->label_records,
        .result = run_result(run),
        .error = run->mismatch,
    };
    const bool stored = store_add_run(store, &record, run_id, diag);
    VEC_FREE(&controls);
    return stored;
}

bool run_save(Run *run, Store *store, Diag *diag)
{
    int64_t run_id = 0;
    if (!run_add_to_store(run, store, &run_id, diag))
        return false;
    run->metrics.value[METRIC_RUN_ID] = integer_cell(run_id);
    return true;
}

void run_free(Run *run)
{
    if (!run)
        return;
    if (run->cached) {
        run->trace.program = NULL;
        run->label_records = NULL;
        cached_program_release(run->cached);
    }
    execution_free(&run->execution);
    VEC_FREE(&run->warnings);
    VEC_FREE(&run->launches);
    arena_free(&run->arena);
    map_free(&run->fills);
    sim_result_free(&run->result);
    workloads_free(&run->workloads);
    free(run->label_records);
    checks_free(&run->checks);
    probes_free(&run->probes);
    inputs_free(&run->inputs);
    VEC_FREE(&run->source_records);
    kernel_trace_free(&run->trace);
    setup_free(&run->setup);
    source_free(run->source);
    free(run);
}

const char *run_key(const Run *run)
{
    return run->key.text;
}

const Settings *run_settings(const Run *run)
{
    return &run->setup.resolved;
}

bool run_is_sequence(const Run *run)
{
    return run->trace.sequence != NULL;
}

const Metrics *run_metrics(const Run *run)
{
    return &run->metrics;
}

const Source *run_source(const Run *run)
{
    return run->source;
}

const ProbeValues *run_probes(const Run *run)
{
    return &run->execution.probe_values;
}

const Graph *run_graph(const Run *run)
{
    return run->trace.graph;
}

const Program *run_program(const Run *run)
{
    return run->trace.program;
}

const Workloads *run_workloads(const Run *run)
{
    return &run->workloads;
}

const RowLog *run_rows(const Run *run)
{
    return &run->execution.report.rows;
}

const SimResult *run_result(const Run *run)
{
    return run->has_ended && !run->mismatch ? &run->result : NULL;
}

const HostTensor *run_tensor(const Run *run, uint32_t index)
{
    const bool has_contents = run->has_ended && index < run->execution.contents.count &&
                              run->execution.contents.items[index].bytes;
    return has_contents ? &run->execution.contents.items[index] : NULL;
}
