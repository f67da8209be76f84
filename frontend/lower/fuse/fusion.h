// The table that fusing returns, and the view through which later passes read it.
#pragma once

#include "frontend/lower/citations.h"
#include "frontend/lower/fuse/edges.h"
#include "frontend/lower/rewrite/products.h"
#include "frontend/plan/vector_tile.h"

// A cluster's ops are cut into tasks together. They are fused vector ops, or like products.
typedef struct {
    CoreKind core_kind;
    uint32_t level; // It exceeds that of every cluster of the segment that this one depends on.
    // The tasks of this cluster compute its tiles. It is the cluster itself, unless that is
    // computed at a consumer.
    uint32_t root;
    NodeId first_member;
    // It is 0 once the cluster is merged away. A root also counts the ops that are computed at it.
    uint32_t member_count;
    Shape domain;          // Its members' domains broadcast to this.
    Shape band;            // One subgraph covers this part of the domain. Rank 0 means not chosen.
    uint32_t reduced_axes; // Each axis of a reduction or a row op sets a bit. No band cuts these.
    uint32_t whole_axes; // The row ops' axes set a bit here too. Members' lengths may differ there.
    uint32_t scope;      // It indexes the scopes, or is NO_INDEX.
    // A member reads what the segment overwrites, so no tile of the cluster may be computed twice.
    bool computes_once;
    int64_t merge;   // The planner gives a task this many subgraphs, or leaves that open with 0.
    uint32_t choice; // This choice of the planner's gave its tile, unless this is NO_INDEX.
} Cluster;

// The clusters of a scope have one level and one root, and each has bands of its own. Bands that
// pass values to each other form one subgraph.
typedef struct {
    int64_t id;
    IndexVec clusters; // Producers come first.
    bool merges_parallel, merges_outside;
} Scope;

typedef struct {
    uint32_t cluster; // It is NO_INDEX if the node needs no task.
    NodeId next_member;
    NodeId first_reducer; // This starts the list of the node's reductions in its own cluster.
    NodeId next_reducer;  // A reduction in such a list names the next.
    uint32_t scratch;     // Other tasks find the value in this scratch, unless it is NO_INDEX.
    Shape tile;           // A vector op cuts its domain so. Rank 0 means not chosen.
    bool is_eager;        // Its tiles are computed with their band, and not when they are needed.
    uint64_t structure;   // It is a hash of the ops of its instance that lead up to it.
    uint64_t sequel;      // It is a hash of those that follow from it.
} FusedOp;

typedef struct {
    VEC(Cluster) clusters;
    VEC(Scope) scopes;
    FusedOp *ops;      // Each node has one.
    IndexVec roots;    // These clusters get tasks. Producers come first.
    IndexVec handoffs; // Scratch i holds the value of the node that is listed here at i.
} Fusion;

static inline void fusion_free(Fusion *fusion)
{
    VEC_EACH (scope, &fusion->scopes)
        VEC_FREE(&scope->clusters);
    VEC_FREE(&fusion->scopes);
    VEC_FREE(&fusion->clusters);
    VEC_FREE(&fusion->roots);
    VEC_FREE(&fusion->handoffs);
    free(fusion->ops);
}

// This borrows the tables that describe the final nodes, and can change none of them.
typedef struct {
    const Target *target;
    const Dataflow *flow;
    const Products *products;
    const Citation *citations;
    const Edges *edges;
    const Fusion *fusion;
} FusedGraph;

static inline const FusedOp *op_at(const FusedGraph *fused, NodeId id)
{
    return &fused->fusion->ops[id];
}

static inline const Cluster *cluster_at(const FusedGraph *fused, uint32_t index)
{
    return &fused->fusion->clusters.items[index];
}

static inline const Cluster *cluster_of(const FusedGraph *fused, NodeId id)
{
    return cluster_at(fused, op_at(fused, id)->cluster);
}

// Returns the cluster whose tasks compute the node, or NO_INDEX.
static inline uint32_t root_of(const FusedGraph *fused, NodeId id)
{
    return op_at(fused, id)->cluster == NO_INDEX ? NO_INDEX : cluster_of(fused, id)->root;
}

// Returns NULL for a cluster that lies in no scope.
static inline const Scope *scope_of(const FusedGraph *fused, const Cluster *cluster)
{
    return cluster->scope == NO_INDEX ? NULL : &fused->fusion->scopes.items[cluster->scope];
}

// Tells whether the cluster has no bands of its own, since a consumer's tasks compute its tiles.
static inline bool is_computed_at_consumer(const FusedGraph *fused, uint32_t index)
{
    return cluster_at(fused, index)->root != index && cluster_at(fused, index)->scope == NO_INDEX;
}

static inline int64_t band_count(const Cluster *cluster)
{
    return tile_count(&cluster->domain, &cluster->band);
}

// Steps through the places to which an op is stored: itself, for its scratch or its own tensor, and
// then the assembles that are forwarded to it. Start from NO_INDEX, and stop at it.
static inline NodeId next_sink(const FusedGraph *fused, NodeId id, NodeId sink)
{
    const NodeEdges *of_node = fused->edges->of_node;
    if (sink == NO_INDEX &&
        (op_at(fused, id)->scratch != NO_INDEX || node_is_write(node_at(fused->flow, id))))
        return id;
    return sink == NO_INDEX || sink == id ? of_node[id].first_write : of_node[sink].next_write;
}

// Declares `sink` as each of those places.
#define EACH_SINK(sink, fused, id)                                       \
    for (NodeId sink = next_sink(fused, id, NO_INDEX); sink != NO_INDEX; \
         sink = next_sink(fused, id, sink))

// Tells whether anything outside its task needs the value.
static inline bool op_is_stored(const FusedGraph *fused, NodeId id)
{
    return next_sink(fused, id, NO_INDEX) != NO_INDEX;
}

static inline bool op_is_pinned(const FusedGraph *fused, NodeId id)
{
    return instance_is_pinned(fused->target, instance_of(fused->flow, node_at(fused->flow, id)));
}

// The op can spread over this many cores.
static inline int64_t cores_for_op(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    return cores_within_reach(fused->target, instance_of(fused->flow, node),
                              node_kinds[node->kind].core_kind);
}

// Declares `id` as each member of the cluster, in program order.
#define EACH_MEMBER(id, fused, cluster) \
    for (NodeId id = (cluster)->first_member; id != NO_INDEX; id = op_at(fused, id)->next_member)
