// Where a run's inputs come from: memory, files, a stored run, or their recipes, in that order.
#pragma once

#include "driver/run/binding.h"
#include "driver/run/setup.h"
#include "driver/run/tensor_files.h"

// All of it is borrowed for as long as the inputs are used.
typedef struct {
    const Setup *setup;
    const Binding *bindings;
    size_t binding_count;
    bool timing_only;
    bool has_goldens; // then a file that is named like an output may be its expected value
    int32_t jobs;
} InputsRequest;

// Zero-initialise it, and release it with inputs_free.
typedef struct {
    InputsRequest request;
    TensorSet files;             // those that `inputs` names
    VEC(TensorSet) stored_files; // those that a stored run read, and that are still there
    Map stored_file_index;       // by path
    Map read_while_tracing;      // It names the inputs that a read-back depends on.
    InputRecords records;        // what the store keeps, by name; inputs_match fills it
    Arena arena;
} Inputs;

// Lists the files. The tensors are not known yet, since tracing may ask for some of them.
bool inputs_open(Inputs *inputs, const InputsRequest *request, Diag *diag);

// Where one tensor's contents come from. With none of the three, they are generated.
typedef struct {
    const Binding *binding;
    const TensorEntry *file;
    const InputRecord *stored; // This may also have led to `file`.
} Supply;

Supply inputs_supply_of(const Inputs *inputs, const Tensor *tensor);

static inline bool supply_is_stored(Supply supply)
{
    return supply.stored && supply.stored->contents;
}

static inline bool supply_has_contents(Supply supply)
{
    return supply.binding || supply.file || supply_is_stored(supply);
}

// This is an InputSupplier whose context is an Inputs.
bool inputs_supply(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag);

// Allocates any tensor, with the contents that it has before the run.
bool inputs_load(const Inputs *inputs, const Tensor *tensor, HostTensor *contents, Diag *diag);

// Allocates a tensor, and fills it by a recipe.
bool inputs_generate(const Inputs *inputs, const Tensor *tensor, const InitRecipe *recipe,
                     HostTensor *contents, Diag *diag);

typedef VEC(HostTensor) HostTensors;

// Loads all of a program's tensors into an empty list. Free it whether or not this succeeds.
bool inputs_load_all(const Inputs *inputs, const Program *program, HostTensors *contents,
                     Diag *diag);
void host_tensors_free(HostTensors *tensors);

// Does the same, but leaves each lent input that needs no reordering in the caller's memory. Call
// inputs_return_lent before the list is freed: it empties those entries.
bool inputs_borrow_all(const Inputs *inputs, const Program *program, HostTensors *contents,
                       Diag *diag);
void inputs_return_lent(const Inputs *inputs, const Program *program, HostTensors *contents);

// Returns the binding that supplies a tensor, or NULL.
const Binding *inputs_binding_of(const Inputs *inputs, const Tensor *tensor);

// Tells whether a tensor has only the data that its kernel withheld.
bool inputs_lack(const Inputs *inputs, const Tensor *tensor);

// Returns the file that supplies a tensor, or NULL.
const char *inputs_path_of(const Inputs *inputs, const Tensor *tensor);

void inputs_free(Inputs *inputs);
