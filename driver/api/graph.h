// What the two halves of cubesim.h share.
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
