// Cuts like products into tiles, and merges those into tasks as the two cube options say.
#pragma once

#include "frontend/lower/merge/subgraphs.h"
#include "frontend/lower/routine/emitter.h"

bool emit_cube_tasks(Emitter *emitter, const Cluster *cluster, const RootSubgraphs *root);
