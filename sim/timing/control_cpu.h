// The control CPU starts the AICPU runtime, and builds the stitch windows one after another while
// earlier ones run.
#pragma once

#include "sim/timing/engine.h"

typedef struct {
    bool is_cached;         // The host has built the windows beforehand.
    bool is_window_queued;  // A window is about to open.
    int64_t stitched_cycle; // It has finished the latest window by then.
} ControlCpu;

// Launches the cores, and queues the first window.
ControlCpu control_cpu_start(Engine *engine);

// Queues the next window, if those that are open leave room for it. It opens once it is built.
void control_cpu_offer_window(ControlCpu *control, Engine *engine);
