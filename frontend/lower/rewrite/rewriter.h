// Builds a new dataflow from a list of nodes, one at a time. A pass uses it like this:
//
//     Rewriter rw = rewriter_of(flow, arena);
//     while (rewriter_next(&rw))
//         rewriter_replace(&rw, add_node(&rw, &rw.original));
//     return rewriter_finish(&rw);
#pragma once

#include "frontend/lower/dataflow.h"

typedef struct {
    Dataflow flow;     // This is the new one, so far.
    NodeId old_id;     // The node being rewritten had this number.
    Node original;     // This is that node, with the new numbers of its inputs.
    uint32_t segment;  // New nodes go into this segment, which starts as the original's.
    NodeId *new_id_of; // Each earlier old node was replaced by this one.
    Arena *arena;      // Whatever a new node points to goes here.

    // Only rewriter.c uses the rest.
    const Node *old_nodes;
    const uint32_t *old_segments;
    size_t old_count;
    IndexVec inputs;
    const Tuning *tiled, *untiled; // The second is the first without its vector tile.
} Rewriter;

// The new nodes' inputs and tunings go into `arena`. A graph's nodes all start in segment 0.
Rewriter rewriter_of(const Dataflow *flow, Arena *arena);
Rewriter rewriter_of_graph(const Graph *graph, Arena *arena);

// Steps to the next node. It returns false after the last.
bool rewriter_next(Rewriter *rw);

// Makes later nodes use `id` in place of the original. A node that is not replaced is dropped.
void rewriter_replace(Rewriter *rw, NodeId id);

Dataflow rewriter_finish(Rewriter *rw);

// Returns a node with the original's place in the kernel, and the dtype and extent of `like`.
Node derived_node(const Rewriter *rw, NodeKind kind, NodeId like, const NodeId *inputs,
                  uint32_t input_count);

// Returns a cast that rounds to nearest, and saturates if its result is an integer.
Node derived_cast(const Rewriter *rw, const NodeId *input, DType dtype);

// These append a node and return its number. They move the nodes, so `node` must not be one of
// them.
NodeId add_node(Rewriter *rw, const Node *node);
NodeId add_scalar(Rewriter *rw, DType dtype, Number value);

// These give the node `auto` vector tiles, because the kernel did not choose its tile with the
// compiler's own ops in mind.
NodeId add_untiled(Rewriter *rw, Node node);
NodeId add_copy(Rewriter *rw, NodeId input);

// Does the same for every node that is derived from the original from here on.
void rewriter_untile(Rewriter *rw);
