// A sequence is launches of operators that follow one another on one chip, such as a step of a
// model. It comes with an *outline*: a program without tasks, whose tensors are the buffers that
// the launches share, and whose labels are the sequence's operators.
#pragma once

#include "base/settings.h"
#include "isa/cost/collective.h"
#include "isa/program.h"

// An operator is a bundled kernel with its settings, or a collective. It may be launched often.
typedef struct {
    const char *name;
    Settings settings;     // They hold `kernel`, unless it is a collective.
    Collective collective; // Its `ranks` is 0 for a kernel.
    bool is_timed;         // Otherwise it only prepares values, as loading a checkpoint does.
} Operator;

// One of the launched kernel's tensors lies in a buffer, in row-major order.
typedef struct {
    const char *tensor;
    uint32_t buffer; // It indexes the outline's tensors.
    int64_t offset_bytes;
} Placement;

typedef struct {
    uint32_t op;
    uint32_t layer; // It is NO_INDEX outside the layers.
    uint32_t first_placement, placement_count;
    Site site;
} Launch;

enum { MAX_LAUNCHES = 1000000 };

// It owns everything that it points to. Zero-initialise it.
typedef struct {
    VEC(Operator) operators; // They follow the outline's labels.
    VEC(Launch) launches;
    VEC(Placement) placements;
    int64_t tokens, weight_bytes, cache_bytes;
    bool simulates_all_layers;
    Settings settled; // The parameters that were `auto` came to these values.
    Map operator_index;
    Arena arena;
} Sequence;

static inline bool operator_is_collective(const Operator *op)
{
    return op->collective.ranks > 0;
}

// Appends a launch of `op`, which it copies unless it has an equal one. The launch takes the
// placements that were pushed since the last launch.
void sequence_add_launch(Sequence *sequence, Program *outline, const Operator *op, uint32_t layer,
                         Site site);

// Returns NULL if the launch does not place that tensor.
const Placement *launch_find_placement(const Sequence *sequence, const Launch *launch,
                                       const char *tensor);

// Checks the launch's placements against the tensors of its compiled kernel.
bool launch_check_placements(const Sequence *sequence, const Launch *launch, const Program *outline,
                             const Program *program, Diag *diag);

// Records in `diag` the error that `cause` holds, as one of this launch.
void blame_launch(const Sequence *sequence, const Launch *launch, const Diag *cause, Diag *diag);

void sequence_free(Sequence *sequence);
