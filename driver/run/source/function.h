// A graph that a C function builds. The log of its calls is stored, so the run outlives it.
#pragma once

#include "driver/run/source/source.h"

typedef bool GraphMaker(void *context, Builder *builder, Diag *diag);

// Each trace calls `make` anew. `context` must outlive the source.
Source *function_source_new(const char *name, GraphMaker *make, void *context);

// Has `make` build the graph `name`. Returns NULL on failure.
Graph *make_graph(const char *name, GraphMaker *make, void *context, const BuildRequest *request,
                  Diag *diag);
