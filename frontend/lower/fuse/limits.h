// Refuses a kernel that is hopelessly large, before any time goes into its tasks.
#pragma once

#include "frontend/lower/fuse/fusion.h"

bool check_size_limits(const FusedGraph *fused, Diag *diag);
