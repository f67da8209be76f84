// Repeated layers have names that differ in a number. A pattern has # in that place.
//
//     layer#.mlp matches layer0.mlp and layer31.mlp, but not layer.mlp
#pragma once

#include <stdbool.h>

#define DIGITS "0123456789"

// A name also matches itself, whatever characters it has.
bool numbered_name_matches(const char *pattern, const char *name);
