#include "driver/run/passes.h"

#include "base/threads.h"
#include "driver/run/input_records.h"
#include "driver/run/run.h"

#include <math.h>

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

ExecutionJob run_execution_job(Run *run)
{
    const RunOptions *options = &run->options;
    return (ExecutionJob){.trace = &run->trace,
                          .request = run_build_request(run),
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
        run_warn_of_stores(run, diag);
    size_t known = run->warnings.count;
    locate_masked_elements(program, &run->execution.report.leaks, &run->warnings, &run->arena);
    while (known < run->warnings.count)
        diag_notice(diag, "%s", run->warnings.items[known++]);
}

bool run_judge_values(Run *run, Diag *diag)
{
    const bool ok = checks_judge(&run->checks, run->trace.program, run->execution.contents.items,
                                 &run->execution.report, diag);
    if (run->checks.has_mismatch)
        run->mismatch = arena_string(&run->arena, diag->message);
    return ok;
}

bool run_compute_values(Run *run, Diag *diag)
{
    const Program *program = run->trace.program;
    const ExecutionJob job = run_execution_job(run);
    bool ok = execute_program(&job, &run->execution, diag);
    if (ok) {
        warn_of_values(run, diag);
        ok = run_judge_values(run, diag);
    }
    checks_end(&run->checks);
    inputs_return_lent(&run->inputs, program, &run->execution.contents);
    return ok;
}

bool run_confirm_key(Run *run, Diag *diag)
{
    if (!inputs_trust_files(&run->inputs))
        return true;
    if (!run_compile(run, diag))
        return false;
    Excerpt excerpt = excerpt_for_indices(run->trace.program, NO_INDEX);
    const bool ok = inputs_confirm(&run->inputs, run->trace.program, excerpt.needs_tensor, diag);
    excerpt_free(&excerpt);
    run_settle_key(run);
    return ok;
}

bool run_find_indices(Run *run, Diag *diag)
{
    if (!program_uses_indices(run->trace.program))
        return true;
    const ExecutionJob job = run_execution_job(run);
    const bool ok = execute_for_indices(&job, &run->execution, diag);
    run_settle_key(run); // The inputs that feed indices have been read by now.
    if (ok && program_has_indexed_moves(run->trace.program))
        run_warn_of_stores(run, diag);
    return ok;
}

static bool simulate_timing(Run *run, Diag *diag)
{
    if (run->result.cycles) // A trial of the planner's has simulated this program.
        return true;
    TimingOptions options = run_timing_options(run);
    if (!program_has_indexed_moves(run->trace.program))
        options.rows = NULL; // The value pass may be resetting its log on another thread.
    options.limit_cycles = (int64_t)ceil(run->options.limit_us * (double)run->setup.chip.clock_mhz);
    if (run->options.device)
        return shared_device_launch(run->options.device, run->trace.program, &run->inputs, &options,
                                    &run->result, diag);
    return result_cache_launch(run->options.results, run->trace.program, run->setup.l2_start,
                               &options, &run->result, diag);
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
        run_compute_values(passes->run, passes->values);
}

static bool simulate_with_values(Run *run, Diag *diag)
{
    Passes passes = {.run = run, .values = diag};
    if (program_has_indexed_moves(run->trace.program))
        return run_compute_values(run, diag) && simulate_timing(run, diag);
    if (run->options.jobs == 1)
        return simulate_timing(run, diag) && run_compute_values(run, diag);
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

bool simulate_kernel(Run *run, Diag *diag)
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
