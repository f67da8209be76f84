#include "driver/run/sequence/buffers.h"

#include "base/tensor/tensor_order.h"
#include "driver/run/execution.h"
#include "driver/run/input_records.h"

static const Placement *placement_at(const HostBuffers *buffers, const Launch *launch, uint32_t i)
{
    return &buffers->sequence->placements.items[launch->first_placement + i];
}

static bool ends_with(const HostBuffers *buffers, uint32_t buffer, const Launch *launch)
{
    return buffers->last_users[buffer] == launch &&
           !role_is_result(buffers->outline->tensors.items[buffer].role);
}

// A launch works on copies of its tensors, which doubles their share.
static int64_t peak_bytes(const HostBuffers *buffers)
{
    bool *is_live = MEM_NEW(bool, buffers->outline->tensors.count);
    int64_t live_bytes = 0, peak = 0;
    VEC_EACH (launch, &buffers->sequence->launches) {
        int64_t used_bytes = 0, ended_bytes = 0;
        for (uint32_t i = 0; i < launch->placement_count; i++) {
            const uint32_t buffer = placement_at(buffers, launch, i)->buffer;
            const int64_t bytes = tensor_bytes(&buffers->outline->tensors.items[buffer].type);
            live_bytes = add_saturating(live_bytes, is_live[buffer] ? 0 : bytes);
            is_live[buffer] = !ends_with(buffers, buffer, launch);
            used_bytes = add_saturating(used_bytes, bytes);
            ended_bytes = add_saturating(ended_bytes, is_live[buffer] ? 0 : bytes);
        }
        peak = max_i64(peak, add_saturating(live_bytes, used_bytes));
        live_bytes -= ended_bytes;
    }
    free(is_live);
    return peak;
}

// Generated weights among a checkpoint's would give logits that look right.
static bool check_all_supplied(const HostBuffers *buffers, Diag *diag)
{
    const Program *outline = buffers->outline;
    NameListing missing = {0};
    inputs_list_generated(buffers->inputs,
                          (TensorList){outline->tensors.items, outline->tensors.count}, &missing);
    const bool ok = !inputs_are_given(buffers->inputs) || missing.count == 0 ||
                    diag_invalid(diag, NO_SITE, "--inputs must give all the inputs, and lacks %s",
                                 missing.text.items);
    VEC_FREE(&missing.text);
    return ok;
}

bool host_buffers_open(HostBuffers *buffers, Diag *diag)
{
    const Program *outline = buffers->outline;
    VEC_OF_ZEROS(buffers->contents, outline->tensors.count);
    buffers->last_users = MEM_NEW(const Launch *, outline->tensors.count);
    VEC_EACH (launch, &buffers->sequence->launches)
        for (uint32_t i = 0; i < launch->placement_count; i++)
            buffers->last_users[placement_at(buffers, launch, i)->buffer] = launch;
    if (!buffers->has_values)
        return true;
    for (size_t i = 0; i < outline->tensors.count; i++)
        if (role_is_result(outline->tensors.items[i].role) && !buffers->last_users[i])
            return diag_invalid(diag, outline->tensors.items[i].site,
                                "no launch writes the output '%s'", outline->tensors.items[i].name);
    return check_all_supplied(buffers, diag) && check_fits_host(peak_bytes(buffers), diag);
}

bool host_buffers_bind(HostBuffers *buffers, const Launch *launch, Diag *diag)
{
    buffers->bindings.count = 0;
    for (uint32_t i = 0; i < launch->placement_count; i++) {
        const Placement *placement = placement_at(buffers, launch, i);
        const Tensor *buffer = &buffers->outline->tensors.items[placement->buffer];
        HostTensor *contents = &buffers->contents->items[placement->buffer];
        if (!buffers->has_values && !buffer->init.data)
            continue;
        if (!contents->bytes && !inputs_load(buffers->inputs, buffer, contents, diag))
            return false;
        const int64_t first_byte = min_i64(placement->offset_bytes, tensor_bytes(&buffer->type));
        VEC_PUSH(&buffers->bindings,
                 (Binding){.tensor = placement->tensor,
                           .data = contents->bytes + first_byte,
                           .size_bytes = (size_t)(tensor_bytes(&buffer->type) - first_byte),
                           .is_lent = true,
                           .is_buffer = true});
    }
    return true;
}

void host_buffers_take(HostBuffers *buffers, const Launch *launch, const Program *program,
                       const HostTensors *results)
{
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        const Placement *placement = launch_find_placement(buffers->sequence, launch, tensor->name);
        if (placement && role_is_result(tensor->role))
            tensor_read_elements(&results->items[i], 0, shape_elements(&tensor->type.shape),
                                 buffers->contents->items[placement->buffer].bytes +
                                     placement->offset_bytes);
    }
    for (uint32_t i = 0; i < launch->placement_count; i++) {
        const uint32_t buffer = placement_at(buffers, launch, i)->buffer;
        if (ends_with(buffers, buffer, launch))
            host_tensor_free(&buffers->contents->items[buffer]);
    }
}

void host_buffers_close(HostBuffers *buffers)
{
    free((void *)buffers->last_users);
    VEC_FREE(&buffers->bindings);
}
