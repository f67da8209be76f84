// Simulating a run, be it a kernel or a sequence of launches, and measuring its result.
#include "driver/run/passes.h"
#include "driver/run/run.h"
#include "driver/run/sequence/launches.h"
#include "driver/run/sequence/operators.h"
#include "traces/counters.h"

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
