// Assertions that every suite uses.
#pragma once

#include "base/diag.h"

// Fails the test unless `text` contains `part`.
void expect_contains(const char *text, const char *part);

// Fails the test, showing the diagnostic, unless `ok`.
void expect_ok(bool ok, const Diag *diag);
