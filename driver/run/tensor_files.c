#include "driver/run/tensor_files.h"

#include <dirent.h>
#include <errno.h>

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

const Tensor *tensor_list_find(TensorList tensors, const char *name)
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
        const Tensor *tensor = tensor_list_find(tensors, file->tensor);
        const bool is_known =
            tensor && (role_is_input(tensor->role) || role_is_result(tensor->role));
        if (!is_known && ++strays <= MAX_STRAY_WARNINGS)
            warn_of_stray_file(file, tensors, diag);
    }
    if (strays > MAX_STRAY_WARNINGS)
        diag_notice(diag, "warning: %zu more files there match no tensor",
                    strays - MAX_STRAY_WARNINGS);
}
