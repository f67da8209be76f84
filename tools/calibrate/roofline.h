// A fitted roofline is the yardstick: a simulator is worth running only where it does better.
#pragma once

#include "tools/calibrate/measurement.h"

// Sets `roofline_us` in the simulated rows of each family that has a roofline. That is an overhead
// plus the longer of the cubes' and the memory's least times, each divided by an efficiency. The
// overhead and the efficiencies are fitted to the family's rows that are not held out.
void fit_rooflines(Measurements *all);
