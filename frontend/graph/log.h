// A builder's log: the calls that made a graph, as the kernel made them and before any setting
// overrode them. It stands in for a kernel whose program is not at hand, such as one written in C.
//
//     cubesim calls 1
//     @ gate.py 12                  the place of the calls that follow
//     input x fp16 [100,64] -> %0
//     @ gate.py 14
//     view %0 [32,64] [96,0] _ -> %1      _ stands for an argument left out
//     cast %1 int8 saturate=true -> %2
//
// A line that starts with # is a comment. To record a log, set BuildRequest.log.
#pragma once

#include "frontend/graph/builder.h"

// Makes the calls again. `name` is what an error in the text itself cites. It fails if something
// that steered the kernel, such as an element that `at` read, is not what it was.
bool log_replay(const char *text, const char *name, Builder *builder, Diag *diag);
