// The static scheduler: each core works through its own list, with no AICPU.
#pragma once

#include "sim/timing/engine.h"

// Hands out the lists, launches the cores that have one, and opens the first window.
void static_start(Engine *engine);

// One for each kind of event. `ready` is scratch space, left empty.
void static_release(Engine *engine, uint32_t release, IndexVec *ready);
void static_open_window(Engine *engine, IndexVec *ready);
