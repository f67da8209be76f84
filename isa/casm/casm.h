// The .casm format is a program as text. docs/isa.md describes it.
#pragma once

#include "isa/program.h"

#include <stdio.h>

enum { CASM_VERSION = 1, CASM_LIMIT_BYTES = GIB };

// Writes everything that the program holds. It need not have been verified.
void casm_print(const Program *program, FILE *out);

// Reads text that text_normalise has been through. The program's sites are the lines of `path`. It
// is not verified yet.
//
// The program runs on the chip written in the text, unless `settings` (which may be NULL) names a
// `chip`; their SECTION.KEY figures then apply. No other setting is read.
Program *casm_parse(const char *text, const char *path, const Settings *settings, Diag *diag);
