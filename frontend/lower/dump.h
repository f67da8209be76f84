// The text of `emit --stage tiles` and `emit --stage tasks`.
#pragma once

#include "frontend/lower/fuse/fusion.h"

void dump_tiles(const FusedGraph *fused, FILE *out);
void dump_tasks(const Program *program, FILE *out);
