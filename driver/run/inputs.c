#include "driver/run/inputs.h"

#include "base/tensor/generate.h"

#include <unistd.h>

static const Binding *find_binding(const Inputs *inputs, const char *tensor)
{
    for (size_t i = 0; i < inputs->request.binding_count; i++)
        if (text_equal(inputs->request.bindings[i].tensor, tensor))
            return &inputs->request.bindings[i];
    return NULL;
}

static const TensorEntry *find_stored_file(const Inputs *inputs, const InputRecord *input)
{
    const uint32_t set = input->path && !input->contents
                             ? map_get(&inputs->stored_file_index, input->path, strlen(input->path))
                             : NO_INDEX;
    return set == NO_INDEX ? NULL
                           : tensor_set_find(&inputs->stored_files.items[set], input->tensor);
}

Supply inputs_supply_of(const Inputs *inputs, const Tensor *tensor)
{
    if (!role_is_input(tensor->role))
        return (Supply){0};
    const Binding *binding = find_binding(inputs, tensor->name);
    const TensorEntry *file = tensor_set_find(&inputs->files, tensor->name);
    if (binding || file)
        return (Supply){.binding = binding, .file = binding ? NULL : file};
    VEC_EACH (input, &inputs->request.setup->stored_inputs)
        if (text_equal(input->tensor, tensor->name))
            return (Supply){.file = find_stored_file(inputs, input), .stored = input};
    return (Supply){0};
}

const char *inputs_path_of(const Inputs *inputs, const Tensor *tensor)
{
    const TensorEntry *file = inputs_supply_of(inputs, tensor).file;
    return file ? file->path : NULL;
}

const Binding *inputs_binding_of(const Inputs *inputs, const Tensor *tensor)
{
    return role_is_input(tensor->role) ? find_binding(inputs, tensor->name) : NULL;
}

// An archive is opened once, however many inputs it holds. A run without values seldom needs its
// files, so it takes a damaged one for one that is gone.
static bool open_stored_file(Inputs *inputs, const char *path, Diag *diag)
{
    if (access(path, R_OK) != 0)
        return true;
    uint32_t *index = map_entry(&inputs->stored_file_index, path, strlen(path));
    if (*index != NO_INDEX)
        return true;
    *index = (uint32_t)inputs->stored_files.count;
    VEC_PUSH(&inputs->stored_files, (TensorSet){0});
    const bool may_fail = inputs->request.timing_only;
    return tensor_set_open(&VEC_LAST(&inputs->stored_files), path, "inputs",
                           may_fail ? &(Diag){0} : diag) ||
           may_fail;
}

bool inputs_open(Inputs *inputs, const InputsRequest *request, Diag *diag)
{
    const Setup *setup = request->setup;
    const char *path = settings_text(&setup->resolved, "inputs", NULL);
    inputs->request = *request;
    VEC_EACH (input, &setup->stored_inputs)
        if (input->path && !input->contents && !open_stored_file(inputs, input->path, diag))
            return false;
    return !path || setup->inputs_are_stored ||
           tensor_set_open(&inputs->files, path, "inputs", diag);
}

// ---- Loading

static bool check_stored_size(const InputRecord *stored, const Tensor *tensor, Diag *diag)
{
    return stored->size_bytes == row_major_bytes(&tensor->type) ||
           diag_invalid(diag, tensor->site,
                        "'%s' is %s %s, which takes %zu bytes, but %zu were stored with the run; "
                        "supply it with --inputs",
                        tensor->name, dtype_names[tensor->type.dtype],
                        shape_text(&tensor->type.shape).text, row_major_bytes(&tensor->type),
                        stored->size_bytes);
}

bool inputs_generate(const Inputs *inputs, const Tensor *tensor, const InitRecipe *recipe,
                     HostTensor *contents, Diag *diag)
{
    if (!host_tensor_alloc(contents, &tensor->type, diag))
        return false;
    tensor_generate(contents, recipe, inputs->request.setup->seed, tensor->name,
                    inputs->request.jobs);
    return true;
}

bool inputs_load(const Inputs *inputs, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    const Supply supply = inputs_supply_of(inputs, tensor);
    if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_WORKSPACE)
        return host_tensor_alloc(contents, &tensor->type, diag);
    if (supply.file)
        return tensor_entry_read(supply.file, &tensor->type, contents, NULL, diag);
    if (supply.binding)
        return binding_read(supply.binding, tensor, contents, diag);
    if (!supply.stored || !supply.stored->contents)
        return inputs_generate(inputs, tensor, &tensor->init, contents, diag);
    const InitRecipe copy = {.kind = INIT_DATA, .data = supply.stored->contents};
    return check_stored_size(supply.stored, tensor, diag) &&
           inputs_generate(inputs, tensor, &copy, contents, diag);
}

// Returns where the tensor can be read with no copy, or NULL.
static uint8_t *lent_bytes(const Inputs *inputs, const Tensor *tensor)
{
    const Binding *binding = inputs_binding_of(inputs, tensor);
    return binding && binding_serves_in_place(binding, tensor) ? (uint8_t *)binding->data : NULL;
}

static bool load_all(const Inputs *inputs, const Program *program, bool may_borrow,
                     HostTensors *contents, Diag *diag)
{
    VEC_OF_ZEROS(contents, program->tensors.count);
    for (size_t i = 0; i < contents->count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (may_borrow && lent_bytes(inputs, tensor))
            contents->items[i] = (HostTensor){tensor->type, lent_bytes(inputs, tensor)};
        else if (tensor->role != ROLE_WORKSPACE &&
                 !inputs_load(inputs, tensor, &contents->items[i], diag))
            return false;
    }
    return true;
}

bool inputs_lack(const Inputs *inputs, const Tensor *tensor)
{
    return tensor->init.is_withheld && !supply_has_contents(inputs_supply_of(inputs, tensor));
}

bool inputs_load_all(const Inputs *inputs, const Program *program, HostTensors *contents,
                     Diag *diag)
{
    return load_all(inputs, program, false, contents, diag);
}

bool inputs_borrow_all(const Inputs *inputs, const Program *program, HostTensors *contents,
                       Diag *diag)
{
    return load_all(inputs, program, true, contents, diag);
}

void inputs_return_lent(const Inputs *inputs, const Program *program, HostTensors *contents)
{
    for (size_t i = 0; i < contents->count; i++)
        if (lent_bytes(inputs, &program->tensors.items[i]))
            contents->items[i].bytes = NULL;
}

void host_tensors_free(HostTensors *tensors)
{
    VEC_EACH (tensor, tensors)
        host_tensor_free(tensor);
    VEC_FREE(tensors);
}

bool inputs_supply(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    return !supply_has_contents(inputs_supply_of(context, tensor)) ||
           inputs_load(context, tensor, contents, diag);
}

void inputs_free(Inputs *inputs)
{
    tensor_set_close(&inputs->files);
    VEC_EACH (set, &inputs->stored_files)
        tensor_set_close(set);
    VEC_FREE(&inputs->stored_files);
    map_free(&inputs->stored_file_index);
    map_free(&inputs->read_while_tracing);
    VEC_FREE(&inputs->records);
    arena_free(&inputs->arena);
}
