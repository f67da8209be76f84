// Builds strings, and reads the numbers and names that users type. Nothing here heeds the
// locale.
#pragma once

#include "base/vec.h"

#include <string.h>

// Zero-initialise it; VEC_FREE frees it. A NUL follows the `count` characters.
typedef VEC(char) Text;

void text_append(Text *text, const char *bytes, size_t size_bytes);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);

// Appends one word of a command line, quoted if a shell would need it.
void shell_quote(Text *text, const char *word);

static inline const char *text_string(const Text *text)
{
    return text->count ? text->items : "";
}

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

// Returns what follows `prefix` in `text`, or NULL if it does not start so.
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// Both know the ASCII letters only.
bool text_equal_any_case(const char *a, const char *b);
void text_lower(char *text);

// Ignores case, spaces and underscores.
bool text_same_words(const char *a, const char *b);

// A ShortText is returned by value, for use inside one expression: printf("%s", f(x).text).
typedef struct {
    char text[160];
} ShortText;

// Cuts off what does not fit.
ShortText short_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// Returns the shortest decimal that reads back as exactly `value`.
ShortText real_text(double value);

// Each takes the whole text, spaces around it aside. An integer may be written 4096.0 or 1e3; a
// real may be inf or nan; a boolean is true, false, yes, no, on, off, 1 or 0, in any case.
bool parse_integer(const char *text, int64_t *value);
bool parse_real(const char *text, double *value);
bool parse_boolean(const char *text, bool *value);

// Reads `128x64`, `[128,64]` or `128`. Fails on more than `capacity` items.
bool parse_integer_list(const char *text, int64_t *items, size_t capacity, size_t *count);

// Finds the known name that a user probably meant: set `typed`, offer each name, then append. A
// name is close if it differs by a small typo, or if one abridges the other. The first wins a tie.
typedef struct {
    const char *typed;
    ShortText nearest; // it stays empty until a close name is offered
    int64_t cost;      // measures how far `nearest` is from `typed`
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);

// Appends "; did you mean 'NAME'?" if a name was close. Returns false.
bool suggestion_append(const Suggestion *suggestion, Diag *diag);
