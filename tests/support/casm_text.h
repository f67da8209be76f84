// Programs to and from .casm text, and the edits that a user might make to it.
#pragma once

#include "isa/program.h"

#define CASM_PATH "t.casm"

// Both fail the test if the text does not parse. The caller frees the result.
Program *program_of_text(const char *text);
char *text_of_program(const Program *program);

// Parses and verifies.
Diag verdict_on_text(const char *text);

// Deletes each flag instruction in turn (at most `limit` of them, evenly spread) and expects a
// fault that cites its partner. Returns how many it tried.
size_t expect_every_flag_is_missed(const char *text, size_t limit);

// Deletes each line that starts with `first_word` in turn, likewise. Each must leave a program that
// verifies or has a race or an unwritten read; returns how many did not verify.
size_t count_needed_lines(const char *text, const char *first_word, size_t limit);
