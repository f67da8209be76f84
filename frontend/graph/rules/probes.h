// A probe names an intermediate. It adds no node, and so changes no cycle, unless the request keeps
// probes: each is then stored in an output of its own.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_probe;

bool builder_has_probe(const Builder *builder, const char *name);

// Checks that no probe is named like a tensor, whose file it would take.
bool builder_check_probe_names(Builder *builder);

// Applies tol.PROBE to the outputs that hold the probes.
void builder_override_probe_tolerances(Builder *builder);
