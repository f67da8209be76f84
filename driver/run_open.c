// From settings to a traced kernel, or a saved program, and its key.
#include "base/file.h"
#include "driver/run_state.h"
#include "isa/casm/casm.h"

bool is_saved_program(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && text_equal_any_case(extension, ".casm");
}

Run *run_new(const Settings *given, const RunOptions *options)
{
    Run *run = MEM_NEW(Run, 1);
    run->options = *options;
    settings_merge(&run->given, given);
    for (size_t i = 0; i < options->binding_count; i++)
        VEC_PUSH(&run->bindings, options->bindings[i]);
    run->origin = (RunOrigin){.version = cubesim_version_text,
                              .build = cubesim_build_text,
                              .resolved = &run->resolved,
                              .chip = &run->chip};
    return run;
}

TensorList run_declared_tensors(const Run *run)
{
    return run->program
               ? (TensorList){run->program->tensors.items, run->program->tensors.count}
               : (TensorList){run->trace.graph->tensors.items, run->trace.graph->tensors.count};
}

static bool list_input_files(Run *run, Diag *diag)
{
    const char *folder = settings_text(&run->resolved, "inputs", NULL);
    return !folder || run->is_reopened ||
           list_tensor_files(folder, "inputs", &run->input_files, &run->arena, diag);
}

static BuildRequest build_request(Run *run)
{
    return (BuildRequest){
        .chip = &run->chip,
        .settings = &run->resolved,
        .scheduler = run->scheduler,
        .seed = run->seed,
        .timing_only = run->options.timing_only,
        .supply = supply_input,
        .supply_context = run,
    };
}

static bool trace_kernel(Run *run, Diag *diag)
{
    if (!run->kernel || !resolve_kernel_settings(run, run->kernel, diag) ||
        !list_input_files(run, diag))
        return false;
    const BuildRequest request = build_request(run);
    if (!kernel_trace(run->kernel, &request, &run->trace, diag))
        return false;
    run->program = run->trace.program;
    run->trace.program = NULL;
    VEC_EACH (source, &run->trace.sources)
        VEC_PUSH(&run->origin.sources, (SourceRecord){source->name, source->text});
    return true;
}

static bool parse_program(Run *run, const KernelSource *source, Diag *diag)
{
    VEC_PUSH(&run->origin.sources, (SourceRecord){source->name, source->text});
    run->program =
        casm_parse(source->text, source->name, run->is_reopened ? NULL : &run->given, diag);
    return run->program && resolve_program_settings(run, diag) && list_input_files(run, diag);
}

static bool read_program(Run *run, const char *path, Diag *diag)
{
    return screen_program_settings(&run->given, diag) &&
           file_read_text(path, ".casm file", CASM_LIMIT_BYTES, &run->casm, diag) &&
           parse_program(run, &(KernelSource){path, text_string(&run->casm)}, diag);
}

static Run *finish_opening(Run *run, bool ok, Diag *diag)
{
    if (!ok || !record_inputs(run, diag) || !plan_values(run, diag)) {
        run_free(run);
        return NULL;
    }
    run->key = origin_key(&run->origin);
    return run;
}

Kernel *run_load_kernel(const char *name_or_path, Diag *diag)
{
    Arena arena = {0};
    Kernel *kernel = kernel_load(name_or_path, reserved_names(&arena), diag);
    arena_free(&arena);
    return kernel;
}

bool run_can_load(const char *name_or_path, Diag *diag)
{
    Run *run = run_new(&(Settings){0}, &(RunOptions){0});
    if (is_saved_program(name_or_path))
        read_program(run, name_or_path, diag);
    else
        run->kernel = run_load_kernel(name_or_path, diag);
    run_free(run);
    return diag_ok(diag);
}

Run *run_open(const Settings *settings, const RunOptions *options, Diag *diag)
{
    Run *run = run_new(settings, options);
    const char *name = settings_text(&run->given, "kernel", "");
    if (is_saved_program(name))
        return finish_opening(run, read_program(run, name, diag), diag);
    run->kernel = run_load_kernel(name, diag);
    return finish_opening(run, trace_kernel(run, diag), diag);
}

Run *run_open_sources(Run *run, const KernelSource *sources, size_t count, Diag *diag)
{
    if (is_saved_program(sources[0].name))
        return finish_opening(run, parse_program(run, &sources[0], diag), diag);
    run->kernel = kernel_load_sources(sources, count, reserved_names(&run->arena), diag);
    return finish_opening(run, trace_kernel(run, diag), diag);
}

static bool make_graph(Run *run, GraphMaker *make, void *context, Diag *diag)
{
    const char *name = settings_text(&run->given, "kernel", "");
    const Kernel bare = {
        .signature = {.name = name, .file = name, .summary = "", .scheduler = SCHED_FIFO}};
    if (!resolve_kernel_settings(run, &bare, diag) || !list_input_files(run, diag))
        return false;
    const BuildRequest request = build_request(run);
    Builder *builder = builder_new(name, &request, diag);
    if (make(context, builder, diag))
        run->trace.graph = builder_finish(builder);
    else
        builder_abandon(builder);
    return run->trace.graph != NULL;
}

Run *run_open_graph(const Settings *settings, GraphMaker *make, void *context,
                    const RunOptions *options, Diag *diag)
{
    Run *run = run_new(settings, options);
    return finish_opening(run, make_graph(run, make, context, diag), diag);
}
