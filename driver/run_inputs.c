// Where a run's inputs come from: memory, the files of a folder, or their recipes.
#include "base/tensor/generate.h"
#include "base/tensor/tensor_file.h"
#include "driver/run_state.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

enum { MAX_STRAY_WARNINGS = 8 };

static int is_visible_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

const char *tensor_file_path(const TensorFiles *files, const char *tensor)
{
    VEC_EACH (file, files)
        if (text_equal(file->tensor, tensor))
            return file->path;
    return NULL;
}

static bool add_tensor_file(const char *folder, const char *name, TensorFiles *files, Arena *arena,
                            Diag *diag)
{
    // Another kind of file keeps its whole name, so that it is reported as a stray.
    const bool is_tensor = text_ends_with(name, ".npy") || text_ends_with(name, ".bin");
    const size_t length = strlen(name) - (is_tensor ? strlen(".npy") : 0);
    const TensorFile file = {
        .tensor = arena_printf(arena, "%.*s", (int)length, name),
        .path = arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name),
    };
    const char *twin = tensor_file_path(files, file.tensor);
    if (twin)
        return diag_invalid(diag, NO_SITE, "both %s and %s would supply '%s'; remove one", twin,
                            file.path, file.tensor);
    VEC_PUSH(files, file);
    return true;
}

bool list_tensor_files(const char *folder, const char *purpose, TensorFiles *files, Arena *arena,
                       Diag *diag)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_visible_file, compare_entries);
    if (count < 0)
        return diag_invalid(diag, (Site){folder, 0}, "cannot read the %s folder: %s", purpose,
                            strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_tensor_file(folder, entries[i]->d_name, files, arena, diag);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static const Tensor *find_tensor(TensorList tensors, const char *name)
{
    VEC_EACH (tensor, &tensors)
        if (text_equal(tensor->name, name))
            return tensor;
    return NULL;
}

static void warn_of_stray_file(const TensorFile *file, TensorList tensors, const Diag *diag)
{
    Suggestion suggestion = {.typed = file->tensor};
    VEC_EACH (tensor, &tensors)
        if (role_is_input(tensor->role) || role_is_result(tensor->role))
            suggestion_offer(&suggestion, tensor->name);
    Diag warning = {0};
    diag_append(&warning, "warning: %s matches no tensor, and is ignored", file->path);
    if (text_ends_with(file->path, file->tensor))
        diag_append(&warning, " (only NAME.npy and NAME.bin are read)");
    else
        suggestion_append(&suggestion, &warning);
    diag_notice(diag, "%s", warning.message);
}

void warn_of_stray_files(const TensorFiles *files, TensorList tensors, const Diag *diag)
{
    size_t strays = 0;
    VEC_EACH (file, files) {
        const Tensor *tensor = find_tensor(tensors, file->tensor);
        const bool is_known =
            tensor && (role_is_input(tensor->role) || role_is_result(tensor->role));
        if (!is_known && ++strays <= MAX_STRAY_WARNINGS)
            warn_of_stray_file(file, tensors, diag);
    }
    if (strays > MAX_STRAY_WARNINGS)
        diag_notice(diag, "warning: %zu more files there match no tensor",
                    strays - MAX_STRAY_WARNINGS);
}

static const Binding *find_binding(const Run *run, const char *tensor)
{
    VEC_EACH (binding, &run->bindings)
        if (text_equal(binding->tensor, tensor))
            return binding;
    return NULL;
}

static bool is_supplied(const Run *run, const Tensor *tensor)
{
    return role_is_input(tensor->role) &&
           (find_binding(run, tensor->name) || tensor_file_path(&run->input_files, tensor->name));
}

static size_t row_major_bytes(const TensorType *type)
{
    return (size_t)mul_saturating(shape_elements(&type->shape), dtype_bytes(type->dtype));
}

static bool check_binding(const Binding *binding, const Tensor *tensor, Diag *diag)
{
    return binding->size_bytes == row_major_bytes(&tensor->type) ||
           diag_invalid(
               diag, tensor->site, "'%s' is %s %s, which takes %zu bytes, but %zu were bound to it",
               tensor->name, dtype_names[tensor->type.dtype], shape_text(&tensor->type.shape).text,
               row_major_bytes(&tensor->type), binding->size_bytes);
}

static bool generate(const Run *run, const Tensor *tensor, const InitRecipe *recipe,
                     HostTensor *contents, Diag *diag)
{
    if (!host_tensor_alloc(contents, &tensor->type, diag))
        return false;
    tensor_generate(contents, recipe, run->seed, tensor->name, (int32_t)run->options.jobs);
    return true;
}

bool load_tensor(const Run *run, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    if (tensor->role == ROLE_OUTPUT)
        return host_tensor_alloc(contents, &tensor->type, diag);
    if (!is_supplied(run, tensor))
        return generate(run, tensor, &tensor->init, contents, diag);
    const Binding *binding = find_binding(run, tensor->name);
    if (!binding)
        return tensor_file_read(tensor_file_path(&run->input_files, tensor->name), &tensor->type,
                                contents, NULL, diag);
    return check_binding(binding, tensor, diag) &&
           generate(run, tensor, &(InitRecipe){.kind = INIT_DATA, .data = binding->data}, contents,
                    diag);
}

bool supply_input(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    return !is_supplied(context, tensor) || load_tensor(context, tensor, contents, diag);
}

// A saved program's loop bounds and addresses were fixed by the contents that it was compiled for.
static bool check_shaping_input(const Run *run, const Tensor *tensor, Diag *diag)
{
    HostTensor supplied = {0};
    HostTensor compiled_for = {0};
    const char *path = tensor_file_path(&run->input_files, tensor->name);
    const bool ok =
        load_tensor(run, tensor, &supplied, diag) &&
        generate(run, tensor, &tensor->init, &compiled_for, diag) &&
        (memcmp(supplied.bytes, compiled_for.bytes, (size_t)tensor_bytes(&tensor->type)) == 0 ||
         diag_invalid(diag, (Site){path, 0},
                      "'%s' shaped this program, which was compiled for other contents: emit the "
                      "kernel again with these inputs",
                      tensor->name));
    host_tensor_free(&supplied);
    host_tensor_free(&compiled_for);
    return ok;
}

static bool is_recorded(const Run *run, const char *tensor)
{
    VEC_EACH (input, &run->origin.inputs)
        if (text_equal(input->tensor, tensor))
            return true;
    return false;
}

static bool record_input(Run *run, const Tensor *tensor, Diag *diag)
{
    InputRecord input = {.tensor = tensor->name};
    const Binding *binding = find_binding(run, tensor->name);
    if (binding) {
        if (!check_binding(binding, tensor, diag))
            return false;
        input.hash =
            arena_string(&run->arena, content_hash(binding->data, binding->size_bytes).text);
    } else if ((input.path = tensor_file_path(&run->input_files, tensor->name))) {
        ContentHash hash;
        if (!tensor_file_hash(input.path, &tensor->type, &hash, diag))
            return false;
        input.hash = arena_string(&run->arena, hash.hex);
    }
    if (tensor->shaped_program) {
        if (input.hash && !check_shaping_input(run, tensor, diag))
            return false;
        input.contents = tensor->init.data;
        input.size_bytes = row_major_bytes(&tensor->type);
    }
    if (input.hash || input.contents)
        VEC_PUSH(&run->origin.inputs, input);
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

size_t list_generated_inputs(const Run *run, Text *names)
{
    const TensorList tensors = run_declared_tensors(run);
    size_t supplied = 0;
    VEC_EACH (tensor, &tensors) {
        if (is_supplied(run, tensor))
            supplied++;
        else if (role_is_input(tensor->role))
            text_printf(names, "%s%s", names->count ? ", " : "", tensor->name);
    }
    return supplied;
}

static void tell_of_inputs(const Run *run, const Diag *diag)
{
    const TensorList tensors = run_declared_tensors(run);
    VEC_EACH (file, &run->input_files) {
        const Tensor *tensor = find_tensor(tensors, file->tensor);
        if (tensor && tensor->role == ROLE_OUTPUT && !run->options.golden_dir)
            diag_notice(diag, "warning: %s is ignored: '%s' is an output", file->path,
                        file->tensor);
    }
    warn_of_stray_files(&run->input_files, tensors, diag);
    Text names = {0};
    list_generated_inputs(run, &names);
    if (names.count && !run->is_reopened &&
        (!run->options.timing_only || settings_find(&run->resolved, "inputs")))
        diag_notice(diag, "inputs with no file are generated from seed %" PRIu64 ": %s", run->seed,
                    names.items);
    VEC_FREE(&names);
}

static int compare_inputs(const void *a, const void *b)
{
    return strcmp(((const InputRecord *)a)->tensor, ((const InputRecord *)b)->tensor);
}

bool record_inputs(Run *run, Diag *diag)
{
    const TensorList tensors = run_declared_tensors(run);
    VEC_EACH (binding, &run->bindings)
        if (!check_bound_name(binding, tensors, diag))
            return false;
    VEC_EACH (tensor, &tensors)
        if (role_is_input(tensor->role) && !is_recorded(run, tensor->name) &&
            !record_input(run, tensor, diag))
            return false;
    VEC_SORT(&run->origin.inputs, compare_inputs);
    tell_of_inputs(run, diag);
    return true;
}
