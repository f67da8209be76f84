// Keeps a sweep or a tune going when a trial takes the process down for want of memory: an
// allocation fails, or the host kills it. The work runs in a child process. When the child dies
// so, the parent starts another, which resumes from the store. Trials that were under way together
// are run again alone, and one that dies alone is refused from then on.
#pragma once

#include "base/diag.h"

#include <stdatomic.h>

typedef struct Supervisor Supervisor;

// It lasts as long as the process.
Supervisor *supervisor_new(void);

// The parent and its children share this flag.
atomic_bool *supervisor_cancel_flag(Supervisor *supervisor);

// Returns true in each child, and in the parent if it cannot fork. Otherwise the parent gets false
// and the wait status of its last child. Call it before any thread starts or store is opened.
bool supervisor_fork(Supervisor *supervisor, int *wait_status);

typedef struct {
    uint32_t slot;
    bool is_alone;
} Turn;

// Starts the trial that `key` stands for, or fails if that one has been fatal. If it is to run
// alone, this waits for the others to end, and holds back new ones. A NULL supervisor admits
// everything.
bool supervisor_enter(Supervisor *supervisor, uint64_t key, bool alone, Turn *turn, Diag *diag);
void supervisor_leave(Supervisor *supervisor, Turn turn);
