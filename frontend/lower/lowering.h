// The state of one compilation, and the passes over it in the order in which they run.
#pragma once

#include "frontend/lower/lower.h"
#include "frontend/lower/nest.h"

enum {
    MAX_TILE_OPS = 20000000,
    MAX_TASK_INSTRS = 2000000,
};

// A computed value that a node uses, seen through any views between them.
typedef struct {
    NodeId producer;
    bool direct; // element for element, with no view or transposition
} Edge;

// A node of the legalised graph, and what the passes decide about it.
typedef struct {
    Node node;
    uint32_t segment;     // ops of one segment may run in any order that their edges allow
    uint32_t site, label; // in the program
    uint32_t plan;        // of a matmul
    int64_t whole_k;      // of a matmul, before any split
    uint32_t first_edge, edge_count;
    uint32_t group; // NO_INDEX if it does no work of its own
    NodeId next_member;
    NodeId first_write, next_write; // the assembles that store this value straight from its core
    NodeId first_reducer, next_reducer; // the reductions of this value that share its task
    bool is_forwarded;                  // an assemble in such a list of writes
    uint32_t scratch;                   // where other tasks find it, or NO_INDEX
    Shape tile;                         // of a vector op, over its domain; rank 0 until chosen
} LoweredValue;

// Ops that are cut into tasks together: fused vector ops, or like matmuls.
typedef struct {
    CoreKind core_kind;
    uint32_t level; // above that of every group of the segment that it depends on
    uint32_t host;  // the group whose tasks compute this one's tiles on demand; else itself
    NodeId first_member;
    uint32_t member_count; // 0 once merged away; a host counts its guests' too
    Shape domain;          // what its members' shapes broadcast to
    Shape band;            // the part of the domain in one subgraph; rank 0 until chosen
    uint32_t reduced_axes; // a bit each
} Group;

typedef struct {
    MatmulProblem problem;
    MatmulPlan plan;
} PlannedMatmul;

// An intermediate in GM, before it has an address.
typedef struct {
    DType dtype;
    int64_t size_bytes;
    uint32_t site, label;
    uint32_t first_task, last_task;
    bool is_spill;
} Scratch;

typedef struct {
    uint32_t instance;
    uint32_t core_group; // in a `group` loop under the static scheduler, else NO_INDEX
    uint32_t step;       // how many instances with cube work came before on that core group
    const Tuning *tuning;
} TaskOrigin;

typedef struct {
    uint32_t earlier, later;
} TaskPair;

typedef VEC(TaskPair) TaskPairs;

typedef struct {
    int64_t cycles; // an estimate, for scheduling
    int64_t spill_bytes;
    bool single_buffered;
} RoutineFacts;

typedef struct {
    const Graph *graph;
    const Chip *chip;
    Program *program; // until workspace is placed, tensor indices past the graph's name scratches
    Workloads workloads; // by label
    Diag *diag;
    VEC(LoweredValue) values;
    VEC(Edge) edges;
    VEC(Group) groups;
    IndexVec group_order; // hosts only, producers first
    VEC(PlannedMatmul) plans;
    VEC(Scratch) scratches;
    VEC(TaskOrigin) origins;         // by task
    VEC(RoutineFacts) routine_facts; // by routine
    TaskPairs ordering_only;         // atomic adds, which need no dependency but keep their order
    Map plan_index, routine_index;
    Arena arena;
} Lowering;

bool legalise(Lowering *lw);
bool partition(Lowering *lw);
bool emit_tasks(Lowering *lw);
void assign_windows(Lowering *lw);
void assign_core_groups(Lowering *lw);
bool place_workspace(Lowering *lw);
void link_tasks(Lowering *lw);
void assign_cores(Lowering *lw);
void describe_labels(Lowering *lw);

void dump_tiles(const Lowering *lw, FILE *out);
void dump_tasks(const Lowering *lw, FILE *out);

static inline LoweredValue *value_at(const Lowering *lw, NodeId id)
{
    return &lw->values.items[id];
}

static inline const Node *node_at(const Lowering *lw, NodeId id)
{
    return &lw->values.items[id].node;
}

static inline Group *group_at(const Lowering *lw, uint32_t index)
{
    return &lw->groups.items[index];
}

#define EACH_MEMBER(id, lw, group) \
    for (NodeId id = (group)->first_member; id != NO_INDEX; id = value_at(lw, id)->next_member)

// Whether anything outside its task needs the value.
static inline bool value_is_stored(const LoweredValue *value)
{
    return value->scratch != NO_INDEX || value->first_write != NO_INDEX ||
           node_is_write(&value->node);
}

// The elements that a vector op steps through: its result's, or for a reduction its input's.
static inline const Shape *node_domain(const Lowering *lw, const Node *node)
{
    return node->kind == NODE_REDUCE ? &node_at(lw, node->inputs[0])->extent : &node->extent;
}

// Whether the instance stays on one cube core and its vector cores.
static inline bool instance_is_grouped(const Lowering *lw, uint32_t instance)
{
    return lw->program->scheduler == SCHED_STATIC &&
           lw->graph->instances.items[instance].group != NO_INDEX;
}

// The cores over which an op of this instance can spread.
static inline int64_t cores_within_reach(const Lowering *lw, uint32_t instance, CoreKind kind)
{
    const int64_t *cores = lw->chip->cores;
    return instance_is_grouped(lw, instance) ? max_i64(1, cores[kind] / cores[CORE_CUBE])
                                             : cores[kind];
}
