#include "base/tensor/tensor_set.h"

#include "base/host.h"
#include "base/tensor/mapped_file.h"
#include "base/tensor/npy.h"
#include "base/tensor/npz.h"
#include "base/tensor/safetensors.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>

typedef enum { HELD_ALONE, HELD_IN_NPZ, HELD_IN_SAFETENSORS } Holding;

// How to get at an entry's data.
typedef struct TensorSource {
    Holding holding;
    const char *twin;     // the place of another tensor with as good a claim to the name, or NULL
    const char *replaced; // the place of an archive's tensor that this file stands in for, or NULL
    NpzArchive *npz;
    uint64_t npz_index;
    SafetensorsEntry safetensors;
} TensorSource;

// An archive stays mapped while the set is open, so that it is listed only once.
typedef struct TensorArchive {
    MappedFile file;
    NpzArchive *npz;
} TensorArchive;

const TensorEntry *tensor_set_find(const TensorSet *set, const char *name)
{
    const uint32_t index = map_get(&set->index, name, strlen(name));
    return index == NO_INDEX ? NULL : &set->entries.items[index];
}

static void add_entry(TensorSet *set, const char *name, const char *path, TensorSource source)
{
    const bool is_alone = source.holding == HELD_ALONE;
    const TensorEntry entry = {
        .name = name,
        .path = path,
        .place = is_alone ? path : arena_printf(&set->arena, "%s[%s]", path, name),
        .source = arena_copy(&set->arena, &source, 1, sizeof source),
    };
    uint32_t *index = map_entry(&set->index, name, strlen(name));
    if (*index == NO_INDEX) {
        *index = (uint32_t)set->entries.count;
        VEC_PUSH(&set->entries, entry);
        return;
    }
    TensorEntry *known = &set->entries.items[*index];
    if (is_alone == (known->source->holding == HELD_ALONE)) {
        known->source->twin = entry.place;
    } else if (is_alone) {
        entry.source->replaced = known->place;
        *known = entry;
    } else {
        known->source->replaced = entry.place;
    }
}

// The file's name without its folder and its ending.
static const char *stem_of(TensorSet *set, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return arena_printf(&set->arena, "%.*s", (int)(strrchr(name, '.') - name), name);
}

static TensorArchive *map_archive(TensorSet *set, const char *path, Diag *diag)
{
    VEC_PUSH(&set->archives, (TensorArchive){0});
    TensorArchive *archive = &VEC_LAST(&set->archives);
    return mapped_file_open(&archive->file, path, diag) ? archive : NULL;
}

static bool add_npz(TensorSet *set, const char *path, Diag *diag)
{
    TensorArchive *archive = map_archive(set, path, diag);
    NpzMembers members = {0};
    if (!archive)
        return false;
    archive->npz =
        npz_open(archive->file.bytes, archive->file.size_bytes, path, &members, &set->arena, diag);
    // numpy.savez("x.npz", x) calls its one array arr_0, and the user means the file's name.
    if (members.count == 1 && text_equal(members.items[0].name, "arr_0"))
        members.items[0].name = stem_of(set, path);
    VEC_EACH (member, &members)
        add_entry(set, member->name, path,
                  (TensorSource){
                      .holding = HELD_IN_NPZ, .npz = archive->npz, .npz_index = member->index});
    VEC_FREE(&members);
    return archive->npz != NULL;
}

static bool add_safetensors(TensorSet *set, const char *path, Diag *diag)
{
    const TensorArchive *archive = map_archive(set, path, diag);
    SafetensorsEntries entries = {0};
    const bool ok = archive && safetensors_list(archive->file.bytes, archive->file.size_bytes, path,
                                                &entries, &set->arena, diag);
    VEC_EACH (entry, &entries)
        add_entry(set, entry->name, path,
                  (TensorSource){.holding = HELD_IN_SAFETENSORS, .safetensors = *entry});
    VEC_FREE(&entries);
    return ok;
}

// The path must live in the set's arena.
static bool add_file(TensorSet *set, const char *path, Diag *diag)
{
    if (text_ends_with(path, ".npz"))
        return add_npz(set, path, diag);
    if (text_ends_with(path, ".safetensors"))
        return add_safetensors(set, path, diag);
    if (text_ends_with(path, ".npy") || text_ends_with(path, ".bin"))
        add_entry(set, stem_of(set, path), path, (TensorSource){.holding = HELD_ALONE});
    else
        VEC_PUSH(&set->ignored, path);
    return true;
}

static int is_visible_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(TensorSet *set, const char *folder, const char *purpose, Diag *diag)
{
    struct dirent **files = NULL;
    const int count = scandir(folder, &files, is_visible_file, compare_names);
    if (count < 0)
        return diag_invalid(diag, (Site){folder, 0}, "cannot read the %s folder: %s", purpose,
                            strerror(errno));
    const char *slash = text_ends_with(folder, "/") ? "" : "/";
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok &&
             add_file(set, arena_printf(&set->arena, "%s%s%s", folder, slash, files[i]->d_name),
                      diag);
        free(files[i]);
    }
    free((void *)files);
    return ok;
}

bool tensor_set_open(TensorSet *set, const char *path, const char *purpose, Diag *diag)
{
    *set = (TensorSet){0};
    struct stat status;
    if (stat(path, &status) != 0)
        return diag_invalid(diag, (Site){path, 0}, "cannot read the %s folder or file: %s", purpose,
                            strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(set, path, purpose, diag);
    return add_file(set, arena_string(&set->arena, path), diag) &&
           (set->ignored.count == 0 ||
            diag_invalid(diag, (Site){path, 0},
                         "--%s takes a folder, or a file whose name ends in "
                         ".safetensors, .npz, .npy or .bin; save PyTorch's with "
                         "safetensors.torch.save_file",
                         purpose));
}

void tensor_set_close(TensorSet *set)
{
    VEC_EACH (archive, &set->archives) {
        npz_close(archive->npz);
        mapped_file_close(&archive->file);
    }
    VEC_FREE(&set->archives);
    VEC_FREE(&set->entries);
    VEC_FREE(&set->ignored);
    map_free(&set->index);
    arena_free(&set->arena);
    *set = (TensorSet){0};
}

static bool file_has_other_shape(const char *path, const TensorType *type)
{
    Diag ignored = {0};
    MappedFile file;
    SavedArray array;
    if (!mapped_file_open(&file, path, &ignored))
        return false;
    const bool differs = text_ends_with(path, ".bin")
                             ? (int64_t)file.size_bytes != tensor_bytes(type)
                             : npy_parse(file.bytes, file.size_bytes, path, &array, &ignored) &&
                                   !saved_array_has_shape(&array, &type->shape);
    mapped_file_close(&file);
    return differs;
}

bool tensor_entry_has_other_shape(const TensorEntry *entry, const TensorType *type)
{
    const TensorSource *source = entry->source;
    if (source->holding == HELD_ALONE)
        return file_has_other_shape(entry->path, type);
    Diag ignored = {0};
    SavedArray array = source->safetensors.array;
    const bool is_sound =
        source->holding == HELD_IN_NPZ
            ? npz_describe(source->npz, source->npz_index, entry->place, &array, &ignored)
            : !source->safetensors.refusal;
    return is_sound && !saved_array_has_shape(&array, &type->shape);
}

// The hash is that of the member's .npy file, so unpacking the archive does not change it.
static bool read_from_npz(const TensorEntry *entry, const TensorType *type, HostTensor *tensor,
                          ContentHash *hash, Diag *diag)
{
    size_t size_bytes = 0;
    uint8_t *bytes = npz_unpack(entry->source->npz, entry->source->npz_index, entry->place, type,
                                &size_bytes, diag);
    const bool ok = bytes && tensor_from_npy(bytes, size_bytes, entry->place, type, tensor, diag);
    if (ok && hash)
        *hash = content_hash_of(bytes, size_bytes, 0);
    host_free_bulk(bytes);
    return ok;
}

static bool read_from_safetensors(const TensorEntry *entry, const TensorType *type,
                                  HostTensor *tensor, ContentHash *hash, Diag *diag)
{
    const SafetensorsEntry *saved = &entry->source->safetensors;
    const SavedArray *array = &saved->array;
    if (saved->refusal)
        return diag_invalid(diag, (Site){entry->place, 0}, "%s", saved->refusal);
    if (tensor ? !saved_array_read(array, entry->place, type, tensor, diag)
               : !saved_array_check(array, entry->place, type, diag))
        return false;
    // The same bytes are other values in another type, so the type seeds the hash.
    const ShortText item = item_type_text(array->item);
    if (hash)
        *hash = content_hash_of(array->data, (size_t)saved_array_bytes(array),
                                XXH3_64bits(item.text, strlen(item.text)));
    return true;
}

bool tensor_entry_read(const TensorEntry *entry, const TensorType *type, HostTensor *tensor,
                       ContentHash *hash, Diag *diag)
{
    const TensorSource *source = entry->source;
    if (source->twin)
        return diag_invalid(diag, NO_SITE, "both %s and %s would supply '%s'; remove one",
                            entry->place, source->twin, entry->name);
    if (source->replaced && tensor)
        diag_notice(diag, "warning: %s is ignored, since %s supplies '%s'", source->replaced,
                    entry->place, entry->name);
    if (source->holding == HELD_IN_NPZ)
        return read_from_npz(entry, type, tensor, hash, diag);
    if (source->holding == HELD_IN_SAFETENSORS)
        return read_from_safetensors(entry, type, tensor, hash, diag);
    return tensor_file_read(entry->path, type, tensor, hash, diag);
}
