// The verifier proves that a program gives the same bytes in every order that it permits, and that
// it ends.
#pragma once

#include "isa/program.h"

bool program_verify(const Program *program, Diag *diag);
