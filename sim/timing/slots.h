// A scheduler thread keeps track of the slots of its cores. A core has two: one for the task that
// it runs, and one for a pending task. Every task is posted into the pending slot, which is free
// again once the thread has seen the core take the task up.
#pragma once

#include "base/vec.h"

typedef struct {
    uint32_t held; // So many tasks have been posted and not retired.
    bool is_pending;
} CoreSlots;

// A range holds a thread's cores of one kind.
typedef struct {
    uint32_t first, count; // These index Engine.cores.
    CoreSlots *cores;
    IndexVec idle;         // It is a stack of the cores that hold no task.
    uint32_t free_count;   // So many pending slots are free, those of idle cores included.
    uint32_t next_pending; // The round robin goes on here.
} CoreRange;

CoreRange range_new(uint32_t first, uint32_t count);
void range_free(CoreRange *range);

// Returns the core that went idle last, or else the next free pending slot in turn. There must be
// one.
uint32_t range_pick(CoreRange *range);

// A task goes through these three in order.
void range_post(CoreRange *range, uint32_t core);
void range_acknowledge(CoreRange *range, uint32_t core);
void range_retire(CoreRange *range, uint32_t core);
