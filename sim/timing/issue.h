// A core's scalar unit starts tasks and issues their instructions into the queues of its pipes.
#pragma once

#include "sim/timing/core.h"

// Runs the scalar unit and the pipes as far ahead as is known.
void core_advance(Engine *engine, Core *core);
