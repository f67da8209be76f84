// What the files behind run.h share. Nothing else includes it.
#pragma once

#include "driver/run.h"
#include "traces/record.h"

#define DEFAULT_CHIP "910B1"

// A file in a folder of tensors, named NAME.npy or NAME.bin.
typedef struct {
    const char *tensor, *path;
} TensorFile;

typedef VEC(TensorFile) TensorFiles;

struct Run {
    RunOptions options;
    Settings given, resolved;
    Chip chip;
    Scheduler scheduler;
    uint64_t seed;
    bool warm_l2;

    Kernel *kernel; // NULL for a saved program, or a graph built in C
    KernelTrace trace;
    Text casm;

    bool is_reopened; // then the chip and the inputs are the store's, whatever the settings name
    VEC(Binding) bindings;
    TensorFiles input_files, golden_files;
    RunOrigin origin;
    ShortText key;

    Program *program; // hand-written from the start, or compiled later
    Workloads workloads;
    LabelRecord *label_records;
    bool is_verified;
    SimResult result;
    HostTensor *tensors; // as the program's, once values are computed
    VEC(CheckRecord) checks;
    const char *mismatch; // what a failed check said
    Metrics metrics;
    bool has_ended;

    Arena arena;
};

// The kernel's own tensors: the first of the program's.
typedef struct {
    const Tensor *items;
    size_t count;
} TensorList;

TensorList run_declared_tensors(const Run *run);

// ---- run_open.c

Run *run_new(const Settings *given, const RunOptions *options);

// Takes the run from its source to its key, or frees it and returns NULL. `sources` holds a
// kernel and its modules, or one saved program.
Run *run_open_sources(Run *run, const KernelSource *sources, size_t count, Diag *diag);

// ---- run_settings.c

// The names that no kernel parameter may have.
NameList reserved_names(Arena *arena);

// Resolves `given` for a kernel, and reads the run's own settings and its chip.
bool resolve_kernel_settings(Run *run, const Kernel *kernel, Diag *diag);

// Before a saved program is read: refuses the names that it cannot have.
bool screen_program_settings(const Settings *given, Diag *diag);

// Afterwards: applies the settings to it, refusing those that would need recompiling.
bool resolve_program_settings(Run *run, Diag *diag);

// ---- run_inputs.c

// Lists the tensor files of a folder, by name. `purpose` names the folder in messages.
bool list_tensor_files(const char *folder, const char *purpose, TensorFiles *files, Arena *arena,
                       Diag *diag);

// NULL if there is none.
const char *tensor_file_path(const TensorFiles *files, const char *tensor);

void warn_of_stray_files(const TensorFiles *files, TensorList tensors, const Diag *diag);

// An InputSupplier; its context is the run.
bool supply_input(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag);

// Once the tensors are known: matches files and bindings to them, and records what it found.
bool record_inputs(Run *run, Diag *diag);

// Allocates a tensor with its contents before the run: bound, read or generated.
bool load_tensor(const Run *run, const Tensor *tensor, HostTensor *contents, Diag *diag);

// Appends the names of the inputs that will be generated. Returns how many others there are.
size_t list_generated_inputs(const Run *run, Text *names);

// ---- run_values.c

// Refuses at once a --check, --golden or --outputs that could not be honoured.
bool plan_values(Run *run, Diag *diag);

// Refuses a run whose values would not fit the host.
bool check_host_memory(const Run *run, Diag *diag);

// Computes them, writes the outputs and compares. A mismatch sets run->mismatch, and is a fault.
bool compute_values(Run *run, Diag *diag);

static inline bool role_is_input(Role role)
{
    return role == ROLE_INPUT || role == ROLE_INOUT;
}

static inline bool role_is_result(Role role)
{
    return role == ROLE_OUTPUT || role == ROLE_INOUT;
}
