// A family is the Lua file that lists the launches of models with one `model_type`.
#pragma once

#include "frontend/lua/runtime/sources.h"

// Adds the family's text to `sources`, and then the configuration's. MODEL_TYPE.lua beside the
// configuration comes before a bundled family.
bool read_model_sources(const char *config_path, KernelSources *sources, Arena *arena, Diag *diag);
