// Reading and saving the latest run of a handle.
#include "base/tensor/tensor_order.h"
#include "driver/api/handle.h"

#include <math.h>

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
    if (handle_has_run(sim))
        read_metric(sim->run, name, value, &sim->diag);
    return handle_status(sim);
}

const char *cubesim_metric_name(size_t index)
{
    return index < METRIC_COUNT ? metric_table[index].name : NULL;
}

static CubesimTensorInfo tensor_info(const char *name, const char *role, const TensorType *type)
{
    return (CubesimTensorInfo){name, role, dtype_names[type->dtype], layout_names[type->layout],
                               public_shape(&type->shape)};
}

bool cubesim_tensor_info(const Cubesim *sim, size_t index, CubesimTensorInfo *info)
{
    if (!sim->run || index >= run_program(sim->run)->tensors.count)
        return false;
    const Tensor *tensor = &run_program(sim->run)->tensors.items[index];
    *info = tensor_info(tensor->name, role_names[tensor->role], &tensor->type);
    return true;
}

bool cubesim_probe_info(const Cubesim *sim, size_t index, CubesimTensorInfo *info)
{
    if (!sim->run || index >= run_probes(sim->run)->count)
        return false;
    const ProbeValue *probe = &run_probes(sim->run)->items[index];
    *info = tensor_info(probe->name, "probe", &probe->contents.type);
    return true;
}

static const HostTensor *find_contents(const Run *run, const char *name, Diag *diag)
{
    VEC_EACH (probe, run_probes(run))
        if (text_equal(probe->name, name))
            return &probe->contents;
    const uint32_t index = program_find_tensor(run_program(run), name);
    const HostTensor *tensor = index == NO_INDEX ? NULL : run_tensor(run, index);
    if (index == NO_INDEX)
        diag_invalid(diag, NO_SITE, "the kernel has no tensor '%s'", name);
    else if (!tensor)
        diag_invalid(diag, NO_SITE,
                     "'%s' has no contents: it is workspace, or the run was timing-only, or read "
                     "it from your own memory",
                     name);
    return tensor;
}

static bool read_tensor(const Run *run, const char *name, void *data, size_t size_bytes, Diag *diag)
{
    const HostTensor *tensor = find_contents(run, name, diag);
    if (!tensor)
        return false;
    const size_t needed_bytes = row_major_bytes(&tensor->type);
    if (size_bytes != needed_bytes)
        return diag_invalid(diag, NO_SITE, "'%s' takes %zu bytes, not %zu", name, needed_bytes,
                            size_bytes);
    tensor_read_elements(tensor, 0, shape_elements(&tensor->type.shape), data);
    return true;
}

CubesimStatus cubesim_read(Cubesim *sim, const char *tensor, void *data, size_t size_bytes)
{
    if (handle_has_run(sim))
        read_tensor(sim->run, tensor, data, size_bytes, &sim->diag);
    return handle_status(sim);
}

CubesimStatus cubesim_save(Cubesim *sim, const char *store_path)
{
    Store *store = handle_has_run(sim) ? store_open(store_path, STORE_WRITE, &sim->diag) : NULL;
    if (store && run_save(sim->run, store, &sim->diag) && sim->suggestions.count)
        store_suggestions(store, cell_integer(run_metrics(sim->run)->value[METRIC_RUN_ID]),
                          &sim->suggestions, &sim->diag);
    store_close(store);
    return handle_status(sim);
}
