// Spells settings as a command that a user can paste into a shell.
#pragma once

#include "base/settings.h"

// Returns the timing-only run of the kernel that `settings` name, in `arena`. It leaves out the
// setting `omitted`, which may be "".
const char *timing_command(const Settings *settings, const char *omitted, Arena *arena);
