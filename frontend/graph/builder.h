// Builds a graph from calls to the ops of ops.c. Lua's vocabulary, cubesim.h and the replay of a
// log all come through here, so they cannot disagree on a rule.
//
// Errors are sticky: the first one goes to the builder's Diag, every later call does nothing and
// gives nothing, and builder_finish returns NULL. So a caller need check only once.
#pragma once

#include "frontend/graph/call.h"
#include "frontend/graph/request.h"

// Never returns NULL; a malformed setting is the builder's first error.
Builder *builder_new(const char *name, const BuildRequest *request, Diag *diag);

// Checks that the labels and tensors named by settings exist, and frees the builder. Release the
// graph with graph_free.
Graph *builder_finish(Builder *builder);
void builder_abandon(Builder *builder);

// Sets the place that later ops and errors cite. The file name is copied.
void builder_set_site(Builder *builder, Site site);
Site builder_site(const Builder *builder);

Results builder_call(Builder *builder, const Call *call);

// Gives the graph so far.
const Graph *builder_graph(const Builder *builder);
