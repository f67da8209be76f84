// The options say what a timing run records. None of them changes a cycle count.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    bool keep_tasks;           // It fills SimResult.tasks, and keeps the critical path by task.
    bool timeline;             // It fills SimResult.timeline too.
    const atomic_bool *cancel; // It may be NULL. Once it is true, the run fails as "interrupted".
} TimingOptions;
