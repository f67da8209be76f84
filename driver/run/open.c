// Opening a run: its settings, its trace, its inputs and what it will be checked against.
#include "driver/run/source/open.h"
#include "base/file.h"
#include "driver/run/input_records.h"
#include "driver/run/outputs.h"
#include "driver/run/refill.h"
#include "driver/run/run.h"
#include "driver/run/sequence/operators.h"
#include "driver/run/state.h"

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

// This comes before the trace, whose notices would only hide the refusal.
static bool check_sequence(Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    if (options->why_no_sequence)
        return diag_invalid(diag, run_site(run), "%s", options->why_no_sequence);
    if (options->keep_timeline || options->device)
        return diag_invalid(diag, run_site(run),
                            "a sequence of launches keeps no timeline and shares no device; its "
                            "report gives the command that runs each operator alone");
    return sequence_check_settings(&run->setup, diag);
}

static bool trace(Run *run, Diag *diag)
{
    run->prefix_runs =
        (PrefixRuns){.inputs = &run->inputs,
                     .values = {.jobs = (int32_t)run->options.jobs, .cancel = run->options.cancel},
                     .fills = &run->fills};
    const BuildRequest request = run_build_request(run);
    if (!trace_until_filled(run->source, &request, &run->trace, diag))
        return false;
    if (run->trace.sequence)
        setup_settle(&run->setup, &run->trace.sequence->settled);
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
               diag_invalid(diag, run_site(run),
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

Run *run_open_source(Source *source, const Settings *settings, const RunOptions *options,
                     Diag *diag)
{
    if (!source)
        return NULL;
    Run *run = MEM_NEW(Run, 1);
    run->options = *options;
    run->source = source;
    if (!source_resolve(source, settings, options->chip, &run->setup, diag) ||
        (source->is_sequence && !check_sequence(run, diag)) || !open_inputs(run, diag) ||
        !trace(run, diag) ||
        !inputs_match(&run->inputs, run_tensors(run), probe_names(&run->probes), diag) ||
        !open_checks(run, diag)) {
        run_free(run);
        return NULL;
    }
    run_settle_key(run);
    return run;
}

Run *run_open(const Settings *settings, const RunOptions *options, Diag *diag)
{
    Source *source = source_open(settings_text(settings, "kernel", ""), options->store_path, diag);
    return run_open_source(source, settings, options, diag);
}
