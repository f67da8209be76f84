// The options say what a timing run replays and records.
#pragma once

#include "isa/analysis/row_log.h"

#include <stdatomic.h>

typedef struct {
    // A program with indexed moves needs the rows that its value pass recorded.
    const RowLog *rows;

    // The rest change no cycle count.
    bool keep_tasks;           // It fills SimResult.tasks, and keeps the critical path by task.
    bool timeline;             // It fills SimResult.timeline too.
    const atomic_bool *cancel; // It may be NULL. Once it is true, the run fails as "interrupted".
} TimingOptions;
