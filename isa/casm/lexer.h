// The lexer splits .casm text into lines of words, quoted strings and punctuation.
//
// Errors are sticky: after the first, every line looks finished and every reader returns a harmless
// value, so a statement need be checked only once it has been read.
#pragma once

#include "base/tensor/tensor.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_STRING, TOKEN_MARK } TokenKind;

// Set `unread`, `site.file` and `diag`, and zero the rest.
typedef struct {
    const char *unread;
    Site site;
    Diag *diag;
    TokenKind kind; // It describes the token ahead.
    Text token;     // This is that token's text, unquoted.
    Text taken;     // This is the token before.
} Lexer;

// Tells whether the text reads back as one word, without quotes.
bool is_bare_word(const char *text);

// Appends the text as one token: bare if it can be, else quoted.
void append_token(Text *out, const char *text);

// Moves to the next line that has a token, refusing what is left of this one. Returns false at the
// end.
bool lexer_next_line(Lexer *lexer);
void lexer_free(Lexer *lexer);

// Records an error on this line. Returns false.
bool lexer_fail(Lexer *lexer, const char *format, ...) PRINTF_LIKE(2, 3);

// Records "expected WHAT, found ...". Returns false.
bool lexer_expected(Lexer *lexer, const char *what);

static inline bool lexer_has_more(const Lexer *lexer)
{
    return lexer->kind != TOKEN_END && diag_ok(lexer->diag);
}

// These take the token ahead only if it is the one given.
bool accept_mark(Lexer *lexer, char mark);
bool accept_word(Lexer *lexer, const char *word);
bool accept_key(Lexer *lexer, const char *key); // It takes "KEY=".

// The readers take `what` for their message. A name is a word or a string, valid until the next
// token is taken.
void read_mark(Lexer *lexer, char mark);
const char *read_name(Lexer *lexer, const char *what);
int64_t read_integer(Lexer *lexer, const char *what, int64_t low, int64_t high);
Number read_number(Lexer *lexer, const char *what);

// Returns the index of one of `names`, which may be typed in any case and may hold NULLs.
uint32_t read_choice(Lexer *lexer, const char *what, const char *const *names, size_t count);

// It reads "[4, 128]".
Shape read_shape(Lexer *lexer, int64_t least_extent);
