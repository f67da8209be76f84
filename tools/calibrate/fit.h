// Fits the chips' figures to measurements, from the bottom up.
#pragma once

#include "tools/calibrate/measurement.h"

// Runs the stages that have rows among `all`, and leaves what it finds in `all->figures`. Rows that
// are held out or apart are not even simulated.
bool fit_figures(Measurements *all, int64_t rounds, Diag *diag);
