// Writes the tasks of a vector root, and of the like roots that follow it.
#pragma once

#include "frontend/lower/merge/subgraphs.h"
#include "frontend/lower/routine/emitter.h"

bool emit_vector_tasks(Emitter *emitter, const Subgraphs *subgraphs, uint32_t root);
