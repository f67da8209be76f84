// Decides which families join, as PyPTO's partitioner does with its groups of like subgraphs.
#pragma once

#include "frontend/lower/join/families.h"

// Returns whether any did. The families stay free of cycles.
bool join_by_rules(const TaskTable *table, Families *families);
