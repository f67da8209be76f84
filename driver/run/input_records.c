#include "driver/run/input_records.h"

#include <inttypes.h>

// A saved program's loop bounds and addresses were fixed by the contents that it was compiled for.
static bool check_shaping_input(const Inputs *inputs, const Tensor *tensor, const char *path,
                                Diag *diag)
{
    HostTensor supplied = {0};
    HostTensor compiled_for = {0};
    const bool ok =
        inputs_load(inputs, tensor, &supplied, diag) &&
        inputs_generate(inputs, tensor, &tensor->init, &compiled_for, diag) &&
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
    return supply.stored && !supply_has_contents(supply);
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
    NameListing bound = {0};
    VEC_EACH (tensor, &tensors) {
        const Supply supply = inputs_supply_of(inputs, tensor);
        if (!is_lost(supply) || !is_known_to_matter(inputs, tensor))
            continue;
        const ShortText name = short_printf("'%s'", tensor->name);
        if (supply.stored->path)
            tell_of_lost(name.text, supply.stored->path, diag);
        else
            listing_add(&bound, name.text);
    }
    if (bound.count)
        tell_of_lost(bound.text.items, NULL, diag);
    VEC_FREE(&bound.text);
}

static bool record_input(Inputs *inputs, const Tensor *tensor, bool is_read, Diag *diag)
{
    const Supply supply = inputs_supply_of(inputs, tensor);
    if (supply_is_stored(supply) || (supply.stored && !is_read)) {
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

void inputs_list_generated(const Inputs *inputs, TensorList tensors, NameListing *names)
{
    VEC_EACH (tensor, &tensors) {
        const Supply supply = inputs_supply_of(inputs, tensor);
        const bool was_generated = supply.stored && !supply.stored->hash;
        if (role_is_input(tensor->role) && (!supply_has_contents(supply) || was_generated))
            listing_add(names, tensor->name);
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
    NameListing names = {0};
    inputs_list_generated(inputs, tensors, &names);
    const bool has_files = inputs->files.entries.count || inputs->files.ignored.count;
    const bool ok = !names.count || !has_files || has_input_file;
    if (!ok)
        diag_invalid(
            diag, (Site){path, 0},
            "nothing here supplies an input; give NAME.npy or NAME.bin files, or an .npz or "
            ".safetensors file with these names: %s",
            names.text.items);
    else if (names.count && (path || !request->timing_only))
        diag_notice(diag, "inputs with no file are generated from seed %" PRIu64 ": %s",
                    request->setup->seed, names.text.items);
    VEC_FREE(&names.text);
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

bool inputs_trust_files(const Inputs *inputs)
{
    bool has_files = false;
    VEC_EACH (input, &inputs->request.setup->stored_inputs)
        has_files |= input->path && !input->contents;
    return has_files && inputs->request.timing_only;
}

static bool confirm_input(Inputs *inputs, const Tensor *tensor, Diag *diag)
{
    const Supply supply = inputs_supply_of(inputs, tensor);
    if (!supply.stored || supply_is_stored(supply) || is_known_to_matter(inputs, tensor))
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

bool inputs_confirm(Inputs *inputs, const Program *program, const bool *matters, Diag *diag)
{
    for (size_t i = 0; i < program->tensors.count; i++)
        if (matters[i] && !confirm_input(inputs, &program->tensors.items[i], diag))
            return false;
    return true;
}
