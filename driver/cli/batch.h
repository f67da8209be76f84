// What the commands that run many configurations share.
#pragma once

#include "driver/cli/cli.h"
#include "driver/sweep/configs.h"

#define BATCH_FLAGS                                                                              \
    (SETTING_FLAGS | FLAG_BIT(FLAG_TIMING_ONLY) | FLAG_BIT(FLAG_CHECK) | FLAG_BIT(FLAG_STRICT) | \
     FLAG_BIT(FLAG_JOBS))

// A batch computes values only to compare them. From here on it runs in a supervised child process,
// so call this before the store is opened. The first Ctrl-C or SIGTERM cancels the work through
// options->cancel, and a second ends both processes.
bool batch_options(const Invocation *invocation, Aim aim, RunOptions *options, Diag *diag);

// Calls configs_open with the invocation's settings, encoding and store.
bool batch_configs(const Invocation *invocation, const char *kernel, const char *csv_path,
                   Configs *configs, Diag *diag);

// The report for a person goes to standard output, unless --csv goes there.
FILE *batch_report_stream(const Invocation *invocation);
