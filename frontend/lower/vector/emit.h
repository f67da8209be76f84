// Cuts a cluster of vector ops into subgraphs, one for each band, and merges those into tasks.
#pragma once

#include "frontend/lower/routine/emitter.h"

bool emit_vector_tasks(Emitter *emitter, const Cluster *cluster);
