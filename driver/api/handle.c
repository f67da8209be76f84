// The half of cubesim.h that runs kernels: a thin layer over driver/run/run.h.
#include "base/tensor/tensor_order.h"
#include "driver/api/graph.h"
#include "driver/run/run.h"
#include "driver/run/source/function.h"
#include "driver/run/source/open.h"
#include "reports/verdict/verdict.h"

#include <math.h>

struct Cubesim {
    Diag diag;
    Settings settings;
    Definition definition; // zeroed for a loaded kernel
    VEC(Binding) bindings;
    Arena names; // of the bindings
    uint32_t jobs;
    char *store_path; // for run:ID; NULL for the default store
    Run *run;         // the latest, if it got as far as a result
    char *verdict;    // the text that cubesim_verdict last gave
};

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
    run_free(sim->run);
    settings_free(&sim->settings);
    VEC_FREE(&sim->bindings);
    arena_free(&sim->names);
    free(sim->store_path);
    free(sim->verdict);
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

static CubesimStatus status_of(const Cubesim *sim)
{
    return (CubesimStatus)sim->diag.status;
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
    return status_of(sim);
}

void cubesim_define(Cubesim *sim, const char *name, CubesimBuild *build, void *context)
{
    settings_set(&sim->settings, "kernel", name, NO_SITE);
    sim->definition = (Definition){build, context};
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

void cubesim_bind(Cubesim *sim, const char *tensor, const void *data, size_t size_bytes)
{
    size_t index = 0;
    while (index < sim->bindings.count && !text_equal(sim->bindings.items[index].tensor, tensor))
        index++;
    if (index == sim->bindings.count)
        VEC_PUSH(&sim->bindings, (Binding){.tensor = arena_string(&sim->names, tensor)});
    Binding *binding = &sim->bindings.items[index];
    binding->data = data;
    binding->size_bytes = size_bytes;
    if (!data)
        *binding = VEC_POP(&sim->bindings);
}

static Run *open_run(Cubesim *sim, unsigned flags)
{
    const RunOptions options = {
        .timing_only = flags & CUBESIM_TIMING_ONLY,
        .check = flags & CUBESIM_CHECK,
        .keep_tasks = true,
        .keep_timeline = flags & CUBESIM_TIMELINE,
        .jobs = sim->jobs,
        .store_path = sim->store_path,
        .bindings = sim->bindings.items,
        .binding_count = sim->bindings.count,
    };
    const char *kernel = settings_text(&sim->settings, "kernel", NULL);
    if (!kernel)
        diag_invalid(&sim->diag, NO_SITE,
                     "there is no kernel: call cubesim_load or cubesim_define first");
    else if (options.timing_only && options.check)
        diag_invalid(&sim->diag, NO_SITE,
                     "CUBESIM_CHECK needs values, and CUBESIM_TIMING_ONLY skips them");
    else if (sim->definition.build)
        return run_open_source(function_source_new(kernel, definition_make_graph, &sim->definition),
                               &sim->settings, &options, &sim->diag);
    else
        return run_open(&sim->settings, &options, &sim->diag);
    return NULL;
}

CubesimStatus cubesim_run(Cubesim *sim, unsigned flags)
{
    diag_clear(&sim->diag);
    run_free(sim->run);
    sim->run = open_run(sim, flags);
    if (sim->run && !run_simulate(sim->run, &sim->diag) && !run_has_record(sim->run)) {
        run_free(sim->run);
        sim->run = NULL;
    }
    return status_of(sim);
}

// Starts a call that needs the latest run.
static bool has_run(Cubesim *sim)
{
    diag_clear(&sim->diag);
    return sim->run ||
           diag_invalid(&sim->diag, NO_SITE, "there is no result: cubesim_run has not succeeded");
}

static bool has_figures(const Run *run, Diag *diag)
{
    return run_result(run) ||
           diag_invalid(diag, NO_SITE, "the run failed its check, so it has no metrics");
}

static bool read_metric(const Run *run, const char *name, double *value, Diag *diag)
{
    const Metric metric = metric_find(name);
    if (metric == METRIC_COUNT) {
        Suggestion suggestion = {.typed = name};
        for (Metric known = 0; known < METRIC_COUNT; known++)
            suggestion_offer(&suggestion, metric_table[known].name);
        diag_invalid(diag, NO_SITE, "there is no metric '%s'", name);
        return suggestion_append(&suggestion, diag);
    }
    if (!has_figures(run, diag))
        return false;
    const Cell cell = run_metrics(run)->value[metric];
    if (cell.kind != CELL_NULL)
        *value = metric == METRIC_CHECK ? 1 : cell_real(cell);
    return true;
}

CubesimStatus cubesim_metric(Cubesim *sim, const char *name, double *value)
{
    *value = NAN;
    if (has_run(sim))
        read_metric(sim->run, name, value, &sim->diag);
    return status_of(sim);
}

const char *cubesim_metric_name(size_t index)
{
    return index < METRIC_COUNT ? metric_table[index].name : NULL;
}

// Reports read only a store, so the run is put in one that lasts for this call.
static bool read_verdict(const Run *run, Verdict *verdict, Diag *diag)
{
    int64_t run_id = 0;
    Store *store = store_open_in_memory(diag);
    const bool ok = store && run_add_to_store(run, store, &run_id, diag) &&
                    verdict_read(store, run_id, verdict, diag);
    store_close(store);
    return ok;
}

CubesimStatus cubesim_verdict(Cubesim *sim, const char **bound, const char **text)
{
    Verdict verdict;
    if (!has_run(sim) || !has_figures(sim->run, &sim->diag) ||
        !read_verdict(sim->run, &verdict, &sim->diag))
        return status_of(sim);
    size_t size_bytes = 0;
    free(sim->verdict);
    FILE *stream = open_memstream(&sim->verdict, &size_bytes);
    if (!stream)
        mem_exhausted();
    verdict_print(stream, &verdict, 0, false);
    fclose(stream);
    if (bound)
        *bound = bound_names[verdict.bound];
    if (text)
        *text = sim->verdict;
    return CUBESIM_OK;
}

bool cubesim_tensor_info(const Cubesim *sim, size_t index, CubesimTensorInfo *info)
{
    if (!sim->run || index >= run_program(sim->run)->tensors.count)
        return false;
    const Tensor *tensor = &run_program(sim->run)->tensors.items[index];
    *info = (CubesimTensorInfo){.name = tensor->name,
                                .role = role_names[tensor->role],
                                .dtype = dtype_names[tensor->type.dtype],
                                .layout = layout_names[tensor->type.layout],
                                .shape = {.rank = tensor->type.shape.rank}};
    memcpy(info->shape.extent, tensor->type.shape.extent, sizeof info->shape.extent);
    return true;
}

static bool read_tensor(const Run *run, const char *name, void *data, size_t size_bytes, Diag *diag)
{
    const uint32_t index = program_find_tensor(run_program(run), name);
    if (index == NO_INDEX)
        return diag_invalid(diag, NO_SITE, "the kernel has no tensor '%s'", name);
    const HostTensor *tensor = run_tensor(run, index);
    if (!tensor)
        return diag_invalid(diag, NO_SITE,
                            "'%s' has no contents: it is workspace, or the run was timing-only",
                            name);
    const int64_t elements = shape_elements(&tensor->type.shape);
    const size_t needed_bytes = (size_t)(elements * dtype_bytes(tensor->type.dtype));
    if (size_bytes != needed_bytes)
        return diag_invalid(diag, NO_SITE, "'%s' takes %zu bytes, not %zu", name, needed_bytes,
                            size_bytes);
    tensor_read_elements(tensor, 0, elements, data);
    return true;
}

CubesimStatus cubesim_read(Cubesim *sim, const char *tensor, void *data, size_t size_bytes)
{
    if (has_run(sim))
        read_tensor(sim->run, tensor, data, size_bytes, &sim->diag);
    return status_of(sim);
}

CubesimStatus cubesim_save(Cubesim *sim, const char *store_path)
{
    Store *store = has_run(sim) ? store_open(store_path, STORE_WRITE, &sim->diag) : NULL;
    if (store)
        run_save(sim->run, store, &sim->diag);
    store_close(store);
    return status_of(sim);
}
