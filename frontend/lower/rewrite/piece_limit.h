// Refuses an operand that is joined from too many pieces. Each piece takes an instruction, and a
// few cats of cats can name more of them than could ever be compiled.
#pragma once

#include "frontend/lower/dataflow.h"

bool check_piece_limit(const Dataflow *flow, Diag *diag);
