// What emitting knows of the program's tasks and the program does not say. The scheduling passes
// read it.
#pragma once

#include "frontend/graph/graph.h"

typedef struct {
    uint32_t instance;
    uint32_t core; // The static scheduler runs it here, unless this is NO_INDEX or a loop pins it.
    const Tuning *tuning;
    int64_t cycles; // This is an estimate.
    // It has the tiles of a product that come after the last task's, and the plan counts on that
    // order to find its operands in L2.
    bool keeps_order;
    uint32_t root;    // It was made with the other tasks of this cluster.
    uint64_t sequel;  // This is its lead's.
    int64_t scope_id; // It is NO_SCOPE if the task lies in none.
} TaskFacts;

// A scratch is an intermediate in GM that has no address yet. Until it gets one, the tasks'
// arguments number the scratches after the graph's tensors.
typedef struct {
    DType dtype;
    int64_t size_bytes;
    uint32_t site, label;
    bool is_spill;
} Scratch;

// The tasks of a label were merged from this many tiles.
typedef struct {
    int64_t on[CORE_KIND_COUNT];
} TileCounts;

typedef struct {
    const Graph *graph;
    VEC(TaskFacts) tasks;
    VEC(Scratch) scratches;
    VEC(TileCounts) tiles_of_label;
    // If emitting failed on a tile of the planner's that does not fit UB, this choice gave it.
    // Otherwise this is NO_INDEX.
    uint32_t misfit_choice;
} TaskTable;

static inline void task_table_free(TaskTable *table)
{
    VEC_FREE(&table->tasks);
    VEC_FREE(&table->scratches);
    VEC_FREE(&table->tiles_of_label);
}

static inline const TaskFacts *facts_of(const TaskTable *table, uint32_t task)
{
    return &table->tasks.items[task];
}

static inline const Instance *instance_of_task(const TaskTable *table, uint32_t task)
{
    return &table->graph->instances.items[facts_of(table, task)->instance];
}
