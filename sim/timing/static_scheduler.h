// Under the static scheduler, each core works through its own list, with no AICPU.
#pragma once

#include "sim/timing/engine.h"

// Hands out the lists, launches the cores that have one, and opens the first window.
void static_start(Engine *engine);

// Each of these handles one kind of event. `ready` is scratch space, which they leave empty.
void static_release(Engine *engine, uint32_t release, IndexVec *ready);
void static_open_window(Engine *engine, IndexVec *ready);
