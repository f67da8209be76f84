// What the evaluator's files share.
//
// A node that computes is kept as a row-major array until its last use. A node that only names
// elements is not kept at all: whoever wants its elements follows it down to where they lie.
#pragma once

#include "frontend/eval/event.h"
#include "frontend/graph/graph.h"

// Work is handed to threads, and converted between types, this many elements at a time.
enum { EVAL_CHUNK = 1024, EVAL_SHARE = 32 * EVAL_CHUNK };

// Elements, and for workspace a flag each that says whether it was ever written.
typedef struct {
    HostTensor values;
    uint8_t *written; // row-major; NULL if all were, or if those that were not may be read as zeros
    const Node *overflow; // It computed some of the infinities here; NULL if all were given.
} Array;

typedef struct {
    const Graph *graph;
    int32_t jobs;
    Array *tensors; // as they are at this point of the program
    Array *nodes;   // with NULL bytes where the node is not kept
} Evaluator;

static inline const Node *eval_node(const Evaluator *evaluator, NodeId id)
{
    return &evaluator->graph->nodes.items[id];
}

// Consecutive elements that lie together, in a node that is kept or is a read.
typedef struct {
    NodeId node;
    int64_t first, count; // row-major, in that node
    int64_t repeats;      // above 1 only for a single element
    const Array *array;   // where they lie
    int64_t array_first;
} Span;

typedef void SpanVisitor(void *context, const Span *span);

// Visits, in order, the spans that hold `count` elements of a node from row-major index `first`.
void eval_visit(const Evaluator *evaluator, NodeId id, int64_t first, int64_t count,
                SpanVisitor *visit, void *context);

// Copies such elements, in the node's dtype, as if it had been broadcast to `shape`.
void eval_fetch(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                int64_t count, void *elements);

// The same, converted. Floats are for the float dtypes and int8.
void eval_fetch_floats(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                       int64_t count, float *values);
void eval_fetch_numbers(const Evaluator *evaluator, NodeId id, const Shape *shape, int64_t first,
                        int64_t count, Number *values);

// Returns the row-major index in `outer` of element `index` of the box at `offset`.
int64_t index_in_outer(const Shape *box, const int64_t *offset, const Shape *outer, int64_t index);

// Each fills `result` with the node's elements. `wrapped` counts the casts that lost high bits.
void eval_elementwise(const Evaluator *evaluator, const Node *node, uint8_t *result,
                      EvalEvent *wrapped);
void eval_reduce(const Evaluator *evaluator, const Node *node, uint8_t *result);
void eval_transpose(const Evaluator *evaluator, const Node *node, uint8_t *result);
void eval_lines(const Evaluator *evaluator, const Node *node, uint8_t *result);
void eval_compact(const Evaluator *evaluator, const Node *node, uint8_t *result);
void eval_matmul(const Evaluator *evaluator, const Node *node, uint8_t *result);

// Does the same for an index_select, a gather or a scatter_elements, any of which may fault.
bool eval_indexed(const Evaluator *evaluator, const Node *node, uint8_t *result, Diag *diag);

// Replaces an element with an update, or with their sum or product, as `op` says. A float is
// rounded to the dtype, and an integer wraps.
void eval_combine(Opcode op, DType dtype, uint8_t *element, const uint8_t *update);

// Returns the places, along an axis of this length, that the node's indices name; those to be
// skipped are negative. One out of range is a fault, and gives NULL. Release them with free().
int64_t *eval_indices(const Evaluator *evaluator, const Node *node, int64_t length, Diag *diag);

// Using an element of workspace that was never written is a fault. The first function passes over
// data that indices choose from, and the second is for the parts that they do choose.
bool eval_check_inputs_written(const Evaluator *evaluator, const Node *node, Diag *diag);
bool eval_check_part_written(const Evaluator *evaluator, const Node *node, NodeId input,
                             int64_t first, int64_t count, Diag *diag);
bool eval_report_unwritten(const Evaluator *evaluator, const Node *user, const char *action,
                           uint32_t tensor_index, int64_t index, Diag *diag);

// Fills in everything but the event's count and value.
void eval_place_event(const Node *node, EvalEvent *event);

// Looks at a node that has just run, unless `event` already tells of an earlier one.
void eval_watch_non_finite(const Evaluator *evaluator, NodeId id, EvalEvent *event);

// Gives `overflow` for the array of a node that has just run. `may_be_infinite` tells whether
// eval_watch_non_finite has found anything yet.
const Node *eval_find_overflow(const Evaluator *evaluator, NodeId id, bool may_be_infinite);

// Returns a node that computed some infinity among the elements of an earlier one, or NULL.
const Node *eval_overflow_in(const Evaluator *evaluator, NodeId id);

// Returns a graph with the same values at the same node numbers. Its nodes are in `arena`, and it
// borrows all else.
Graph eval_shorten_chains(const Graph *graph, Arena *arena);

// This says when a node's array exists.
typedef struct {
    bool kept;
    NodeId last_use;             // itself, if nothing uses it
    NodeId first_freed, sibling; // the kept nodes whose last use is this one, as a linked list
} Lifetime;

// Returns one for each node. Release them with free().
Lifetime *eval_lifetimes(const Graph *graph);
