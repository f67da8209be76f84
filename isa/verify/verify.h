// The verifier proves that a program gives the same bytes in every order that it permits, and that
// it ends.
#pragma once

#include "isa/analysis/row_log.h"

bool program_verify(const Program *program, Diag *diag);

// Two tasks with no order between them stored into the same bytes through indices. The later one
// in task order won, but on the chip either might.
typedef struct {
    int64_t count; // So many rows were stored over such a row. With none, the rest is unset.
    Site site;     // The first of them is described.
    char text[512];
} RepeatedRows;

// Checks what a verified program's indices decide: that it reads no unwritten workspace, and
// whether it repeats rows.
bool program_verify_rows(const Program *program, const RowLog *log, RepeatedRows *repeats,
                         Diag *diag);
