// Reading a run, and freeing it.
#include "driver/run/run.h"

#include "driver/run/refill.h"
#include "driver/run/state.h"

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

TensorList run_tensors(const Run *run)
{
    return traced_tensors(&run->trace);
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

bool run_was_abandoned(const Run *run)
{
    return run->result.exceeds_limit;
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
