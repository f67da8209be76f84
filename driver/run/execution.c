#include "driver/run/execution.h"

#include "base/host.h"
#include "driver/run/input_records.h"
#include "driver/run/outputs.h"
#include "driver/run/partial.h"
#include "driver/run/refill.h"
#include "reports/format/table.h"

bool check_fits_host(int64_t needed_bytes, Diag *diag)
{
    return needed_bytes <= host_memory_bytes() ||
           diag_invalid(diag, NO_SITE,
                        "the values of this run need %s of host memory, and the limit here is %s; "
                        "--timing-only gives the same cycles without them",
                        bytes_text(needed_bytes).text, bytes_text(host_memory_bytes()).text);
}

bool write_outputs(const ExecutionJob *job, const HostTensors *contents, Diag *diag)
{
    const TensorList tensors = job->tensors;
    for (size_t i = 0; i < tensors.count; i++)
        if (role_is_result(tensors.items[i].role) &&
            !outputs_write(job->outputs_dir, tensors.items[i].name, &contents->items[i], diag))
            return false;
    return true;
}

static bool write_probes(const ExecutionJob *job, Diag *diag)
{
    bool ok = true;
    VEC_EACH (stack, &job->probes->stacks) {
        HostTensor stacked = {0};
        ok = ok && (shape_elements(&stack->type.shape) == 0 ||
                    (probes_stack(job->probes, stack, &stacked, diag) &&
                     outputs_write(job->outputs_dir, stack->name, &stacked, diag)));
        host_tensor_free(&stacked);
    }
    return ok;
}

// The probes' program ends before the kernel's own begins, so the two never hold memory together.
static bool compute_probes(const ExecutionJob *job, ProbeValues *kept, Diag *diag)
{
    Probes *probes = job->probes;
    if (!checks_need_probes(job->checks) &&
        !((job->outputs_dir || job->keep_probes) && probes->stacks.count))
        return true;
    const bool ok = probes_compile(probes, &job->trace->sources, &job->request,
                                   job->inputs->request.setup, diag) &&
                    check_fits_host(values_memory_bytes(probes->program, &job->values), diag) &&
                    probes_execute(probes, job->inputs, &job->values, diag) &&
                    (!job->outputs_dir || write_probes(job, diag)) &&
                    (!job->keep_probes || probes_gather(probes, kept, diag)) &&
                    checks_judge_probes(job->checks, diag);
    probes_end(probes);
    return ok;
}

static bool execute_with_fills(const ExecutionJob *job, Partial *partial, ValuesReport *report,
                               Diag *diag)
{
    KernelTrace fuller = {0};
    Source *source = NULL;
    const bool ok =
        trace_again(&job->trace->sources, &job->request, &source, &fuller, diag) &&
        partial_execute(partial, job->inputs, traced_tensors(&fuller), job->values, report, diag);
    kernel_trace_free(&fuller);
    source_free(source);
    return ok;
}

bool execute_program(const ExecutionJob *job, Execution *execution, Diag *diag)
{
    const Program *program = job->trace->program;
    HostTensors *contents = &execution->contents;
    ValuesOptions values = job->values;
    values.watch = checks_are_wanted(job->checks);
    return (!job->outputs_dir || outputs_make_folder(job->outputs_dir, diag)) &&
           compute_probes(job, &execution->probe_values, diag) &&
           inputs_borrow_all(job->inputs, program, contents, diag) &&
           checks_begin(job->checks, program, contents->items, diag) &&
           values_run(program, contents->items, &values, &execution->report, diag) &&
           (!job->outputs_dir || write_outputs(job, contents, diag));
}

bool execute_for_indices(const ExecutionJob *job, Execution *execution, Diag *diag)
{
    const Program *program = job->trace->program;
    Partial partial = partial_open(program, NO_INDEX);
    bool ok = inputs_confirm(job->inputs, program, partial.excerpt.needs_tensor, diag);
    if (ok && partial_find_withheld(&partial, job->inputs, job->fills))
        ok = execute_with_fills(job, &partial, &execution->report, diag);
    else if (ok)
        ok = partial_execute(&partial, job->inputs, job->tensors, job->values, &execution->report,
                             diag);
    partial_free(&partial);
    return ok;
}

void execution_free(Execution *execution)
{
    host_tensors_free(&execution->contents);
    probe_values_free(&execution->probe_values);
    values_report_free(&execution->report);
}
