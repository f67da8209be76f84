#include "driver/run/sequence/launches.h"

#include "driver/run/outputs.h"
#include "driver/run/passes.h"
#include "driver/run/run.h"
#include "driver/run/sequence/buffers.h"
#include "driver/run/sequence/operators.h"
#include "driver/run/sequence/timer.h"

// Returns the launch's run, with all that it will execute executed, or NULL.
static Run *execute_launch(const Run *run, const Launch *launch, HostBuffers *buffers, Diag *diag)
{
    if (!host_buffers_bind(buffers, launch, diag))
        return NULL;
    const RunOptions options = {.timing_only = run->options.timing_only,
                                .check = run->options.check,
                                .strict = run->options.strict,
                                .jobs = run->options.jobs,
                                .chip = &run->setup.chip,
                                .bindings = buffers->bindings.items,
                                .binding_count = buffers->bindings.count,
                                .cancel = run->options.cancel};
    Settings settings = {0};
    operator_settings(&run->trace.sequence->operators.items[launch->op], &run->setup, &settings);
    Run *part = run_open(&settings, &options, diag);
    settings_free(&settings);
    if (part && run_compile(part, diag) &&
        launch_check_placements(run->trace.sequence, launch, run->trace.program,
                                part->trace.program, diag) &&
        (options.timing_only ? run_find_indices(part, diag) : run_compute_values(part, diag)))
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
    const TimingOptions options = run_timing_options(*part);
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

bool simulate_sequence(Run *run, Diag *diag)
{
    run->options.keep_tasks = false;
    run->operators = operator_records(run->trace.sequence, &run->setup, &run->arena);
    const ExecutionJob job = run_execution_job(run);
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
           run_judge_values(run, diag);
}
