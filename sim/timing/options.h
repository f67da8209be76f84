// The options say what a timing run replays and records.
#pragma once

#include "isa/analysis/row_log.h"

#include <stdatomic.h>

typedef struct {
    // A program with indexed moves needs the rows that its value pass recorded.
    const RowLog *rows;

    // Unless this is 0, a launch that takes more cycles fails as soon as that is certain, and its
    // result says `exceeds_limit`. L2 is left as it was at that moment.
    int64_t limit_cycles;

    // The rest change no cycle count.
    bool skips_path;           // It finds no critical path, and so no label's or task's part in it.
    bool keep_tasks;           // It fills SimResult.tasks, and keeps the critical path by task.
    bool timeline;             // It fills SimResult.timeline too.
    const atomic_bool *cancel; // It may be NULL. Once it is true, the run fails as "interrupted".
} TimingOptions;
