// The tasks of each instance as a graph of families. A *family* is like tasks that follow each
// other in the list. Joining two families makes one, and puts the tasks that depend on each other
// into *trains*, each of which will be one task.
#pragma once

#include "frontend/lower/schedule/link.h"
#include "frontend/lower/task_table.h"

typedef enum { EDGES_IN, EDGES_OUT, EDGE_SIDE_COUNT } EdgeSide;

typedef struct {
    uint32_t first_task;
    CoreKind core_kind;
    const Tuning *tuning;
    int64_t scope_id;
    int64_t train_count;
    int64_t weight;          // Its heaviest train has this much. See families.c.
    int64_t instance_weight; // All tasks of its instance have this much together.
    int64_t instr_count;     // A train has about this many.
    bool is_tangled;         // Some of its tasks wait for others of it, so it joins nothing.
    // These lead to and from other families, and may also lie within it once it has been joined.
    TaskPairs edges[EDGE_SIDE_COUNT];
} Family;

typedef struct {
    VEC(Family) list;      // A joined family lies at the least of its parts' indices.
    uint32_t *family_sets; // These are disjoint sets of the list's indices...
    uint32_t *trains;      // ...and of the tasks.
    uint32_t *first_family_of_task;
} Families;

// The list is empty if no instance has two families on one kind of core, or on an error.
Families find_families(const TaskTable *table, const Program *program, Diag *diag);
void families_free(Families *families);

static inline uint32_t far_task(const TaskPair *edge, EdgeSide side)
{
    return side == EDGES_IN ? edge->earlier : edge->later;
}

uint32_t family_of_task(Families *families, uint32_t task);

// Tells whether the family has not been joined to an earlier one.
static inline bool family_stands(const Families *families, uint32_t index)
{
    return families->family_sets[index] == index;
}

// A family looks at a neighbour through its own edges on one side.
typedef struct {
    uint32_t own, other;
    EdgeSide side;
} Contact;

// Returns the one family on that side, or NO_INDEX if there are several or none.
uint32_t sole_neighbour(Families *families, uint32_t index, EdgeSide side);

bool families_touch(Families *families, Contact contact);

// Tells whether each train of the larger family meets exactly one of the smaller. Equal families
// must match one to one.
bool trains_nest(Families *families, Contact contact);

// Returns the weight of a train if they were joined.
int64_t joined_weight(const Family *one, const Family *other);

// No path between the two may lead through a third. It returns the joined family.
uint32_t join_families(Families *families, Contact contact);

// Counts the edges that lead into each standing family from others. The caller frees the counts.
uint32_t *count_waits(Families *families);

// Takes the family's edges off those counts, and appends the families that have none left.
void release_followers(Families *families, uint32_t index, uint32_t *waits, IndexVec *ready);
