// What a kernel is traced for.
#pragma once

#include "base/settings.h"
#include "frontend/graph/graph.h"

// Fills `contents` (see host_tensor_alloc) if the user supplied this integer input, and leaves it
// alone if it is to be generated. The builder frees it. Returns false on an error.
typedef bool InputSupplier(void *context, const Tensor *tensor, HostTensor *contents, Diag *diag);

// A sweep or a tune of a PyPTO kernel keeps to what PyPTO can express. A tune also labels every op
// by its tile call, since those calls are what it turns.
typedef enum { AIM_RUN, AIM_SWEEP, AIM_TUNE } Aim;

typedef enum { ELEMENT_WRITTEN, ELEMENT_UNWRITTEN, ELEMENT_UNDEFINED } ElementState;

// A snapshot holds a tensor as a graph leaves it, and owns what it points to.
typedef struct {
    HostTensor contents;
    uint8_t *states; // Each element has an ElementState, in row-major order.
    char *origin;    // It says where the first undefined element arose, if there is one.
} Snapshot;

// Compiles and runs a graph for one of its tensors. The caller frees the snapshot in any case.
typedef bool GraphRunner(void *context, const Graph *graph, uint32_t tensor, Snapshot *snapshot,
                         Diag *diag);

// The builder borrows all of it until the build ends.
typedef struct {
    const Chip *chip;
    const Settings *settings; // for cube_tile, vec_tile, opt.*, cache.* and tol.*; may be NULL
    Scheduler scheduler;      // of a hand-scheduled program
    uint64_t seed;
    Aim aim;
    bool timing_only;      // functions that fill float tensors are not called: those hold zeros
    const Map *fills;      // It names float tensors whose functions are called even so, or is NULL.
    bool keep_probes;      // each probe is stored in an output of its own
    InputSupplier *supply; // may be NULL
    void *supply_context;
    GraphRunner *run_graph; // Without it, `at` cannot read what is computed.
    void *run_context;
    Text *log; // if not NULL, it receives every call, as log.h describes
} BuildRequest;
