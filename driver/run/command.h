// The command that times one operator of a model or a profile alone.
#pragma once

#include "base/settings.h"

// `settings` name the kernel. The command lives in `arena`.
const char *timing_command(const Settings *settings, Arena *arena);
