#include "driver/run/tensor_files.h"

enum { MAX_STRAY_WARNINGS = 8 };

typedef struct {
    VEC(const char *) list;
    Map index;
} KnownNames;

static void add_name(KnownNames *known, const char *name)
{
    VEC_PUSH(&known->list, name);
    *map_entry(&known->index, name, strlen(name)) = 0;
}

static void warn_of_entry(const TensorEntry *entry, const KnownNames *known, const Diag *diag)
{
    Suggestion suggestion = {.typed = entry->name};
    VEC_EACH (name, &known->list)
        suggestion_offer(&suggestion, *name);
    Diag warning = {0};
    diag_append(&warning, "warning: %s matches no tensor, and is ignored", entry->place);
    suggestion_append(&suggestion, &warning);
    diag_notice(diag, "%s", warning.message);
}

void warn_of_strays(const TensorSet *set, TensorList tensors, NameList probes, const Diag *diag)
{
    KnownNames known = {0};
    VEC_EACH (tensor, &tensors)
        if (role_is_input(tensor->role) || role_is_result(tensor->role))
            add_name(&known, tensor->name);
    for (size_t i = 0; i < probes.count; i++)
        add_name(&known, probes.names[i]);

    size_t strays = 0;
    VEC_EACH (entry, &set->entries)
        if (map_get(&known.index, entry->name, strlen(entry->name)) == NO_INDEX &&
            ++strays <= MAX_STRAY_WARNINGS)
            warn_of_entry(entry, &known, diag);
    // A checkpoint comes with JSON files, which nobody takes for tensors.
    VEC_EACH (path, &set->ignored)
        if (!text_ends_with(*path, ".json") && ++strays <= MAX_STRAY_WARNINGS)
            diag_notice(diag,
                        "warning: %s matches no tensor, and is ignored (only .npy, .bin, .npz and "
                        ".safetensors files are read)",
                        *path);
    if (strays > MAX_STRAY_WARNINGS)
        diag_notice(diag, "warning: %zu more there match no tensor", strays - MAX_STRAY_WARNINGS);
    VEC_FREE(&known.list);
    map_free(&known.index);
}
