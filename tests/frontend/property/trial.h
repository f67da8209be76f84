// One random kernel, taken through the whole pipeline and compared with the naive evaluator.
#pragma once

#include "base/text.h"

typedef enum {
    OUTCOME_PASSED,
    OUTCOME_PASSED_WITH_AUTO_TILES, // its stated tiles were illegal, or did not fit
    OUTCOME_NOT_A_KERNEL,           // a loop's short last iteration broke a rule of the language
    OUTCOME_FAILED,
    OUTCOME_COUNT
} Outcome;

// The kernel's text, whose first line is a comment that lists its settings. Release with free().
char *random_kernel(uint64_t seed, int32_t most_steps);

// `why` explains any outcome but the first.
Outcome run_trial(const char *kernel_text, Diag *why);
