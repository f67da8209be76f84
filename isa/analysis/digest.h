// A digest stands for all that decides a program's timing. It leaves out names, the text of sites,
// what labels say of their tiles, and the contents of tensors.
#pragma once

#include "isa/analysis/row_log.h"

typedef struct {
    uint64_t low, high;
} Digest;

// `rows` are those that its indexed moves chose, or NULL.
Digest program_digest(const Program *program, const RowLog *rows);
