// Simulates a sequence, each launch of which is a run of its own.
#pragma once

#include "driver/run/state.h"

// Leaves the sum of the launches as the run's result.
bool simulate_sequence(Run *run, Diag *diag);
