// The AICPU task runtime has a control CPU that stitches windows, and scheduler threads that poll
// their cores, resolve dependencies and dispatch.
#pragma once

#include "sim/timing/engine.h"

typedef struct Aicpu Aicpu;

// Launches the cores, and starts on the first window.
Aicpu *aicpu_new(Engine *engine);
void aicpu_free(Aicpu *aicpu);

// Each of these handles one kind of event.
void aicpu_show_start(Aicpu *aicpu, uint32_t core);
void aicpu_show_release(Aicpu *aicpu, uint32_t release);
void aicpu_open_window(Aicpu *aicpu);
void aicpu_run_thread(Aicpu *aicpu, uint32_t thread_index);
