// libcubesim: simulate kernels for Ascend-style NPUs from C. docs/library.md has an example.
//
// Handles share nothing, so each thread may use its own. Names of settings, metrics, dtypes and ops
// are those of the command line and the kernel language. Strings are copied unless stated.
#ifndef CUBESIM_H
#define CUBESIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// As the command line's exit statuses.
typedef enum {
    CUBESIM_OK = 0,
    CUBESIM_FAULT = 1,   // the kernel is wrong: a mismatch, a race, a deadlock, a bad access
    CUBESIM_INVALID = 2, // the request is: an unknown name, a tile that cannot fit, a limit
} CubesimStatus;

const char *cubesim_version(void);

// Extents or offsets.
typedef struct {
    int32_t rank;
    int64_t extent[6];
} CubesimShape;

#define CUBESIM_SHAPE(...) \
    ((CubesimShape){(int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

// ---- A kernel, its settings and inputs, and its latest run

typedef struct Cubesim Cubesim;

Cubesim *cubesim_new(void);
void cubesim_free(Cubesim *sim);

// Why the latest call that gave a status failed, or "". Valid until the next such call.
const char *cubesim_error(const Cubesim *sim);

// Receives warnings, which are otherwise dropped; possibly on another thread.
void cubesim_on_notice(Cubesim *sim, void (*notice)(void *context, const char *text),
                       void *context);

// Names the store in which run:ID is looked up; NULL, the default, for cubesim.db.
void cubesim_set_store(Cubesim *sim, const char *store_path);

// Takes a bundled kernel's name, a .lua, .casm or .calls file, or run:ID for a stored run, whose
// settings and inputs are then the defaults.
CubesimStatus cubesim_load(Cubesim *sim, const char *kernel);

// As -D NAME=VALUE; a NULL value takes the setting back. Settings are checked by cubesim_run.
void cubesim_set(Cubesim *sim, const char *name, const char *value);

// Host threads; 0, the default, for all.
void cubesim_set_jobs(Cubesim *sim, unsigned jobs);

// Supplies an input or an in-place tensor: row-major, in its dtype, whatever its device layout.
// `data` is borrowed, read by each run and never written; NULL takes the binding back.
void cubesim_bind(Cubesim *sim, const char *tensor, const void *data, size_t size_bytes);

// Does the same for an array whose dtype and shape the run is to check. `dtype` may also be spelled
// as in NumPy, and fp32 is rounded for a bf16 tensor. Where it can, a run reads such an input where
// it lies, so cubesim_read may not give it back.
void cubesim_bind_array(Cubesim *sim, const char *tensor, const void *data, const char *dtype,
                        CubesimShape shape);

// Sets the command line that is stored with each run, for the record.
void cubesim_set_command(Cubesim *sim, const char *command);

// While this is set, a run, launch or sweep soon fails as "interrupted". Unlike the other
// functions, it may be called while another thread uses the handle.
void cubesim_set_cancelled(Cubesim *sim, bool is_cancelled);

enum {
    CUBESIM_TIMING_ONLY = 1,
    CUBESIM_CHECK = 2,
    CUBESIM_TIMELINE = 4,
    CUBESIM_PROBES = 8,  // computes the kernel's probes too, for cubesim_read
    CUBESIM_ADVISE = 16, // simulates the verdict's suggestions too; only cubesim_run heeds it
    CUBESIM_STRICT = 32, // makes a fault of any instruction that the chip lacks
};

// Compiles, verifies and simulates. `flags` is 0 or a sum of the above.
CubesimStatus cubesim_run(Cubesim *sim, unsigned flags);

// A metric of the latest run, which must have succeeded. It is NaN where it means nothing; `check`
// is 1 for a pass.
CubesimStatus cubesim_metric(Cubesim *sim, const char *name, double *value);

// The metrics' names in order, then NULL.
const char *cubesim_metric_name(size_t index);

// Explains the latest run's time, as its summary does. `bound` receives one word, such as "hbm",
// and `text` some lines with the reason and what to try; either may be NULL. Both last until the
// next call of this function.
CubesimStatus cubesim_verdict(Cubesim *sim, const char **bound, const char **text);

// The strings last until the next run, and are spelled as cubesim_tensor takes them.
typedef struct {
    const char *name, *role, *dtype, *layout;
    CubesimShape shape;
} CubesimTensorInfo;

// Describes the latest run's tensors: the kernel's in the order of their declaration, then the
// compiler's workspace. Returns false past the last one, or if there is no run.
bool cubesim_tensor_info(const Cubesim *sim, size_t index, CubesimTensorInfo *info);

// Does the same for the probes that the latest run computed. Those of one name are stacked along a
// new first axis, and their role is "probe".
bool cubesim_probe_info(const Cubesim *sim, size_t index, CubesimTensorInfo *info);

// Copies out a tensor as the latest run left it, or a probe: row-major, in its dtype.
CubesimStatus cubesim_read(Cubesim *sim, const char *tensor, void *data, size_t size_bytes);

// Adds the latest run to a store, for `cubesim report`, and sets the `run_id` metric.
CubesimStatus cubesim_save(Cubesim *sim, const char *store_path);

// Runs the loaded kernel as `cubesim sweep` does, with commas between a setting's alternatives. It
// takes the place of the latest run, and is kept in memory if `store_path` is NULL. A configuration
// that fails keeps its row, and does not fail the sweep. Unlike the command, it also tries settings
// that PyPTO cannot express.
CubesimStatus cubesim_sweep(Cubesim *sim, unsigned flags, const char *store_path);

typedef enum {
    CUBESIM_REPORT_JSON,    // a run's metrics, or a line for each row of a sweep
    CUBESIM_REPORT_SUMMARY, // what the command line prints
    CUBESIM_REPORT_HTML,    // a page that needs no network
    CUBESIM_REPORT_VERDICT, // These two are what cubesim_verdict gives, and a sweep has neither.
    CUBESIM_REPORT_BOUND,
} CubesimReport;

// Reports on a run in the store that cubesim_set_store names or, if `run_id` is 0, on the latest
// run or sweep. `text` lasts until the next call of this function.
CubesimStatus cubesim_report(Cubesim *sim, int64_t run_id, CubesimReport report, const char **text);

// Writes such a run's tasks, and its instructions if it kept them, as a trace for Perfetto.
CubesimStatus cubesim_write_trace(Cubesim *sim, int64_t run_id, const char *path);

// Writes its tasks in the form of PyPTO's merged_swimlane.json.
CubesimStatus cubesim_write_swimlane(Cubesim *sim, int64_t run_id, const char *path);

// ---- Launching kernels one after another
//
// A device keeps its addresses and L2 from one launch to the next, and compiles equal kernels once.
// It serves one thread at a time, and has the chip of its first launch.

typedef struct CubesimDevice CubesimDevice;

CubesimDevice *cubesim_device_new(void);
void cubesim_device_free(CubesimDevice *device);

// Host memory that stands for device memory. Buffers in one block share its address on the device,
// and so its lines in L2, until the block is released or the host changes their contents.
typedef struct {
    const char *tensor; // an input or an in-place tensor
    void *data;         // row-major, in the tensor's dtype
    size_t size_bytes;
    const void *block; // the allocation that holds `data`; with NULL, nothing of it is kept
    size_t block_bytes;
    bool is_read_only; // then a kernel that would change it is refused
} CubesimBuffer;

// Runs the kernel on the device, with `buffers` in place of what is bound, and writes the in-place
// tensors back to them. A launch that fails changes no buffer. With the setting `l2`, it shares
// nothing with other launches. cubesim_save keeps the tasks of a program's first two launches.
CubesimStatus cubesim_launch(Cubesim *sim, CubesimDevice *device, const CubesimBuffer *buffers,
                             size_t count, unsigned flags);

// Tells the device that the host has freed a block, or filled it anew.
void cubesim_device_release(CubesimDevice *device, const void *block);

// ---- Kernels written in C
//
// After an error every call below does nothing, and cubesim_run reports that first error. A saved
// run keeps the calls, so the command line can repeat, sweep and tune it as run:ID.

typedef struct CubesimGraph CubesimGraph;

// A tensor, a number or an op's result, within one call of a CubesimBuild. 0 is none.
typedef uint32_t CubesimValue;

typedef void CubesimBuild(CubesimGraph *graph, void *context);

// In place of cubesim_load. Every run calls `build` anew, so that settings apply to it.
void cubesim_define(Cubesim *sim, const char *name, CubesimBuild *build, void *context);

// These two record a kernel once, with no callback. Between them the graph takes calls, and its
// `at` reads what is bound. cubesim_end frees the graph, and makes its calls the handle's kernel,
// which each run replays under its own settings. cubesim_begin gives NULL if a setting is wrong.
CubesimGraph *cubesim_begin(Cubesim *sim, const char *name);
CubesimStatus cubesim_end(Cubesim *sim);

// Stores the text of a file that the recorded kernel's sites name, so that reports can quote it.
void cubesim_attach(Cubesim *sim, const char *file, const char *text);

// Tells whether the recorded kernel has the label or tensor that a setting is for. That holds of
// any setting which is for neither.
bool cubesim_setting_fits(const Cubesim *sim, const char *name, const char *value);

// Sets the place that messages and reports cite for the calls that follow.
void cubesim_site(CubesimGraph *graph, const char *file, uint32_t line);
#define CUBESIM_HERE(graph) cubesim_site(graph, __FILE__, __LINE__)

// Gives the graph's first error, or NULL while it has none.
const char *cubesim_graph_error(const CubesimGraph *graph);

// Refuses the request with the kernel's own message, as Lua's `error` does.
void cubesim_fail(CubesimGraph *graph, const char *message);

typedef struct {
    const char *dtype; // NULL for a number
    CubesimShape shape;
    CubesimShape valid; // the leading part that holds data
} CubesimType;

CubesimType cubesim_type(CubesimGraph *graph, CubesimValue x);

// ---- Any op of the kernel language, by name

typedef enum {
    CUBESIM_ARG_NONE, // left out
    CUBESIM_ARG_VALUE,
    CUBESIM_ARG_INTEGER, // also true and false
    CUBESIM_ARG_REAL,
    CUBESIM_ARG_TEXT, // a name, a dtype, a tile or "auto"; for `init`, "uniform:-1:1" or "normal:2"
    CUBESIM_ARG_SHAPE,  // any list of integers
    CUBESIM_ARG_VALUES, // `array` holds `count` CubesimValues
    CUBESIM_ARG_DATA,   // `array` holds a tensor's `count` bytes, row-major
} CubesimArgKind;

typedef struct {
    CubesimArgKind kind;
    const char *name; // NULL to go by position; what Lua takes in a table of options goes by name
    union {
        CubesimValue value;
        int64_t integer;
        double real;
        const char *text;
        CubesimShape shape;
        struct {
            const void *items;
            size_t count;
        } array;
    } as;
} CubesimArg;

#define CUBESIM_NONE ((CubesimArg){CUBESIM_ARG_NONE, NULL, {0}})
#define CUBESIM_VALUE(x) ((CubesimArg){CUBESIM_ARG_VALUE, NULL, {.value = (x)}})
#define CUBESIM_INTEGER(x) ((CubesimArg){CUBESIM_ARG_INTEGER, NULL, {.integer = (x)}})
#define CUBESIM_REAL(x) ((CubesimArg){CUBESIM_ARG_REAL, NULL, {.real = (x)}})
#define CUBESIM_TEXT(x) ((CubesimArg){CUBESIM_ARG_TEXT, NULL, {.text = (x)}})
#define CUBESIM_EXTENTS(x) ((CubesimArg){CUBESIM_ARG_SHAPE, NULL, {.shape = (x)}})
#define CUBESIM_LIST(...) CUBESIM_EXTENTS(CUBESIM_SHAPE(__VA_ARGS__))
#define CUBESIM_VALUES(items, count) \
    ((CubesimArg){CUBESIM_ARG_VALUES, NULL, {.array = {items, count}}})
#define CUBESIM_DATA(bytes, count) ((CubesimArg){CUBESIM_ARG_DATA, NULL, {.array = {bytes, count}}})

// Gives the argument with that name.
CubesimArg cubesim_named(const char *name, CubesimArg arg);

enum { CUBESIM_MAX_RESULTS = 2 };

// Calls an op with the arguments that docs/kernels.md gives it. Returns its first result if that
// is a value, and otherwise 0. `results` is NULL, or has room for CUBESIM_MAX_RESULTS.
CubesimValue cubesim_call(CubesimGraph *graph, const char *op, const CubesimArg *args, size_t count,
                          CubesimArg *results);

// As in CUBESIM_CALL(graph, "sum", CUBESIM_VALUE(x), CUBESIM_INTEGER(0)).
#define CUBESIM_CALL(graph, op, ...)                           \
    cubesim_call(graph, op, (const CubesimArg[]){__VA_ARGS__}, \
                 sizeof((const CubesimArg[]){__VA_ARGS__}) / sizeof(CubesimArg), NULL)

typedef struct {
    CubesimArg arg;
    CubesimType type; // of a value, and otherwise zeros
} CubesimResult;

// Does the work of cubesim_site, cubesim_call and cubesim_type at once, for languages in which a
// call to C is dear. Returns how many `results` there are, or -1 if the graph has an error.
int cubesim_call_at(CubesimGraph *graph, const char *file, uint32_t line, const char *op,
                    const CubesimArg *args, size_t count, CubesimResult *results);

// Gives the ops' names in order, then NULL.
const char *cubesim_op_name(size_t index);

// ---- Shorthand for the common ops

// `role` is input, output, inout or workspace. `layout` is nz, pa_nz, or NULL for row-major.
CubesimValue cubesim_tensor(CubesimGraph *graph, const char *role, const char *name,
                            const char *dtype, CubesimShape shape, const char *layout);
CubesimValue cubesim_number(CubesimGraph *graph, double number);
CubesimValue cubesim_full(CubesimGraph *graph, CubesimShape shape, double number,
                          const char *dtype);
CubesimValue cubesim_arange(CubesimGraph *graph, int64_t count, const char *dtype);

// An element of an integer input, while the graph is built.
int64_t cubesim_at(CubesimGraph *graph, CubesimValue x, CubesimShape index);

// A `valid` of rank 0 means all that lies inside `x`.
CubesimValue cubesim_view(CubesimGraph *graph, CubesimValue x, CubesimShape shape,
                          CubesimShape offsets, CubesimShape valid);
CubesimValue cubesim_reshape(CubesimGraph *graph, CubesimValue x, CubesimShape shape);
CubesimValue cubesim_expand(CubesimGraph *graph, CubesimValue x, CubesimShape shape);
CubesimValue cubesim_transpose(CubesimGraph *graph, CubesimValue x, int axis, int other_axis);
CubesimValue cubesim_cat(CubesimGraph *graph, const CubesimValue *parts, size_t count, int axis);

// `op` is spelled as in the kernel language: "exp"; "+", "maximum", "lt"; "sum".
CubesimValue cubesim_unary(CubesimGraph *graph, const char *op, CubesimValue x);
CubesimValue cubesim_binary(CubesimGraph *graph, const char *op, CubesimValue a, CubesimValue b);
CubesimValue cubesim_reduce(CubesimGraph *graph, const char *op, CubesimValue x, int axis);
CubesimValue cubesim_where(CubesimGraph *graph, CubesimValue condition, CubesimValue a,
                           CubesimValue b);

// `mode` may be NULL.
CubesimValue cubesim_cast(CubesimGraph *graph, CubesimValue x, const char *dtype, const char *mode,
                          bool saturate);

// Zero-initialised, it is a plain product with split K and swizzle left to the compiler.
typedef struct {
    bool trans_a, trans_b, relu;
    CubesimValue bias, scale;
    int64_t split_k, swizzle;
} CubesimMatmul;

// `options` may be NULL.
CubesimValue cubesim_matmul(CubesimGraph *graph, CubesimValue a, CubesimValue b,
                            const char *out_dtype, const CubesimMatmul *options);

void cubesim_assemble(CubesimGraph *graph, CubesimValue x, CubesimShape offsets, CubesimValue dest,
                      bool atomic_add);
void cubesim_scatter(CubesimGraph *graph, CubesimValue cache, CubesimValue index,
                     CubesimValue source);

// Calls `body` for from, from + step, ... below `to`; each iteration is one instance.
typedef void CubesimLoopBody(CubesimGraph *graph, int64_t index, void *context);
void cubesim_loop(CubesimGraph *graph, int64_t from, int64_t to, int64_t step,
                  CubesimLoopBody *body, void *context);

// Zero-initialised, it makes every iteration an instance.
typedef struct {
    CubesimShape unroll; // the factors
    int64_t group;
    bool sets_depth; // otherwise the enclosing loop's depth holds
    int64_t depth;
    bool drain, parallel;
} CubesimLoop;

// The same loop without a callback, and with options, which may be NULL:
//     int64_t i, loop = cubesim_loop_begin(graph, 0, n, 1, NULL);
//     while (cubesim_loop_next(graph, loop, &i)) { ... }
// Only a loop that is left early needs cubesim_loop_end.
int64_t cubesim_loop_begin(CubesimGraph *graph, int64_t from, int64_t to, int64_t step,
                           const CubesimLoop *options);
bool cubesim_loop_next(CubesimGraph *graph, int64_t loop, int64_t *index);
void cubesim_loop_end(CubesimGraph *graph, int64_t loop);

void cubesim_submit(CubesimGraph *graph);

// Sticky, as in the kernel language. Tiles are spelled as settings are: "128x64x256", "auto".
void cubesim_label(CubesimGraph *graph, const char *label);
void cubesim_cube_tile(CubesimGraph *graph, const char *tile);
void cubesim_vec_tile(CubesimGraph *graph, const char *tile);
void cubesim_option(CubesimGraph *graph, const char *name, int64_t value);
// The connected ops that follow form one subgraph, until an id of -1. cubesim_call takes "scope"
// with `merge_parallel` and `merge_outside` too.
void cubesim_scope(CubesimGraph *graph, int64_t id);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
