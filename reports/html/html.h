// A run, sweep, tune or validation as one self-contained web page. The page is reports/web/, with
// the store's figures set into it as JSON by reports/html/.
#pragma once

#include "reports/details.h"

// `version` is that of the cubesim which writes the page. The path "-" is standard output.
bool html_write(const char *path, Store *store, RunChoice runs, const char *version, Diag *diag);
bool html_print(FILE *out, Store *store, RunChoice runs, const char *version, Diag *diag);
