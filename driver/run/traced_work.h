// What a kernel asks for under each label, read from its graph as it was traced.
#pragma once

#include "frontend/graph/graph.h"
#include "traces/record.h"

// `records` are indexed like the labels of `program`, which was compiled from `graph`.
void survey_traced_work(const Graph *graph, const Program *program, LabelRecord *records);
