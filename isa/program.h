// A program is tensors, routines and tasks. It is all that the verifier and the simulator see.
#pragma once

#include "base/arith.h"
#include "base/map.h"
#include "base/memory_budget.h"
#include "base/tensor/acceptance.h"
#include "isa/chip/chip.h"
#include "isa/index_names.h"

typedef enum {
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_INOUT,
    ROLE_CONSTANT,
    ROLE_WORKSPACE,
    ROLE_COUNT
} Role;
typedef enum { CACHE_DEFAULT, CACHE_BYPASS, CACHE_PREFETCH, CACHE_POLICY_COUNT } CachePolicy;

typedef enum {
    SCHED_FIFO,
    SCHED_L2_AFFINITY,
    SCHED_FAIR,
    SCHED_L2_AFFINITY_FAIR,
    SCHED_STATIC,
    SCHED_COUNT
} Scheduler;

extern const char *const role_names[ROLE_COUNT];
extern const char *const cache_policy_names[CACHE_POLICY_COUNT];
extern const char *const scheduler_names[SCHED_COUNT];

// The user can supply or fetch such a tensor by its name.
static inline bool role_is_external(Role role)
{
    return role == ROLE_INPUT || role == ROLE_OUTPUT || role == ROLE_INOUT;
}

static inline bool role_is_read_only(Role role)
{
    return role == ROLE_INPUT || role == ROLE_CONSTANT;
}

// Outputs start as zeros; workspace starts unwritten.
typedef struct {
    const char *name;
    TensorType type;
    Role role;
    CachePolicy cache;
    InitRecipe init;
    bool shaped_program; // The compiler read this integer input, and `init` holds what it read.
    Tolerance tolerance;
    Site site;
} Tensor;

// A hand-written routine may give a name to some local bytes, for messages to use.
typedef struct {
    const char *name;
    Space space;
    int64_t address, size_bytes;
} NamedBuffer;

// A routine is straight-line code for one core. No local byte or flag outlives it.
typedef struct {
    const char *name;
    CoreKind core_kind;
    uint32_t arg_count, signal_count, instr_count, buffer_count;
    const Instr *instrs;
    const NamedBuffer *buffers;
} Routine;

typedef struct {
    uint32_t tensor;
    int64_t offset_bytes;
} Argument;

typedef struct {
    uint32_t task;
    uint32_t signal; // With 0, it waits for the task's end.
} Dependency;

// Tasks are ordered by their dependencies and windows, and within a FusedTask by its counters.
// Nothing else orders them: two tasks that follow each other on one core overlap.
typedef struct {
    uint32_t routine, label, site;
    // It never decreases along the task list. A window starts when the last has ended.
    uint32_t window;
    // It counts the cores of its kind. NO_INDEX means any, but not under SCHED_STATIC.
    uint32_t core;
    uint32_t first_arg; // Its routine's arg_count entries of Program.args start here.
    uint32_t first_dep, dep_count;
    uint32_t first_index_origin; // Its entries of Program.index_origins start here.
} Task;

// A label names related tasks, and records what the compiler did with them. Strings may be NULL.
typedef struct {
    const char *name; // Unlabelled work has "".
    // These were in effect, with `auto` resolved, as a setting would spell them.
    const char *cube_tile, *vec_tile;
    const char *options;              // They read NAME=VALUE, separated by spaces.
    bool single_buffered;             // Some buffer had no room for a second copy.
    int64_t matmul_extent[DIM_COUNT]; // Its largest product has this m, k and n, or they are zeros.
    DType matmul_dtype;
    Shape vector_extent; // Its largest vector op has this shape, or the rank is 0.
} Label;

// An undefined element that reaches an output, an index or a scalar is a fault of this kind.
#define FAULT_UNDEFINED "undefined element"

// The kernel read this integer back from the device, and what it did next depends on it. So the
// program is right only while its earlier tasks leave that value there.
typedef struct {
    uint32_t tensor;
    uint32_t before; // It is read before this window opens or, in a graph, before this instance.
    int64_t index;   // It counts elements in row-major order.
    int64_t value;
    Site site;
} ReadBack;

enum { MAX_PARALLEL_WINDOWS = 8 };

// An iteration of a parallel loop runs from its first task up to the next iteration or the end of
// its window. An AICPU stitches it alone, and opens it once the iteration `width` before it, and
// all earlier ones, have ended. That only delays tasks: their dependencies must order them anyway.
typedef struct {
    uint32_t first_task, instances;
    uint32_t width; // It is from 1 to MAX_PARALLEL_WINDOWS.
} ParallelIteration;

// A fused task is neighbours in the task list, its parts, that run side by side on different cores.
// They share cross-core counters, which start at 0 and order their instructions.
typedef struct {
    uint32_t first_task, part_count;
} FusedTask;

// These limit a program that is written by hand. Equal routines count once.
enum { MAX_PROGRAM_INSTRS = 10000000, MAX_PROGRAM_TASKS = 20000000 };

// A program owns everything that it points to, through `arena` and its vectors.
typedef struct {
    const char *name;
    Chip chip;
    Scheduler scheduler;
    bool allows_undefined;  // Reading unwritten workspace gives undefined elements, and no fault.
    bool takes_tiling_data; // Its code serves any shape, and so has more to fetch before it starts.
    VEC(Tensor) tensors;
    VEC(Routine) routines;
    VEC(Task) tasks; // Under SCHED_STATIC, each core runs its own in this order.
    VEC(Argument) args;
    VEC(Dependency) deps;
    VEC(Label) labels;
    VEC(Site) sites;
    VEC(ReadBack) read_backs; // They are in order of their windows.
    // Only a program that was compiled from a graph has these two.
    VEC(IndexName) index_names;
    VEC(IndexOrigin) index_origins;
    IndexVec window_instances; // Each window stitches so many loop instances, or 1 if absent.
    VEC(ParallelIteration) iterations; // They are in order of their tasks.
    VEC(FusedTask) fused;              // So are these.
    VEC(const char *) files;           // The sites name these.
    int64_t instr_count;               // of the routines, each counted once
    MemoryBudget budget;
    Map site_index, label_index;
    Arena arena;
} Program;

Program *program_new(const char *name, const Chip *chip, Scheduler scheduler);
void program_free(Program *program);

// These copy what they are given, strings and data included, and return its index. Equal sites and
// equal label names share one.
uint32_t program_add_tensor(Program *program, const Tensor *tensor);
uint32_t program_add_routine(Program *program, const Routine *routine);
uint32_t program_site(Program *program, Site site);
uint32_t program_label(Program *program, const char *name);

// It must be read no earlier than those that the program has.
void program_add_read_back(Program *program, ReadBack read);

// Ignores task->first_arg and first_dep, and takes task->dep_count entries of `deps`.
uint32_t program_add_task(Program *program, const Task *task, const Argument *args,
                          const Dependency *deps);

// Fails if the host could not verify and simulate what the program holds so far. Whoever builds one
// calls this after each task; it takes constant time.
bool program_fits_host(Program *program, Site site, Diag *diag);

// Does the same as if the program had so many more tasks, with so many arguments among them.
bool program_will_fit_host(Program *program, int64_t more_tasks, int64_t more_args, Site site,
                           Diag *diag);

// Tells whether an input or output may have this name, which is also that of its file and its
// settings.
bool tensor_name_is_legal(const char *name);

// Returns NO_INDEX if there is none.
uint32_t program_find_tensor(const Program *program, const char *name);

// Returns an entry of `sites`, or NO_SITE for an index past them.
Site program_site_at(const Program *program, uint32_t site);

typedef struct {
    char text[320];
} SiteCitation;

// Returns FILE:LINE, for a message that cites a second place.
SiteCitation site_citation(Site site);

// Names a task for a message: "task t12 (label 'norm', vector core 3)".
ShortText program_task_text(const Program *program, uint32_t task);

static inline const Routine *program_routine(const Program *program, const Task *task)
{
    return &program->routines.items[task->routine];
}

static inline const Argument *program_arg(const Program *program, const Task *task, uint32_t arg)
{
    return &program->args.items[task->first_arg + arg];
}

static inline const Dependency *program_dep(const Program *program, const Task *task, uint32_t dep)
{
    return &program->deps.items[task->first_dep + dep];
}
