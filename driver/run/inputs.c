#include "driver/run/inputs.h"

#include "base/tensor/generate.h"
#include "base/tensor/tensor_file.h"

#include <inttypes.h>
#include <unistd.h>

static const Binding *find_binding(const Inputs *inputs, const char *tensor)
{
    for (size_t i = 0; i < inputs->request.binding_count; i++)
        if (text_equal(inputs->request.bindings[i].tensor, tensor))
            return &inputs->request.bindings[i];
    return NULL;
}

// Where one tensor's contents come from. With none of the three, they are generated.
typedef struct {
    const Binding *binding;
    const char *path;
    const InputRecord *stored; // which may also name `path`
} Supply;

static Supply find_supply(const Inputs *inputs, const Tensor *tensor)
{
    if (!role_is_input(tensor->role))
        return (Supply){0};
    const Setup *setup = inputs->request.setup;
    Supply supply = {.binding = find_binding(inputs, tensor->name)};
    if (!supply.binding)
        supply.path = tensor_file_path(&inputs->files, tensor->name);
    if (supply.binding || (supply.path && !setup->inputs_are_stored))
        return supply;
    VEC_EACH (input, &setup->stored_inputs)
        if (text_equal(input->tensor, tensor->name))
            supply.stored = input;
    return supply;
}

static bool has_stored_contents(Supply supply)
{
    return supply.stored && supply.stored->contents;
}

static bool has_contents(Supply supply)
{
    return supply.binding || supply.path || has_stored_contents(supply);
}

bool inputs_open(Inputs *inputs, const InputsRequest *request, Diag *diag)
{
    const Setup *setup = request->setup;
    const char *folder = settings_text(&setup->resolved, "inputs", NULL);
    inputs->request = *request;
    if (!setup->inputs_are_stored)
        return !folder || list_tensor_files(folder, "inputs", &inputs->files, &inputs->arena, diag);
    VEC_EACH (input, &setup->stored_inputs)
        if (!input->contents && input->path && access(input->path, R_OK) == 0)
            VEC_PUSH(&inputs->files, (TensorFile){input->tensor, input->path});
    return true;
}

// ---- Loading

static size_t row_major_bytes(const TensorType *type)
{
    return (size_t)mul_saturating(shape_elements(&type->shape), dtype_bytes(type->dtype));
}

// Checks that contents held in memory have the tensor's size.
static bool check_size(Supply supply, const Tensor *tensor, Diag *diag)
{
    const size_t size_bytes =
        supply.binding ? supply.binding->size_bytes : supply.stored->size_bytes;
    return size_bytes == row_major_bytes(&tensor->type) ||
           diag_invalid(diag, tensor->site, "'%s' is %s %s, which takes %zu bytes, but %zu %s",
                        tensor->name, dtype_names[tensor->type.dtype],
                        shape_text(&tensor->type.shape).text, row_major_bytes(&tensor->type),
                        size_bytes,
                        supply.binding ? "were bound to it"
                                       : "were stored with the run; supply it with --inputs");
}

static bool generate(const Inputs *inputs, const Tensor *tensor, const InitRecipe *recipe,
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
    const Supply supply = find_supply(inputs, tensor);
    if (tensor->role == ROLE_OUTPUT)
        return host_tensor_alloc(contents, &tensor->type, diag);
    if (!has_contents(supply))
        return generate(inputs, tensor, &tensor->init, contents, diag);
    if (supply.path)
        return tensor_file_read(supply.path, &tensor->type, contents, NULL, diag);
    const InitRecipe copy = {
        .kind = INIT_DATA, .data = supply.binding ? supply.binding->data : supply.stored->contents};
    return check_size(supply, tensor, diag) && generate(inputs, tensor, &copy, contents, diag);
}

bool inputs_supply(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    return !has_contents(find_supply(context, tensor)) ||
           inputs_load(context, tensor, contents, diag);
}

// ---- Recording

// A saved program's loop bounds and addresses were fixed by the contents that it was compiled for.
static bool check_shaping_input(const Inputs *inputs, const Tensor *tensor, const char *path,
                                Diag *diag)
{
    HostTensor supplied = {0};
    HostTensor compiled_for = {0};
    const bool ok =
        inputs_load(inputs, tensor, &supplied, diag) &&
        generate(inputs, tensor, &tensor->init, &compiled_for, diag) &&
        (memcmp(supplied.bytes, compiled_for.bytes, (size_t)tensor_bytes(&tensor->type)) == 0 ||
         diag_invalid(diag, (Site){path, 0},
                      "'%s' shaped this program, which was compiled for other contents: emit the "
                      "kernel again with these inputs",
                      tensor->name));
    host_tensor_free(&supplied);
    host_tensor_free(&compiled_for);
    return ok;
}

static bool hash_input(Inputs *inputs, Supply supply, const Tensor *tensor, InputRecord *record,
                       Diag *diag)
{
    if (supply.binding) {
        if (!check_size(supply, tensor, diag))
            return false;
        record->hash = arena_string(
            &inputs->arena, content_hash(supply.binding->data, supply.binding->size_bytes).text);
    } else if (supply.path) {
        ContentHash hash;
        if (!tensor_file_hash(supply.path, &tensor->type, &hash, diag))
            return false;
        record->hash = arena_string(&inputs->arena, hash.hex);
    }
    return true;
}

static bool record_input(Inputs *inputs, const Tensor *tensor, Diag *diag)
{
    const Supply supply = find_supply(inputs, tensor);
    const bool is_read = !inputs->request.timing_only || tensor->shaped_program;
    if (has_stored_contents(supply) || (supply.stored && !is_read)) {
        VEC_PUSH(&inputs->records, *supply.stored);
        return true;
    }
    if (supply.stored && !supply.path)
        diag_notice(diag, "the stored run read '%s' from %s, which is not here, so it is generated",
                    tensor->name, supply.stored->path ? supply.stored->path : "memory");

    InputRecord record = {.tensor = tensor->name, .path = supply.path};
    if (!hash_input(inputs, supply, tensor, &record, diag))
        return false;
    if (tensor->shaped_program) {
        if (record.hash && !check_shaping_input(inputs, tensor, supply.path, diag))
            return false;
        record.contents = tensor->init.data;
        record.size_bytes = row_major_bytes(&tensor->type);
    }
    if (record.hash || record.contents)
        VEC_PUSH(&inputs->records, record);
    return true;
}

static bool check_bound_name(const Binding *binding, TensorList tensors, Diag *diag)
{
    Suggestion suggestion = {.typed = binding->tensor};
    VEC_EACH (tensor, &tensors) {
        if (!role_is_input(tensor->role))
            continue;
        if (text_equal(tensor->name, binding->tensor))
            return true;
        suggestion_offer(&suggestion, tensor->name);
    }
    diag_invalid(diag, NO_SITE, "the kernel has no input '%s' to bind", binding->tensor);
    return suggestion_append(&suggestion, diag);
}

bool inputs_are_given(const Inputs *inputs)
{
    const Setup *setup = inputs->request.setup;
    bool given = inputs->request.binding_count || settings_find(&setup->resolved, "inputs");
    VEC_EACH (input, &setup->stored_inputs)
        given |= input->hash != NULL;
    return given;
}

void inputs_list_generated(const Inputs *inputs, TensorList tensors, Text *names)
{
    VEC_EACH (tensor, &tensors) {
        const Supply supply = find_supply(inputs, tensor);
        const bool was_generated = supply.stored && !supply.stored->hash;
        if (role_is_input(tensor->role) && (!has_contents(supply) || was_generated))
            text_printf(names, "%s%s", names->count ? ", " : "", tensor->name);
    }
}

static void tell_of_inputs(const Inputs *inputs, TensorList tensors, const Diag *diag)
{
    const InputsRequest *request = &inputs->request;
    VEC_EACH (file, &inputs->files) {
        const Tensor *tensor = tensor_list_find(tensors, file->tensor);
        if (tensor && tensor->role == ROLE_OUTPUT && !request->has_goldens)
            diag_notice(diag, "warning: %s is ignored: '%s' is an output", file->path,
                        file->tensor);
    }
    warn_of_stray_files(&inputs->files, tensors, diag);
    Text names = {0};
    inputs_list_generated(inputs, tensors, &names);
    if (names.count &&
        (!request->timing_only || settings_find(&request->setup->resolved, "inputs")))
        diag_notice(diag, "inputs with no file are generated from seed %" PRIu64 ": %s",
                    request->setup->seed, names.items);
    VEC_FREE(&names);
}

static int compare_records(const void *a, const void *b)
{
    return strcmp(((const InputRecord *)a)->tensor, ((const InputRecord *)b)->tensor);
}

bool inputs_match(Inputs *inputs, TensorList tensors, Diag *diag)
{
    for (size_t i = 0; i < inputs->request.binding_count; i++)
        if (!check_bound_name(&inputs->request.bindings[i], tensors, diag))
            return false;
    VEC_EACH (tensor, &tensors)
        if (role_is_input(tensor->role) && !record_input(inputs, tensor, diag))
            return false;
    VEC_SORT(&inputs->records, compare_records);
    if (!inputs->request.setup->inputs_are_stored)
        tell_of_inputs(inputs, tensors, diag);
    return true;
}

void inputs_free(Inputs *inputs)
{
    VEC_FREE(&inputs->files);
    VEC_FREE(&inputs->records);
    arena_free(&inputs->arena);
}
