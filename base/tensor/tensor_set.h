// A set of named tensors on disk, as --inputs and --golden name one: a .safetensors or .npz file, a
// NAME.npy or NAME.bin file, or a folder of any of those.
//
// Opening a set reads only names. A tensor is read when it is asked for, by one thread at a time.
#pragma once

#include "base/map.h"
#include "base/tensor/tensor_file.h"

typedef struct {
    const char *name;  // the tensor's
    const char *path;  // of the file that holds it
    const char *place; // for messages: the path, or PATH[NAME] inside an archive
    struct TensorSource *source;
} TensorEntry;

// Zero-initialised, it is empty. It owns its strings.
typedef struct {
    VEC(TensorEntry) entries;  // one for each name, in the order of their files' names
    VEC(const char *) ignored; // the paths of the folder's other files, hidden ones aside
    Map index;
    VEC(struct TensorArchive) archives;
    Arena arena;
} TensorSet;

// `purpose` names the set in messages: "inputs". A damaged archive is refused here. Close the set
// whether or not this succeeds.
bool tensor_set_open(TensorSet *set, const char *path, const char *purpose, Diag *diag);
void tensor_set_close(TensorSet *set);

// NULL if the set has no such tensor.
const TensorEntry *tensor_set_find(const TensorSet *set, const char *name);

// Whether the entry is sound but of another shape than `type`; for a .bin file, of another size. It
// reads no data. tensor_entry_read words the difference.
bool tensor_entry_has_other_shape(const TensorEntry *entry, const TensorType *type);

// As tensor_file_read: either result may be NULL. The hash depends on no other tensor of the file.
// A name that two files supply is refused here, so that one which nobody reads does no harm. But
// NAME.npy or NAME.bin takes the place of an archive's tensor, with a warning.
bool tensor_entry_read(const TensorEntry *entry, const TensorType *type, HostTensor *tensor,
                       ContentHash *hash, Diag *diag);
