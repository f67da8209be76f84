// A pipe starts its instructions in order, and accounts for each of its cycles.
#pragma once

#include "sim/timing/core.h"

// Each pipe but S in turn works through its queue, as far as is known. Returns whether any got
// anywhere.
bool pipes_advance(Engine *engine, Core *core);

// Pipe S does the same.
void pipe_advance_own(Engine *engine, Core *core);
