// The values of a kernel's probes. Storing them would change the kernel's cycles, so they come from
// a second program, which is executed for its values and never timed.
#pragma once

#include "driver/run/inputs.h"
#include "frontend/lua/kernel.h"
#include "isa/analysis/rounded.h"
#include "sim/values/values.h"

// A stack is the probes of one name, as their file holds them. Several lie along a new first axis,
// each at the start of a slice as large as the largest, with zeros round it.
typedef struct {
    const char *name;
    TensorType type; // of the file
    Shape slice;
    IndexVec calls; // into the graph's probes, in program order
} ProbeStack;

// Zero-initialised, it has none. Release it with probes_free.
typedef struct {
    const Graph *graph;
    VEC(ProbeStack) stacks; // in the order of their first calls
    VEC(const char *) names;

    // These last from probes_compile to probes_end.
    Program *program;
    IndexVec tensors; // by call: the program's tensor that holds it, or NO_INDEX if it is empty
    ValuesReport report;
    HostTensors contents;
    RoundedElements rounded; // A comparison fills this if it needs to.
} Probes;

// Borrows the graph.
void probes_list(Probes *probes, const Graph *graph);

static inline NameList probe_names(const Probes *probes)
{
    return (NameList){probes->names.items, probes->names.count};
}

// Traces the run's `texts` again, for its `request` but with every probe stored, and compiles that.
bool probes_compile(Probes *probes, const KernelSources *texts, const BuildRequest *request,
                    const Setup *setup, Diag *diag);

// A probe may hold undefined elements, which get a notice.
bool probes_execute(Probes *probes, const Inputs *inputs, const ValuesOptions *options, Diag *diag);

// Sets the elements of `part` that are undefined in the program's `tensor`, whose type it has.
void probe_set_undefined(const Probes *probes, uint32_t tensor, HostTensor *part, Number value);

// Allocates `stacked` and fills it. A stack whose calls are all empty has no elements.
bool probes_stack(const Probes *probes, const ProbeStack *stack, HostTensor *stacked, Diag *diag);

typedef struct {
    const char *name;
    HostTensor contents;
} ProbeValue;

typedef VEC(ProbeValue) ProbeValues;

// Appends each stack that has elements. Free the list whether or not this succeeds.
bool probes_gather(const Probes *probes, ProbeValues *values, Diag *diag);
void probe_values_free(ProbeValues *values);

// Copies the part of `stacked` that belongs to the stack's call number `ordinal` into `part`, which
// has that call's type.
void probe_unstack(const ProbeStack *stack, size_t ordinal, const HostTensor *stacked,
                   HostTensor *part);

// Frees the second program and its values.
void probes_end(Probes *probes);

void probes_free(Probes *probes);
