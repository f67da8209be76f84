// Finds the computed values that each op uses, looking through the views between them. An assemble
// of a computed value is forwarded: the op that computes the value stores it, so the assemble needs
// no task.
//
//     %1 = exp %0
//     %2 = view %1            =>    %3 has an indirect edge from %1
//     %3 = abs %2                   %3 stores its result in y
//     assemble %3 into y
#pragma once

#include "frontend/lower/dataflow.h"

typedef struct {
    NodeId producer;
    bool direct;     // The consumer takes it element for element, with no view or transposition.
    bool through_gm; // An indexed move reads it there, so the two can never share a task.
} Edge;

typedef struct {
    uint32_t first_edge, edge_count;
    NodeId first_write;    // This starts the list of the assembles that are forwarded to the node.
    NodeId next_write;     // An assemble in such a list names the next.
    bool is_forwarded;     // It is an assemble in such a list.
    bool outlives_segment; // An op of a later segment uses it.
} NodeEdges;

typedef struct {
    VEC(Edge) list;
    NodeEdges *of_node;
} Edges;

Edges find_edges(const Dataflow *flow);
void edges_free(Edges *edges);

// Declares `edge` as a pointer to each edge that leads to node `id`.
#define EACH_EDGE(edge, edges, id)                                                 \
    for (const Edge *edge = (edges)->list.items + (edges)->of_node[id].first_edge, \
                    *edge##_end = edge + (edges)->of_node[id].edge_count;          \
         edge != edge##_end; edge++)

// Declares `write` as each assemble that is forwarded to node `id`.
#define EACH_FORWARDED_WRITE(write, edges, id)                               \
    for (NodeId write = (edges)->of_node[id].first_write; write != NO_INDEX; \
         write = (edges)->of_node[write].next_write)
