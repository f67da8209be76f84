// Turns settings into edits of a PyPTO kernel's own lines, which is how its author would make them.
//
//     vec_tile.mlp:42=8x256    =>    models/mlp.py:42: pypto.set_vec_tile_shapes(8, 256)
#pragma once

#include "base/settings.h"
#include "traces/store.h"

#include <stdio.h>

// Reads a run's rows of the table `controls`. Only a PyPTO kernel has any.
bool controls_read(Store *store, int64_t run_id, Table *controls, Diag *diag);

typedef VEC(const char *) Places;

// Lists the calls of a family that govern a label. Of several vector tiles, it keeps those that
// begin as `vec_tile` does, if any do. Release the list with VEC_FREE.
Places controls_governing(const Table *controls, const char *family, const char *label,
                          const char *vec_tile);

// Appends a line for each call that the settings override, and a comment for each tile or option
// that no edit gives.
void edits_append(const Table *controls, const Settings *settings, Text *lines);

// Appends the edits that make the kernel into this run of a sweep or a tune.
bool edits_of_run(Store *store, int64_t run_id, Text *lines, Diag *diag);

// Prints those under a heading, if there are any.
bool edits_print(FILE *out, Store *store, int64_t run_id, Diag *diag);
