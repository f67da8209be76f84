// Words that say where in a tensor, and where in the kernel, something went wrong.
#pragma once

#include "isa/verify/verify.h"
#include "sim/values/undefined/leaks.h"

// Appends how many elements are wrong, the box that bounds them as a NumPy slice, and the first:
// "3 wrong in c[2:4, 16:18]; first: c[2, 17] is 1.5, expected 1".
void locate_wrong_elements(const WrongElements *wrong, const char *name, const Shape *shape,
                           Text *out);

// Appends the lines whose stores left their values in the elements that `flags` marks, and how many
// of those no line wrote. It overwrites the flags.
void locate_writers(const Program *program, const RowLog *log, uint32_t tensor, uint8_t *flags,
                    Text *out);

typedef VEC(const char *) Warnings;

// Adds a warning, kept in `arena`, for each output with elements that the program never writes.
void locate_unwritten_outputs(const Program *program, const RowLog *log, Warnings *warnings,
                              Arena *arena);

// Adds a warning if the chip's result would depend on which of two indexed stores came last.
void locate_repeated_rows(const RepeatedRows *repeats, Warnings *warnings, Arena *arena);

// Adds a warning if some output is right only while stale bytes are finite.
void locate_masked_elements(const Program *program, const Leaks *leaks, Warnings *warnings,
                            Arena *arena);
