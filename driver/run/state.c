#include "driver/run/state.h"

#include "driver/run/version.h"

Site run_site(const Run *run)
{
    return (Site){settings_text(&run->setup.resolved, "kernel", NULL), 0};
}

RunOrigin run_origin(const Run *run)
{
    return (RunOrigin){.version = cubesim_version_text,
                       .build = cubesim_build_text,
                       .resolved = &run->setup.resolved,
                       .chip = &run->setup.chip,
                       .inputs = &run->inputs.records,
                       .sources = &run->source_records};
}

void run_settle_key(Run *run)
{
    const RunOrigin origin = run_origin(run);
    run->key = origin_key(&origin);
    // A tune gives a PyPTO kernel other labels, so it cannot share the kernel's other runs.
    if (run->options.aim == AIM_TUNE && run->trace.graph && run->trace.graph->controls.count)
        run->key = short_printf("%s/tune", run->key.text);
}

BuildRequest run_build_request(Run *run)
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

TimingOptions run_timing_options(const Run *run)
{
    return (TimingOptions){
        .rows = &run->execution.report.rows,
        .keep_tasks = run->options.keep_tasks || run->options.keep_timeline,
        .timeline = run->options.keep_timeline,
        .cancel = run->options.cancel,
    };
}

void run_warn_of_stores(Run *run, const Diag *diag)
{
    locate_unwritten_outputs(run->trace.program, &run->execution.report.rows, &run->warnings,
                             &run->arena);
    locate_repeated_rows(&run->execution.report.repeats, &run->warnings, &run->arena);
    VEC_EACH (warning, &run->warnings)
        diag_notice(diag, "%s", *warning);
}
