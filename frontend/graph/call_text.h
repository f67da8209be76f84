// Calls and their arguments as words of text, which a log is made of. cubesim.h takes the same
// words wherever it takes text.
#pragma once

#include "frontend/graph/call.h"

#define LOG_HEADING "cubesim calls"
enum { LOG_VERSION = 1 };

// A log writes spaces, control characters and its own signs within a word as \XX. This undoes that
// in place, and returns false on a malformed escape.
bool word_unescape(char *word);

// Appends a line such as `@ gate.py 12`.
void site_print(Site site, Text *out);

// Takes a result, or any argument but a choice, whose words only its parameter knows.
void arg_print(const Arg *arg, Text *out);

// Appends a line such as `matmul %3 %4 fp32 relu=true -> %5`.
void call_print(const Call *call, const Results *results, Text *out);

// Reads an argument of any type, though an operand only as a number: a value has a meaning only to
// the caller. The argument may point into `text` and `arena`.
bool arg_parse(const OpInfo *op, const OpParam *param, const char *text, Arg *arg, Arena *arena,
               Site site, Diag *diag);

// These tell messages what a parameter of each type takes: "a list of integers".
extern const char *const arg_type_phrases[ARG_TYPE_COUNT];
