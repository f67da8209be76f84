// The commands that a page offers. Each is whole, and quoted for a shell.
#pragma once

#include "base/text.h"
#include "reports/html/data.h"

// Appends the command that runs a stored run's configuration again. `flags` are -D options as they
// would be typed, or "", and replace its own. The kernel is called `run:ID` if it must be, or if it
// is wanted `from_store`.
bool command_append_run(Text *command, const PageData *data, int64_t run_id, bool from_store,
                        const char *flags);

// Appends the option that names the store, after a space, unless it is the default one.
void command_append_store(Text *command, const PageData *data);
