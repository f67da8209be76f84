// cubesim_launch: a run on a shared device, whose results go back into the caller's memory.
#include "base/tensor/tensor_order.h"
#include "driver/api/handle.h"

struct CubesimDevice {
    SharedDevice shared;
    ProgramCache programs;
    KeptInputs kept_inputs;
};

CubesimDevice *cubesim_device_new(void)
{
    return MEM_NEW(CubesimDevice, 1);
}

void cubesim_device_free(CubesimDevice *device)
{
    if (!device)
        return;
    shared_device_free(&device->shared);
    program_cache_free(&device->programs);
    kept_inputs_free(&device->kept_inputs);
    free(device);
}

void cubesim_device_release(CubesimDevice *device, const void *block)
{
    shared_device_release(&device->shared, block);
}

typedef struct {
    const CubesimBuffer *items;
    size_t count;
} Buffers;

static bool overlap(const CubesimBuffer *a, const CubesimBuffer *b)
{
    return (uintptr_t)a->data < (uintptr_t)b->data + b->size_bytes &&
           (uintptr_t)b->data < (uintptr_t)a->data + a->size_bytes;
}

static bool check_block(const CubesimBuffer *buffer, Diag *diag)
{
    const uintptr_t offset = (uintptr_t)buffer->data - (uintptr_t)buffer->block;
    if (!buffer->data)
        return diag_invalid(diag, NO_SITE, "the buffer of '%s' holds no data", buffer->tensor);
    return !buffer->block ||
           (offset <= buffer->block_bytes && buffer->size_bytes <= buffer->block_bytes - offset) ||
           diag_invalid(diag, NO_SITE, "the buffer of '%s' does not lie within its block",
                        buffer->tensor);
}

// The compiler takes two tensors to lie apart, so it would order nothing between them.
static bool check_written(const Tensor *tensor, const CubesimBuffer *buffer, Buffers buffers,
                          Diag *diag)
{
    if (buffer->is_read_only)
        return diag_invalid(diag, tensor->site, "the kernel writes '%s', whose buffer is read-only",
                            tensor->name);
    VEC_EACH (other, &buffers)
        if (other != buffer && overlap(buffer, other))
            return diag_invalid(diag, tensor->site,
                                "the kernel writes '%s', which shares memory with '%s'; pass a "
                                "copy, or declare that memory once",
                                tensor->name, other->tensor);
    return true;
}

static const CubesimBuffer *buffer_of(const Tensor *tensor, Buffers buffers)
{
    VEC_EACH (buffer, &buffers)
        if (text_equal(buffer->tensor, tensor->name))
            return buffer;
    return NULL;
}

static bool check_buffers(const Run *run, Buffers buffers, Diag *diag)
{
    const TensorList tensors = run_tensors(run);
    VEC_EACH (tensor, &tensors) {
        const CubesimBuffer *buffer = buffer_of(tensor, buffers);
        if (buffer && tensor->role == ROLE_INOUT && !check_written(tensor, buffer, buffers, diag))
            return false;
    }
    return true;
}

static void write_back(const Run *run, Buffers buffers, SharedDevice *device)
{
    const TensorList tensors = run_tensors(run);
    for (uint32_t index = 0; index < tensors.count; index++) {
        const Tensor *tensor = &tensors.items[index];
        const HostTensor *contents = tensor->role == ROLE_INOUT ? run_tensor(run, index) : NULL;
        const CubesimBuffer *buffer = contents ? buffer_of(tensor, buffers) : NULL;
        if (!buffer)
            continue;
        tensor_read_elements(contents, 0, shape_elements(&tensor->type.shape), buffer->data);
        shared_device_note_write(device, tensor, buffer->data, buffer->size_bytes, buffer->block);
    }
}

static bool launch(Cubesim *sim, CubesimDevice *device, Buffers buffers, RunOptions options)
{
    Bindings bindings = {0};
    VEC_EACH (buffer, &buffers)
        VEC_PUSH(&bindings, (Binding){.tensor = buffer->tensor,
                                      .data = buffer->data,
                                      .size_bytes = buffer->size_bytes,
                                      .is_lent = true,
                                      .block = buffer->block,
                                      .block_bytes = buffer->block_bytes});
    options.bindings = bindings.items;
    options.binding_count = bindings.count;
    options.programs = &device->programs;
    options.kept_inputs = &device->kept_inputs;
    options.device = settings_find(&sim->settings, "l2") ? NULL : &device->shared;
    const bool is_open = handle_open_run(sim, &options);
    if (is_open && !check_buffers(sim->run, buffers, &sim->diag))
        handle_drop_result(sim);
    const bool ok = sim->run && handle_simulate(sim);
    VEC_FREE(&bindings);
    return ok;
}

CubesimStatus cubesim_launch(Cubesim *sim, CubesimDevice *device, const CubesimBuffer *buffers,
                             size_t count, unsigned flags)
{
    const Buffers list = {buffers, count};
    RunOptions options;
    bool ok = handle_start(sim, flags, &options);
    VEC_EACH (buffer, &list)
        ok = ok && check_block(buffer, &sim->diag);
    if (ok && launch(sim, device, list, options))
        write_back(sim->run, list, &device->shared);
    return handle_status(sim);
}
