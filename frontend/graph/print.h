#pragma once

#include "frontend/graph/graph.h"

#include <stdio.h>

// Writes the text of `emit --stage graph`.
void graph_print(const Graph *graph, FILE *out);
