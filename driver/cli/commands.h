// The table holds the commands in the order in which help lists them.
#pragma once

#include "driver/cli/cli.h"

// It ends with NULL.
extern const Command *const command_table[];

// The error suggests the nearest name.
const Command *command_find(const char *name, Diag *diag);
