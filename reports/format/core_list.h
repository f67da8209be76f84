// Lists of cores as users type them: "cube", "cube0-3,vector7", or "0-3,31" by the `core` column.
#pragma once

#include "base/diag.h"

// Sets `chosen`, which has an item for each cube core and then for each vector core.
bool core_list_parse(const char *list, int64_t cube_cores, int64_t vector_cores, bool *chosen,
                     Diag *diag);
