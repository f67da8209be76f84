// Fits the chips' figures to measurements, from the bottom up.
#pragma once

#include "tools/calibrate/measurement.h"

// Runs the stages that have rows among `all`, and leaves what it finds in `all->figures`. It starts
// from round values of its own, so the figures in the chip files play no part, and it leaves alone
// those that `all->figures` has already. Each round measures anew how the rows respond.
bool fit_figures(Measurements *all, int64_t rounds, Diag *diag);
