// The builder's state, which the rules of the ops share.
#pragma once

#include "base/memory_budget.h"
#include "frontend/graph/call.h"
#include "frontend/graph/coordinates.h"
#include "frontend/graph/overrides.h"
#include "frontend/graph/request.h"

#include <inttypes.h>

// No value may have more elements, so that sizes and offsets can be added and scaled freely.
#define MAX_VALUE_ELEMENTS (INT64_C(1) << 48)

enum {
    MAX_GRAPH_NODES = 5000000,
    MAX_GRAPH_TENSORS = 1000000,
    MAX_NAME_BYTES = 120,
    MAX_TABLE_BYTES = GIB,
};

typedef struct {
    void *data;            // what Tensor.init.data points to, if the builder may fill it
    NodeId first_write;    // NO_INDEX until it is written
    NodeId last_write;     // 0 until then
    bool adopted;          // complete as it came from a hand-scheduled program
    bool is_argument;      // It is an inout until the trace ends, and stays one if it was written.
    bool is_read_back;     // `at` has read what the kernel wrote in it.
    bool has_eps, has_tol; // stated by the kernel
} TensorState;

typedef struct {
    Option option;
    const char *label;
    int64_t value;
} MergeEntry;

// Records an element that `at` read.
typedef struct {
    uint32_t tensor; // NO_INDEX for none
    int64_t index, value;
} IntegerRead;

// A loop that has been opened, and has not ended.
typedef struct {
    int64_t serial;
    const char *place;                 // by which `unroll` names it, or NULL
    int64_t unroll[MAX_LIST_INTEGERS]; // iterations per instance; unused entries are 0
    int64_t group;                     // iterations per core group, or 0 for no `group` loop
    int64_t depth;                     // negative if the enclosing loop's holds
    bool drains, is_parallel;
    int64_t next, step;
    uint64_t remaining;
    int64_t in_instance, left_in_instance, left_in_group;
    bool has_started;
    size_t nesting; // how many loops lie round it
    uint32_t outer_depth;
    bool outer_in_group;
} OpenLoop;

typedef enum {
    WARNING_OVERFLOW,
    WARNING_IDLE_ROUNDING,
    WARNING_SHRINKING_TOTAL,
    WARNING_CLIPPED_STORE,
    WARNING_PAST_TABLE,
    WARNING_INVERTED_COUNT,
    WARNING_STALE_VIEW,
    WARNING_PARTIAL_ROWS
} Warning;

// Tells where each part of the stated tuning was set.
typedef struct {
    Site cube_tile, vec_tile, option[OPTION_COUNT];
} Origins;

// Holds what pypto.c keeps for a kernel that follows PyPTO's rules.
typedef struct {
    bool is_followed;
    const Tuning *tunings[CORE_KIND_COUNT][MAX_RANK + 1]; // by an op's rank; NULL until needed
    Map control_index;
} PyptoState;

// read_back.c keeps this for each tensor.
typedef struct {
    NodeId end_of_writes; // No node from this one on writes it.
    Snapshot snapshot;    // It is empty unless it is current.
    bool is_patched;      // The snapshot has taken in a store since it was last read.
} ReadBackTensor;

// This is the state of `at` of computed values.
typedef struct {
    VEC(ReadBackTensor) tensors;
    NodeId scanned;       // The nodes before this one are reflected in `tensors`.
    IndexVec barriers;    // The graph had so many nodes at each read-back.
    Map stored_nodes;     // It gives the tensor that a node was stored in, to be read.
    uint32_t last_before; // The latest barrier comes before this instance.
    int64_t runs, nodes_run;
} ReadBackState;

struct Builder {
    Graph *graph;
    BuildRequest request;
    Diag *diag;
    MemoryBudget budget;
    const OpInfo *op; // of the call in progress, which messages name
    Site site, logged_site;
    uint32_t value_count; // that calls have given
    Map string_index;
    VEC(const char *) strings;
    VEC(Override) overrides;

    VEC(TensorState) tensors;
    Map tensor_index;
    int64_t resident_bytes, table_bytes;
    IntegerRead last_read;
    ReadBackState read_back;
    uint32_t warned; // a bit for each Warning given

    Tuning stated;
    Origins origins;
    bool splits_k; // the stated cube tile asks for it
    PyptoState pypto;
    VEC(MergeEntry) merge_entries;
    const Tuning *tuning; // `stated` with everything applied; NULL when stale
    VEC(const Tuning *) tunings;
    Map tuning_index;
    VEC(const char *) labels;
    Map label_index;

    // The next node that computes starts an instance if `instance_ended`, and a group if
    // `group_ended`. So an iteration that only takes views costs no place in a stitch window.
    bool instance_ended, group_ended, in_group, submitted;
    uint32_t group_count, depth, drain_count;
    uint32_t parallel_count; // So many iterations of `parallel` loops have started.
    bool in_parallel;
    VEC(OpenLoop) loops;    // oldest first
    VEC(int64_t) iteration; // the index of each loop that is under way, outermost first
    int64_t loop_count;
    VEC(const char *) loop_places;

    Map probe_index; // the first probe of each name
    uint32_t probe_tensor_count;
};

static inline bool builder_ok(const Builder *builder)
{
    return diag_ok(builder->diag);
}

// Records an error at the current site. It is false.
#define BUILDER_FAIL(builder, ...) diag_invalid((builder)->diag, (builder)->site, __VA_ARGS__)
// Does the same in a function that returns a Value.
#define BUILDER_REFUSE(builder, ...) (BUILDER_FAIL(builder, __VA_ARGS__), NO_VALUE)
