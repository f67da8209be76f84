// Default tolerances: an output is held to the coarsest rounding that its values went through.
#pragma once

#include "frontend/graph/rules/state.h"

// Gives each output the tolerances that the kernel left unstated, then applies tol.TENSOR.
void builder_settle_tolerances(Builder *builder);
