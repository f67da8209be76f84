// Shortlists the plans that `auto` may mean for a product: its tile, split, order and merging.
#pragma once

#include "frontend/plan/cube_price.h"
#include "frontend/plan/shortlist.h"

// Each plan keeps what `asked` states, and fills in what that leaves at 0. There is at least one,
// and no more if the tile is stated. The merges stay at 0 where the tile is stated, or where other
// products may share its panels.
Shortlist matmul_shortlist(const CubeJob *job, const MatmulPlan *asked);
