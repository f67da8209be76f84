// A literal is a parameter's value: a number, a boolean, a word, or a list of these, perhaps
// nested.
#pragma once

#include "base/settings.h"
#include "base/text.h"

enum { MAX_LITERAL_DEPTH = 8 };

#define UNSET_WORD "unset"

// A parameter has the type of its default.
typedef enum {
    PARAM_INTEGER, // takes a fraction too, as Lua would
    PARAM_REAL,
    PARAM_BOOLEAN,
    PARAM_TEXT,
    PARAM_LIST,
    PARAM_ANY, // the default is "auto", or "unset", which the kernel sees as false
} ParamType;

typedef enum {
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_BOOLEAN,
    TOKEN_WORD,
    TOKEN_OPEN,
    TOKEN_CLOSE
} TokenKind;

typedef struct {
    TokenKind kind;
    int64_t integer; // holds a boolean too
    double real;
    const char *word;
} Token;

// Zero-initialise it. Reading into one replaces what it held.
typedef struct {
    VEC(Token) tokens;
    Arena words;
} Literal;

// Appends a copy of the word.
void literal_add_word(Literal *literal, const char *word);

// Reads a setting as a parameter of this type.
bool literal_parse(Literal *literal, ParamType type, const Setting *setting, Diag *diag);

// Replaces `text` with the canonical spelling: 128x64 for positive integers, else [0,1.5].
void literal_spell(const Literal *literal, Text *text);

// Returns the type of a parameter with this default.
ParamType literal_type(const Literal *literal);

void literal_free(Literal *literal);
