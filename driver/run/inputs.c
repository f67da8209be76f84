#include "driver/run/inputs.h"

#include "base/tensor/generate.h"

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
    const TensorEntry *file;
    const InputRecord *stored; // which may also have led to `file`
} Supply;

static const TensorEntry *find_stored_file(const Inputs *inputs, const InputRecord *input)
{
    const uint32_t set = input->path && !input->contents
                             ? map_get(&inputs->stored_file_index, input->path, strlen(input->path))
                             : NO_INDEX;
    return set == NO_INDEX ? NULL
                           : tensor_set_find(&inputs->stored_files.items[set], input->tensor);
}

static Supply find_supply(const Inputs *inputs, const Tensor *tensor)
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
    const TensorEntry *file = find_supply(inputs, tensor).file;
    return file ? file->path : NULL;
}

const Binding *inputs_binding_of(const Inputs *inputs, const Tensor *tensor)
{
    return role_is_input(tensor->role) ? find_binding(inputs, tensor->name) : NULL;
}

static bool has_stored_contents(Supply supply)
{
    return supply.stored && supply.stored->contents;
}

static bool has_contents(Supply supply)
{
    return supply.binding || supply.file || has_stored_contents(supply);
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

static size_t row_major_bytes(const TensorType *type)
{
    return (size_t)mul_saturating(shape_elements(&type->shape), dtype_bytes(type->dtype));
}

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
    if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_WORKSPACE)
        return host_tensor_alloc(contents, &tensor->type, diag);
    if (!has_contents(supply))
        return generate(inputs, tensor, &tensor->init, contents, diag);
    if (supply.file)
        return tensor_entry_read(supply.file, &tensor->type, contents, NULL, diag);
    if (supply.binding)
        return binding_read(supply.binding, tensor, contents, diag);
    const InitRecipe copy = {.kind = INIT_DATA, .data = supply.stored->contents};
    return check_stored_size(supply.stored, tensor, diag) &&
           generate(inputs, tensor, &copy, contents, diag);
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
    return tensor->init.is_withheld && !has_contents(find_supply(inputs, tensor));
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
        if (!binding_check(supply.binding, tensor, diag))
            return false;
        record->hash = arena_string(&inputs->arena, binding_hash(supply.binding).text);
    } else if (supply.file) {
        ContentHash hash;
        if (!tensor_entry_read(supply.file, &tensor->type, NULL, &hash, diag))
            return false;
        record->hash = arena_string(&inputs->arena, hash.hex);
    }
    return true;
}

void inputs_note_read(Inputs *inputs, const Tensor *tensor)
{
    *map_entry(&inputs->read_while_tracing, tensor->name, strlen(tensor->name)) = 0;
}

bool inputs_were_read(const Inputs *inputs, const Tensor *tensor)
{
    return map_get(&inputs->read_while_tracing, tensor->name, strlen(tensor->name)) != NO_INDEX;
}

static bool is_known_to_matter(const Inputs *inputs, const Tensor *tensor)
{
    return !inputs->request.timing_only || tensor->shaped_program ||
           inputs_were_read(inputs, tensor);
}

static bool is_lost(Supply supply)
{
    return supply.stored && !has_contents(supply);
}

static void tell_of_lost(const char *names, const char *origin, const Diag *diag)
{
    diag_notice(diag,
                "the stored run read %s from %s, which is not here, so generated data stand in",
                names, origin ? origin : "memory");
}

// All that a host program bound are gone together, so they share a line.
static void tell_of_lost_inputs(const Inputs *inputs, TensorList tensors, const Diag *diag)
{
    Text bound = {0};
    VEC_EACH (tensor, &tensors) {
        const Supply supply = find_supply(inputs, tensor);
        if (!is_lost(supply) || !is_known_to_matter(inputs, tensor))
            continue;
        if (supply.stored->path)
            tell_of_lost(short_printf("'%s'", tensor->name).text, supply.stored->path, diag);
        else
            text_printf(&bound, "%s'%s'", bound.count ? ", " : "", tensor->name);
    }
    if (bound.count)
        tell_of_lost(bound.items, NULL, diag);
    VEC_FREE(&bound);
}

static bool record_input(Inputs *inputs, const Tensor *tensor, bool is_read, Diag *diag)
{
    const Supply supply = find_supply(inputs, tensor);
    if (has_stored_contents(supply) || (supply.stored && !is_read)) {
        VEC_PUSH(&inputs->records, *supply.stored);
        return true;
    }
    InputRecord record = {.tensor = tensor->name, .path = supply.file ? supply.file->path : NULL};
    if (!hash_input(inputs, supply, tensor, &record, diag))
        return false;
    if (tensor->shaped_program) {
        if (record.hash && !check_shaping_input(inputs, tensor, record.path, diag))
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

// Returns whether some file is named like an input.
static bool warn_of_unused_files(const Inputs *inputs, TensorList tensors, NameList probes,
                                 const Diag *diag)
{
    bool has_input = false;
    VEC_EACH (tensor, &tensors) {
        const TensorEntry *file = tensor_set_find(&inputs->files, tensor->name);
        has_input |= file && role_is_input(tensor->role);
        if (file && tensor->role == ROLE_OUTPUT && !inputs->request.has_goldens)
            diag_notice(diag, "warning: %s is ignored: '%s' is an output", file->place, file->name);
    }
    warn_of_strays(&inputs->files, tensors, probes, diag);
    return has_input;
}

// Whoever names files does not expect a run on generated data alone.
static bool tell_of_generated_inputs(const Inputs *inputs, TensorList tensors, bool has_input_file,
                                     Diag *diag)
{
    const InputsRequest *request = &inputs->request;
    const char *path = settings_text(&request->setup->resolved, "inputs", NULL);
    Text names = {0};
    inputs_list_generated(inputs, tensors, &names);
    const bool has_files = inputs->files.entries.count || inputs->files.ignored.count;
    const bool ok = !names.count || !has_files || has_input_file;
    if (!ok)
        diag_invalid(
            diag, (Site){path, 0},
            "nothing here supplies an input; give NAME.npy or NAME.bin files, or an .npz or "
            ".safetensors file with these names: %s",
            names.items);
    else if (names.count && (path || !request->timing_only))
        diag_notice(diag, "inputs with no file are generated from seed %" PRIu64 ": %s",
                    request->setup->seed, names.items);
    VEC_FREE(&names);
    return ok;
}

static int compare_records(const void *a, const void *b)
{
    return strcmp(((const InputRecord *)a)->tensor, ((const InputRecord *)b)->tensor);
}

bool inputs_match(Inputs *inputs, TensorList tensors, NameList probes, Diag *diag)
{
    for (size_t i = 0; i < inputs->request.binding_count; i++)
        if (!inputs->request.bindings[i].is_buffer &&
            !check_bound_name(&inputs->request.bindings[i], tensors, diag))
            return false;
    tell_of_lost_inputs(inputs, tensors, diag);
    VEC_EACH (tensor, &tensors)
        if (role_is_input(tensor->role) &&
            !record_input(inputs, tensor, is_known_to_matter(inputs, tensor), diag))
            return false;
    VEC_SORT(&inputs->records, compare_records);
    if (inputs->request.setup->inputs_are_stored)
        return true;
    const bool has_input_file = warn_of_unused_files(inputs, tensors, probes, diag);
    return tell_of_generated_inputs(inputs, tensors, has_input_file, diag);
}

bool inputs_confirm(Inputs *inputs, const Tensor *tensor, Diag *diag)
{
    const Supply supply = find_supply(inputs, tensor);
    if (!supply.stored || has_stored_contents(supply) || is_known_to_matter(inputs, tensor))
        return true;
    if (is_lost(supply))
        tell_of_lost(short_printf("'%s'", tensor->name).text, supply.stored->path, diag);
    size_t kept = 0;
    VEC_EACH (record, &inputs->records)
        if (!text_equal(record->tensor, tensor->name))
            inputs->records.items[kept++] = *record;
    inputs->records.count = kept;
    const bool ok = record_input(inputs, tensor, true, diag);
    VEC_SORT(&inputs->records, compare_records);
    return ok;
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
