// The graph that cubesim.h shows: a builder, and a handle for each of its values.
#pragma once

#include "driver/cubesim.h"
#include "frontend/graph/builder.h"

// A kernel written in C.
typedef struct {
    CubesimBuild *build;
    void *context;
} Definition;

// A GraphMaker whose context is a Definition.
bool definition_make_graph(void *context, Builder *builder, Diag *diag);

// It borrows both. `diag` must be the builder's.
CubesimGraph *public_graph_new(Builder *builder, Diag *diag);
void public_graph_free(CubesimGraph *graph);

CubesimShape public_shape(const Shape *shape);
