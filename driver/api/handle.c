// A Cubesim handle: its kernel, settings and bindings, and the start of each run.
#include "driver/api/handle.h"

#include "driver/run/source/function.h"
#include "driver/run/source/open.h"

const char *cubesim_version(void)
{
    return cubesim_version_text;
}

Cubesim *cubesim_new(void)
{
    return MEM_NEW(Cubesim, 1);
}

void cubesim_free(Cubesim *sim)
{
    if (!sim)
        return;
    handle_drop_result(sim);
    recording_free(sim->recording);
    settings_free(&sim->settings);
    VEC_FREE(&sim->bindings);
    arena_free(&sim->names);
    free(sim->store_path);
    free(sim->verdict);
    free(sim->report);
    free(sim);
}

const char *cubesim_error(const Cubesim *sim)
{
    return sim->diag.message;
}

void cubesim_on_notice(Cubesim *sim, void (*notice)(void *context, const char *text), void *context)
{
    sim->diag.notice = notice;
    sim->diag.context = context;
}

void cubesim_set_store(Cubesim *sim, const char *store_path)
{
    free(sim->store_path);
    sim->store_path = store_path ? mem_string(store_path) : NULL;
}

CubesimStatus cubesim_load(Cubesim *sim, const char *kernel)
{
    diag_clear(&sim->diag);
    Source *source = source_open(kernel, sim->store_path, &sim->diag);
    if (source && source_check(source, &sim->diag))
        cubesim_define(sim, kernel, NULL, NULL);
    source_free(source);
    return handle_status(sim);
}

void cubesim_define(Cubesim *sim, const char *name, CubesimBuild *build, void *context)
{
    settings_set(&sim->settings, "kernel", name, NO_SITE);
    sim->definition = (Definition){build, context};
    recording_free(sim->recording);
    sim->recording = NULL;
}

// A recording that fails leaves the handle with no kernel, rather than with a name to load.
static void drop_recording(Cubesim *sim)
{
    recording_free(sim->recording);
    sim->recording = NULL;
    cubesim_set(sim, "kernel", NULL);
}

CubesimGraph *cubesim_begin(Cubesim *sim, const char *name)
{
    diag_clear(&sim->diag);
    cubesim_define(sim, name, NULL, NULL);
    sim->recording = recording_begin(&sim->settings, &sim->bindings, &sim->diag);
    if (sim->recording)
        return recording_graph(sim->recording);
    drop_recording(sim);
    return NULL;
}

static bool is_recording(const Cubesim *sim)
{
    return sim->recording && recording_graph(sim->recording);
}

CubesimStatus cubesim_end(Cubesim *sim)
{
    diag_clear(&sim->diag);
    if (!is_recording(sim))
        diag_invalid(&sim->diag, NO_SITE, "there is no graph to end: call cubesim_begin first");
    else if (!recording_end(sim->recording, &sim->diag))
        drop_recording(sim);
    return handle_status(sim);
}

void cubesim_attach(Cubesim *sim, const char *file, const char *text)
{
    if (sim->recording)
        recording_attach(sim->recording, file, text);
}

bool cubesim_setting_fits(const Cubesim *sim, const char *name, const char *value)
{
    return !sim->recording || is_recording(sim) ||
           recording_fits(sim->recording, &(Setting){.name = name, .text = value});
}

// The list is made afresh, so that a search loop does not pile up old values.
void cubesim_set(Cubesim *sim, const char *name, const char *value)
{
    Settings kept = {0};
    VEC_EACH (setting, &sim->settings.list)
        if (!text_equal(setting->name, name))
            settings_set(&kept, setting->name, setting->text, NO_SITE);
    if (value)
        settings_set(&kept, name, value, NO_SITE);
    settings_free(&sim->settings);
    sim->settings = kept;
}

void cubesim_set_jobs(Cubesim *sim, unsigned jobs)
{
    sim->jobs = (uint32_t)min_i64(jobs, MAX_JOBS);
}

void cubesim_set_command(Cubesim *sim, const char *command)
{
    // The latest run may still be saved, and cites the old text.
    sim->command = command ? arena_string(&sim->names, command) : NULL;
}

void cubesim_set_cancelled(Cubesim *sim, bool is_cancelled)
{
    atomic_store(&sim->is_cancelled, is_cancelled);
}

// Gives the tensor's binding, which it adds if there is none.
static Binding *binding_for(Cubesim *sim, const char *tensor)
{
    VEC_EACH (binding, &sim->bindings)
        if (text_equal(binding->tensor, tensor))
            return binding;
    VEC_PUSH(&sim->bindings, (Binding){.tensor = arena_string(&sim->names, tensor)});
    return &VEC_LAST(&sim->bindings);
}

void cubesim_bind(Cubesim *sim, const char *tensor, const void *data, size_t size_bytes)
{
    Binding *binding = binding_for(sim, tensor);
    *binding = (Binding){.tensor = binding->tensor, .data = data, .size_bytes = size_bytes};
    if (!data)
        *binding = VEC_POP(&sim->bindings);
}

void cubesim_bind_array(Cubesim *sim, const char *tensor, const void *data, const char *dtype,
                        CubesimShape shape)
{
    cubesim_bind(sim, tensor, data, 0);
    if (!data)
        return;
    Binding *binding = binding_for(sim, tensor);
    binding->is_lent = true;
    binding->dtype = arena_string(&sim->names, dtype);
    binding->shape.rank = (int32_t)min_i64(max_i64(shape.rank, 0), MAX_RANK);
    memcpy(binding->shape.extent, shape.extent, (size_t)binding->shape.rank * sizeof *shape.extent);
}

void handle_drop_result(Cubesim *sim)
{
    run_free(sim->run);
    sim->run = NULL;
    findings_free(&sim->suggestions);
    store_close(sim->sweep.memory_store);
    free(sim->sweep.store_path);
    sim->sweep = (SweepPlace){0};
}

bool handle_start(Cubesim *sim, unsigned flags, RunOptions *options)
{
    diag_clear(&sim->diag);
    handle_drop_result(sim);
    *options = (RunOptions){
        .timing_only = flags & CUBESIM_TIMING_ONLY,
        .check = flags & CUBESIM_CHECK,
        .strict = flags & CUBESIM_STRICT,
        .keep_tasks = true,
        .keep_timeline = flags & CUBESIM_TIMELINE,
        .keep_probes = flags & CUBESIM_PROBES,
        .jobs = sim->jobs,
        .command = sim->command,
        .store_path = sim->store_path,
        .bindings = sim->bindings.items,
        .binding_count = sim->bindings.count,
        .cancel = &sim->is_cancelled,
    };
    if (!settings_find(&sim->settings, "kernel"))
        return diag_invalid(&sim->diag, NO_SITE,
                            "there is no kernel: call cubesim_load or cubesim_define first");
    if (is_recording(sim))
        return diag_invalid(&sim->diag, NO_SITE, "the graph is still open: call cubesim_end first");
    return !(options->timing_only && options->check) ||
           diag_invalid(&sim->diag, NO_SITE,
                        "CUBESIM_CHECK needs values, and CUBESIM_TIMING_ONLY skips them");
}

static Source *open_source(Cubesim *sim)
{
    const char *kernel = settings_text(&sim->settings, "kernel", "");
    if (sim->recording)
        return recording_source(sim->recording, &sim->diag);
    return sim->definition.build
               ? function_source_new(kernel, definition_make_graph, &sim->definition)
               : source_open(kernel, sim->store_path, &sim->diag);
}

bool handle_open_run(Cubesim *sim, const RunOptions *options)
{
    sim->run = run_open_source(open_source(sim), &sim->settings, options, &sim->diag);
    return sim->run != NULL;
}

bool handle_simulate(Cubesim *sim)
{
    const bool ok = run_simulate(sim->run, &sim->diag);
    if (!run_has_record(sim->run))
        handle_drop_result(sim);
    return ok;
}

// Suggestions are drawn from a store, so the run is put in one that lasts for the call.
static void advise(Cubesim *sim, const RunOptions *options)
{
    Diag *diag = &sim->diag;
    int64_t run_id = 0;
    Store *store = store_open_in_memory(diag);
    if (!store || !run_add_to_store(sim->run, store, &run_id, diag) ||
        !simulate_suggestions(store, run_id, options, &sim->suggestions, diag))
        handle_drop_result(sim);
    store_close(store);
}

CubesimStatus cubesim_run(Cubesim *sim, unsigned flags)
{
    RunOptions options;
    if (handle_start(sim, flags, &options) && handle_open_run(sim, &options) &&
        handle_simulate(sim) && (flags & CUBESIM_ADVISE))
        advise(sim, &options);
    return handle_status(sim);
}

bool handle_has_run(Cubesim *sim)
{
    diag_clear(&sim->diag);
    return sim->run ||
           diag_invalid(&sim->diag, NO_SITE, "there is no result: cubesim_run has not succeeded");
}
