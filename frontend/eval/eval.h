// The naive evaluator behind --check: it runs the untiled graph, one whole op at a time.
//
// It shares number formats with the simulator and nothing else, so it catches faults in lowering
// and execution. It cannot catch a kernel whose mathematics is wrong.
#pragma once

#include "frontend/eval/event.h"
#include "frontend/graph/graph.h"

// What an output or in-place tensor should hold after the run.
typedef struct {
    HostTensor contents;  // in device order
    uint8_t *row_written; // per row, a row being one run along the last axis, in row-major order
    bool has_overflow; // Some infinity in it was computed, and is none that the kernel was given.
    Site overflow_site;
} ExpectedTensor;

typedef struct {
    size_t tensor_count;
    ExpectedTensor *tensors; // as the graph's; zeroed but for outputs and in-place tensors
    EvalEvent non_finite;    // a NaN or an infinity was computed, or read from an input
    EvalEvent wrapped;       // a cast to an integer kept only the low bits
} Evaluation;

// `initial` has an entry for each of the graph's tensors, and is left unchanged. Those of inputs,
// in-place tensors and constants hold their contents before the run; the others are ignored.
// Reading workspace that was never written is a fault, unless the graph allows undefined elements,
// which are then zeros. The result does not depend on `jobs`.
// Free the evaluation whether or not this succeeds.
bool evaluate_graph(const Graph *graph, const HostTensor *initial, int32_t jobs,
                    Evaluation *evaluation, Diag *diag);

void evaluation_free(Evaluation *evaluation);

// The most host memory that evaluate_graph holds at once, `initial` aside.
int64_t evaluation_peak_bytes(const Graph *graph);
