// Every store knows a sweep by its key. Its shards and repeats share it, and so share its
// rows; a sweep whose kernel, modules, chip file or inputs were edited gets another.
#pragma once

#include "driver/run/run.h"
#include "driver/sweep/configs.h"
#include "traces/sweeps.h"

ShortText sweep_key(SweepKind kind, const Configs *configs, const RunOptions *options);
