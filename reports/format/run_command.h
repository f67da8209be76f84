// Spells settings as a command that a user can paste into a shell.
#pragma once

#include "base/settings.h"
#include "base/text.h"

// Appends " -D NAME=VALUE".
void spell_setting(Text *command, const Setting *setting);

// Appends `cubesim run` with the kernel that `settings` name, and the rest of them.
void spell_run_command(Text *command, const Settings *settings);
