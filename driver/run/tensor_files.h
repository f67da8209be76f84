// The files of tensors that --inputs and --golden name, matched to a kernel's tensors.
#pragma once

#include "isa/program.h"

// The tensors that a kernel declares. They are the first of its program's.
typedef struct {
    const Tensor *items;
    size_t count;
} TensorList;

// Returns NULL if there is none.
const Tensor *tensor_list_find(TensorList tensors, const char *name);

static inline bool role_is_input(Role role)
{
    return role == ROLE_INPUT || role == ROLE_INOUT;
}

static inline bool role_is_result(Role role)
{
    return role == ROLE_OUTPUT || role == ROLE_INOUT;
}

typedef struct {
    const char *tensor, *path;
} TensorFile;

typedef VEC(TensorFile) TensorFiles;

// Lists the tensor files of a folder, by name. `purpose` names the folder in messages.
bool list_tensor_files(const char *folder, const char *purpose, TensorFiles *files, Arena *arena,
                       Diag *diag);

// Returns NULL if there is none.
const char *tensor_file_path(const TensorFiles *files, const char *tensor);

void warn_of_stray_files(const TensorFiles *files, TensorList tensors, const Diag *diag);
